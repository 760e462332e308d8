"""`select = "fold"`: selection before counting, with no wait for `Q`."""

import operator
from functools import reduce

from amaranth import Signal

from .logic.bits import join
from .logic.fabric import Fabric
from .logic.pipeline import Pipeline, Stage


class Fold(Stage):
    """The bitwise XOR of the levels in each bank; level `i` is in bank `i mod n′`.

    Outside the window a level is all ones or all zeros, so the XOR is the bank's live level or its inverse.
    """

    i_bits: Signal
    o_bits: Signal

    def __init__(self, fabric: Fabric, *, levels: int, redundancy: int, window: int, start: float = 0) -> None:
        pipeline, i_bits = Pipeline(fabric, start), Signal(levels * redundancy)
        held, size = pipeline.hold("bits", i_bits), window * redundancy
        while len(held.copies[0]) > size:
            pipeline.spend(fabric.cells.xor_delay if fabric.cells else 1)
            bits = pipeline.fetch(held)
            groups = [bits[low : low + size] for low in range(0, len(bits), size)]
            # Only full LUTs before the last level: what is left over waits its turn.
            fan_in = 2 if fabric.cells else min(fabric.lut_inputs, len(groups))
            used = len(groups) // fan_in * fan_in
            merged = join(reduce(operator.xor, groups[low : low + fan_in]) for low in range(0, used, fan_in))
            pipeline.luts += 0 if fabric.cells else len(merged)
            name = f"groups{len(groups)}"
            held = pipeline.hold(name, join([pipeline.lut_level(name).wire("merged", merged), *groups[used:]]))
        pipeline.gate_area = max(0, len(i_bits) - size) * fabric.cells.xor if fabric.cells else 0
        pipeline.end_box()
        super().__init__(pipeline, {"i_bits": i_bits}, {"o_bits": pipeline.fetch(held)})
