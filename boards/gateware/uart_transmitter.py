"""The sending half of the UART."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class UartTransmitter(wiring.Component):
    """8N1. `i.ready` is low until the stop bit has ended."""

    i: stream.Interface
    o_line: Signal

    def __init__(self, *, clocks_per_bit: int) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__({"i": In(stream.Signature(8)), "o_line": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer, bits_left, waiting = Signal(range(self._clocks_per_bit)), Signal(range(10)), Signal(8)
        sending = Signal()
        m.d.comb += self.i.ready.eq(~sending)
        with m.If(~sending):
            m.d.sync += [waiting.eq(self.i.payload), bits_left.eq(9), timer.eq(self._clocks_per_bit - 1)]
            m.d.sync += [sending.eq(self.i.valid), self.o_line.eq(~self.i.valid)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += Cat(self.o_line, waiting).eq(Cat(waiting, Const(1)))
            m.d.sync += [bits_left.eq(bits_left - 1), timer.eq(self._clocks_per_bit - 1), sending.eq(bits_left != 0)]
        return m
