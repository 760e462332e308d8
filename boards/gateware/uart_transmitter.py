"""The sending half of the UART."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .bit_timer import BitTimer


class UartTransmitter(wiring.Component):
    """8N1. `i.ready` is low until the stop bit has ended."""

    i: stream.Interface
    o_line: Signal

    def __init__(self, *, clocks_per_bit: int) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__({"i": In(stream.Signature(8)), "o_line": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.timer = timer = BitTimer(first=self._clocks_per_bit, period=self._clocks_per_bit)
        waiting, bits_sent = Signal(8), Signal(9)
        m.d.comb += self.i.ready.eq(~timer.i_run)
        with m.If(~timer.i_run):
            m.d.sync += [waiting.eq(self.i.payload), bits_sent.eq(0)]
            m.d.sync += [timer.i_run.eq(self.i.valid), self.o_line.eq(~self.i.valid)]
        with m.Elif(timer.o_tick):
            m.d.sync += Cat(self.o_line, waiting).eq(Cat(waiting, Const(1)))
            m.d.sync += [bits_sent.eq(bits_sent << 1 | 1), timer.i_run.eq(~bits_sent[-1])]
        return m
