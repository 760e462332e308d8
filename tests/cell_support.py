"""What the tests of standard cells share."""

from pathlib import Path

import numpy as np
from support import OSU_CELLS

from stochadc.hdl.synthesis.cells.energy import simulate

OSU = Path(OSU_CELLS)


def edited_library(folder, *changes):
    """A copy of the OSU library with each (old, new) text replaced."""
    text = OSU.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "cells.lib").write_text(text)
    return folder / "cells.lib"


def answers(result, bits):
    """The codes that the energy run's simulator gets from a mapped netlist, for one row of `bits` a clock."""
    netlist = result.netlist
    inputs = {"i_bits": np.vstack([bits, np.zeros((result.latency, bits.shape[1]), bool)])[:, None]}
    inputs |= {"i_valid": np.ones((1, 1, 1), bool)} if "i_valid" in netlist.inputs else {}
    codes = np.array([values[netlist.outputs["o_code"], 0] & 1 for values in simulate(netlist, inputs)], int)
    return codes[result.latency :] @ (1 << np.arange(codes.shape[1]))
