"""The receiving half of the UART."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out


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
        timer, bits_left = Signal(range(self._clocks_per_bit)), Signal(range(11))
        m.d.sync += [before.eq(line), self.o.valid.eq(0)]
        with m.If(bits_left == 0):
            with m.If(before & ~line):
                m.d.sync += [bits_left.eq(10), timer.eq(self._clocks_per_bit // 2 - 1)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [bits_left.eq(bits_left - 1), timer.eq(self._clocks_per_bit - 1)]
            with m.If(bits_left == 1):
                m.d.sync += self.o.valid.eq(line)
            with m.Elif((bits_left == 10) & line):  # a glitch, not a start bit
                m.d.sync += bits_left.eq(0)
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m
