"""Where `Q` puts the window, in the form that `Banks` takes."""

import numpy as np
from amaranth import Signal

from .banking import Banking
from .logic.fabric import Fabric
from .logic.lookup import bit_columns, logic_lookup
from .logic.pipeline import Pipeline, Stage


class Position(Stage):
    """Decodes `Q` into the window's lowest level: in binary, and as steps, of which that many are high."""

    i_coarse: Signal
    o_first: Signal
    o_steps: Signal

    def __init__(self, fabric: Fabric, banking: Banking, *, start: float = 0) -> None:
        pipeline, i_coarse = Pipeline(fabric, start), Signal(range(banking.levels + 1))
        steps, width = banking.first[:, None] > np.arange(banking.positions - 1), (banking.positions - 1).bit_length()
        rows = np.column_stack([bit_columns(banking.first, width), steps])
        decoded = pipeline.fetch(logic_lookup(pipeline, "position", pipeline.hold("coarse", i_coarse), rows))
        super().__init__(pipeline, {"i_coarse": i_coarse}, {"o_first": decoded[:width], "o_steps": decoded[width:]})
