"""A chip's comparators, in logic."""

import numpy as np
from amaranth import Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import Emulation
from stochadc.hdl.logic.bits import gather


class ComparatorArray(wiring.Component):
    """Compares the input with every threshold, wired as the spec says, in about one LUT a comparator.

    The input's two halves are each turned into a thermometer code, which all comparators share. A comparator is set
    if the upper half is past its own, or has reached its own and the lower half has too.
    """

    i_input: Signal
    o_bits: Signal
    latency = 2

    def __init__(self, emulation: Emulation) -> None:
        array = emulation.plan.spec.array
        self._thresholds = emulation.thresholds[::-1] if array.reversed else emulation.thresholds
        self._inverted = array.inverted
        super().__init__({"i_input": In(emulation.input_bits), "o_bits": Out(array.comparators)})

    def elaborate(self, platform: object) -> Module:
        m = Module()

        def thermometer(name: str, half: Value) -> Signal:
            """Bit `k` says `half >= k`. The last two, never set, serve thresholds beyond the highest input."""
            reached = Signal((1 << len(half)) + 2, name=name, reset_less=True)
            m.d.sync += reached.eq(~(Const(-2, len(reached)) << half))
            return reached

        split = len(self.i_input) // 2
        upper, lower = thermometer("upper", self.i_input[split:]), thermometer("lower", self.i_input[:split])
        own_upper, own_lower = np.divmod(self._thresholds, 1 << split)
        past, reached = gather(upper, (own_upper + 1).tolist()), gather(upper, own_upper.tolist())
        high = past | (reached & gather(lower, own_lower.tolist()))
        bits = Signal.like(self.o_bits, name="bits", reset_less=True)
        m.d.sync += bits.eq(~high if self._inverted else high)
        m.d.comb += self.o_bits.eq(bits)
        return m
