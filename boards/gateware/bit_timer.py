"""The pace of the UART."""

from amaranth import Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class BitTimer(wiring.Component):
    """Ticks in the `first`-th clock of `i_run` being high, and then every `period` clocks."""

    i_run: Signal
    o_tick: Signal

    def __init__(self, *, first: int, period: int) -> None:
        self._first, self._period = first, period
        super().__init__({"i_run": In(1), "o_tick": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Counting down past zero makes the sign bit the tick, with no wide comparison.
        count = Signal(signed(self._period.bit_length() + 1))
        m.d.comb += self.o_tick.eq(count[-1])
        with m.If(~self.i_run):
            m.d.sync += count.eq(self._first - 2)
        with m.Elif(self.o_tick):
            m.d.sync += count.eq(self._period - 2)
        with m.Else():
            m.d.sync += count.eq(count - 1)
        return m
