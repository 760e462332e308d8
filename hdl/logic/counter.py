"""An event counter whose clock does not depend on its width."""

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .delay import delayed
from .settling_sum import settling_clocks, settling_sum


class Counter(wiring.Component):
    """`o_value` follows the inputs by two clocks. Once it wraps, `o_overflow` stays high. `i_clear` beats `i_count`.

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
        fast = Signal(min(width, settling_clocks(width + 1).bit_length()), reset_less=True)
        slow = Signal(width - len(fast), reset_less=True)
        # `fast` again, one-hot, so that its turn needs no decoding
        ring = Signal(1 << len(fast), init=1, reset_less=True)
        # Reset acts as a clear, and the enable of the wide part is a register: logic before an enable is slow.
        clear = Signal(reset_less=True)
        carry = Signal(reset_less=True)
        clearing = self.i_clear | ResetSignal(allow_reset_less=True)
        count = delayed(m, "count", self.i_count)
        following = settling_sum(m, "following", Cat(slow, 0), Const(1, 1))
        moved = ring.rotate_left(1) & count.as_signed() | ring & ~count.as_signed()
        next_ring = Cat(clear | moved[0], moved[1 : len(ring)] & ~clear.as_signed())[: len(ring)]
        m.d.sync += [
            clear.eq(clearing),
            carry.eq(clearing | self.i_count & next_ring[-1]),
            ring.eq(next_ring),
            fast.eq(Mux(clear, 0, fast + count)),
            self.o_overflow.eq(~clear & (self.o_overflow | carry & following[-1])),
        ]
        with m.If(carry):
            m.d.sync += slow.eq(Mux(clear, 0, following))
        m.d.comb += self.o_value.eq(Cat(fast, slow))
        return m
