"""The coarse estimator `Q` (§4.1)."""

from amaranth import Signal

from .compressor import Heap, Layout, add_up
from .fabric import Fabric
from .pipeline import Pipeline, Stage


class Coarse(Stage):
    """Counts the first comparator of every level. `waiting_bits` elsewhere make a fast tree worth its area."""

    i_bits: Signal
    o_coarse: Signal

    def __init__(self, fabric: Fabric, *, levels: int, waiting_bits: int = 0) -> None:
        pipeline, i_bits = Pipeline(fabric), Signal(levels)
        heap = Heap(Layout((0,) * levels), pipeline.hold("bits", i_bits))
        total = add_up(pipeline, "coarse", heap, width=levels.bit_length(), waiting_bits=waiting_bits)
        pipeline.close_cycle()
        super().__init__(pipeline, {"i_bits": i_bits}, {"o_coarse": pipeline.fetch(total)})
