"""The receiving half of the UART."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .bit_timer import BitTimer


class UartReceiver(wiring.Component):
    """8N1, sampled in the middle of each bit. A byte whose stop bit is low is dropped; its frame's CRC then fails."""

    i_line: Signal
    o: stream.Interface

    def __init__(self, *, clocks_per_bit: int) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__({"i_line": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, before = Signal(), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.i_line, line, init=1)
        m.submodules.timer = timer = BitTimer(first=self._clocks_per_bit // 2, period=self._clocks_per_bit)
        # One-hot: the start bit, eight data bits and the stop bit.
        place = Signal(10)
        m.d.sync += [before.eq(line), self.o.valid.eq(0)]
        with m.If(~timer.i_run):
            m.d.sync += [timer.i_run.eq(before & ~line), place.eq(1)]
        with m.Elif(timer.o_tick):
            glitch, stop = place[0] & line, place[-1]
            m.d.sync += [place.eq(place << 1), timer.i_run.eq(~glitch & ~stop), self.o.valid.eq(stop & line)]
            with m.If(~stop):
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m
