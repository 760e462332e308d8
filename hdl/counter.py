"""An event counter whose clock does not depend on its width."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .settling_sum import settling_clocks, settling_sum


class Counter(wiring.Component):
    """`o_value` is exact in every clock until it overflows; `o_overflow` then stays high. `i_clear` beats `i_count`.

    Only the lowest bits count at full rate. The next value of the others is worked out while those go round.
    """

    i_clear: Signal
    i_count: Signal
    o_value: Signal
    o_overflow: Signal

    def __init__(self, width: int) -> None:
        super().__init__({"i_clear": In(1), "i_count": In(1), "o_value": Out(width), "o_overflow": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, width = Module(), len(self.o_value)
        fast = Signal(min(width, settling_clocks(width + 1).bit_length()))
        slow, at_turn = Signal(width - len(fast)), Signal()
        following = settling_sum(m, "following", Cat(slow, 0), Const(1, 1))
        m.d.sync += self.o_overflow.eq(~self.i_clear & (self.o_overflow | self.i_count & at_turn & following[-1]))
        with m.If(self.i_clear):
            m.d.sync += [fast.eq(0), at_turn.eq(0), slow.eq(0)]
        with m.Elif(self.i_count):
            m.d.sync += [fast.eq(fast + 1), at_turn.eq(fast == (1 << len(fast)) - 2)]
            with m.If(at_turn):
                m.d.sync += slow.eq(following)
        m.d.comb += self.o_value.eq(Cat(fast, slow))
        return m
