"""Where `Q` puts the window, in the form that `Banks` takes."""

from collections.abc import Sequence

import numpy as np
from amaranth import Signal

from .banking import Banking
from .logic.fabric import Fabric
from .logic.lookup import bit_columns, logic_lookup
from .logic.pipeline import Pipeline, Stage


class Position(Stage):
    """Decodes `Q` into the window's lowest level: in binary, and as steps, of which that many are high.

    Each bit of `Q` comes at its time in `ready`. Without `with_steps`, `o_steps` has no bits.
    """

    i_coarse: Signal
    o_first: Signal
    o_steps: Signal

    def __init__(self, fabric: Fabric, banking: Banking, *, with_steps: bool, ready: Sequence[float]) -> None:
        pipeline, i_coarse = Pipeline(fabric, min(ready)), Signal(range(banking.levels + 1))
        last = banking.positions - 1
        steps, width = banking.first[:, None] > np.arange(last if with_steps else 0), last.bit_length()
        rows = np.column_stack([bit_columns(banking.first, width), steps])
        decoded = pipeline.fetch(
            logic_lookup(pipeline, "position", pipeline.hold("coarse", i_coarse), rows, ready=ready)
        )
        super().__init__(pipeline, {"i_coarse": i_coarse}, {"o_first": decoded[:width], "o_steps": decoded[width:]})
