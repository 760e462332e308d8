"""Where the redundant thermometer code comes in."""

from amaranth import Signal

from .logic.bits import gather, inverse, join, pieces
from .logic.fabric import Fabric
from .logic.pipeline import Pipeline, Stage


class InputStage(Stage):
    """Registers the comparator bits `stages` times, then puts them in plain order and polarity.

    No logic stands before or between the registers, so two or more of them are a synchronizer. If `masked`, the
    bits that leave are ANDed with `i_mask`.
    """

    i_bits: Signal
    i_mask: Signal
    o_bits: Signal

    def __init__(
        self, fabric: Fabric, *, width: int, stages: int, inverted: bool, reversed: bool, masked: bool = False
    ) -> None:
        pipeline, i_bits, i_mask = Pipeline(fabric), Signal(width), Signal(width * masked)
        held = pipeline.hold("bits", i_bits)
        pipeline.wait_until(stages)
        if fabric.cells:
            pipeline.spend((not stages) * fabric.cells.input_delay)
            pipeline.gate_area += masked * width * 1.5 * fabric.cells.nand
        bits = pipeline.fetch(held)
        if reversed:
            bits = gather(bits, range(width)[::-1])
        if inverted:
            bits = inverse(bits)
        if masked:
            pipeline.spend(luts=0 if fabric.cells else width)
            bits = join(bits[piece] & i_mask[piece] for piece in pieces(width))
        super().__init__(pipeline, {"i_bits": i_bits, "i_mask": i_mask}, {"o_bits": bits})
