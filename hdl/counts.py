"""The per-level popcounts `T_i` (eq. 5)."""

from amaranth import Signal, Value

from .logic.bits import inverse, transpose
from .logic.compressor import compress
from .logic.fabric import Fabric
from .logic.heap import Heap, Layout
from .logic.pipeline import Pipeline, Stage
from .logic.schedule import Leftover


class Counts(Stage):
    """Counts the ones of each level. The counts leave in the carry-save form that `layout` describes.

    Only `selected` of the levels go on to be summed, so carries are resolved there, and here only as far as that
    saves area. The counts are ready no sooner than `wait` clocks on, when the window's position is known.

    Full adders on inverted bits give inverted results. With `inverted`, in cells, the adders work on those, which
    undoes the inversion of a comparator's output.
    """

    i_bits: Signal
    o_counts: Signal

    def __init__(
        self,
        fabric: Fabric,
        *,
        levels: int,
        redundancy: int,
        selected: int,
        wait: int = 0,
        start: float = 0,
        inverted: bool = False,
    ) -> None:
        pipeline, i_bits = Pipeline(fabric, start), Signal(levels * redundancy)
        polarity = inverse if inverted else Value.cast
        heap = Heap(Layout((0,) * redundancy, levels), pipeline.hold("bits", polarity(transpose(i_bits, levels))))
        # A bit that is left costs its share of the selection, or if it is selected, an adder's worth in the sum.
        share = selected / levels
        select_luts, add_luts = (1, 2.2) if fabric.lut_inputs == 4 else (0.33, 1.2)
        luts = (1 - share) * select_luts + share * add_luts
        leftover = Leftover(luts=luts, flip_flops=min(0.5, 2 * share) + 2 * share, due=wait)
        heap = compress(pipeline, "count", heap, width=redundancy.bit_length(), leftover=leftover)
        pipeline.end_box()
        pipeline.time = max(pipeline.time, (wait, 0))
        self.layout = heap.layout
        super().__init__(pipeline, {"i_bits": i_bits}, {"o_counts": polarity(pipeline.fetch(heap.bits))})
