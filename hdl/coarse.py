"""The coarse estimator `Q` (§4.1)."""

from amaranth import Cat, Signal

from .logic.compressor import binary, partial_sums
from .logic.fabric import Fabric
from .logic.heap import Heap, Layout
from .logic.pipeline import Pipeline, Stage


class Coarse(Stage):
    """Counts the levels' votes. `waiting_bits` elsewhere make a fast tree worth its area.

    `o_rough` is the same number a clock earlier, in the carry-save form of `rough_layout`. Only FPGAs need it.
    With `columns`, each vote counts that power of two.
    """

    i_bits: Signal
    o_coarse: Signal
    o_rough: Signal

    def __init__(
        self, fabric: Fabric, *, levels: int, columns: tuple[int, ...] = (), waiting_bits: int = 0, start: float = 0
    ) -> None:
        pipeline, i_bits = Pipeline(fabric, start), Signal(levels)
        heap = Heap(Layout(columns or (0,) * levels), pipeline.hold("bits", i_bits))
        width = sum(1 << column for column in heap.layout.columns).bit_length()
        heaps = partial_sums(pipeline, "coarse", heap, width=width, waiting_bits=waiting_bits)
        total = binary(pipeline, "coarse", heaps[-1], width)
        rough = next((heap for heap in reversed(heaps) if heap.bits.cycle < pipeline.cycle), heaps[0])
        # In cells, when each bit of `o_coarse` comes. The low ones are early.
        self.ready = heaps[-1].ready
        self.rough_layout = None if fabric.cells else rough.layout
        o_rough = Cat() if fabric.cells else pipeline.fetch(rough.bits)
        pipeline.end_box()
        super().__init__(pipeline, {"i_bits": i_bits}, {"o_coarse": pipeline.fetch(total), "o_rough": o_rough})
