"""A PLL for the clock that is asked for, worked out by the open toolchains' own calculators."""

import re
from dataclasses import dataclass
from pathlib import Path

from stochadc.hdl.families import FAMILIES
from stochadc.hdl.tools import run_tool
from stochadc.model.errors import InputError

from .catalog import Board

FILE = "pll.v"
_LEAST_DETECTOR_MHZ = 10


@dataclass(frozen=True)
class Pll:
    """The module `pll`, whose ports are `clock_in`, `clock_out` and `locked`."""

    verilog: str
    mhz: float


def design_pll(board: Board, oscillator_mhz: float, mhz: float, folder: Path) -> Pll:
    """The PLL whose output is nearest to `mhz`."""
    lowest, highest = FAMILIES[board.family].pll_mhz or (oscillator_mhz, oscillator_mhz)
    if not lowest <= mhz <= highest:
        raise InputError(f"mhz = {mhz:g}: the PLL of {board.name} gives {lowest} to {highest} MHz")
    if board.family == "ecp5":
        # Outputs are multiples of the phase detector's clock, which ecppll would take far below the data sheet's limit.
        step = oscillator_mhz / (oscillator_mhz // _LEAST_DETECTOR_MHZ)
        mhz = step * round(mhz / step)
    arguments = ["-i", str(oscillator_mhz), "-o", str(mhz), "-f", FILE]
    if board.family == "ice40":
        printed = run_tool("icepll", *arguments, "-m", *(["-p"] if board.pll_takes_pad else []), folder=folder)
        [achieved] = re.findall(r"([\d.]+) MHz \(achieved\)", printed)
    else:
        printed = run_tool("ecppll", *arguments, "--clkin_name=clock_in", "--clkout0_name=clock_out", folder=folder)
        [achieved] = re.findall(r"clkout0 frequency: ([\d.]+) MHz", printed)
    return Pll((folder / FILE).read_text(encoding="utf-8"), float(achieved))
