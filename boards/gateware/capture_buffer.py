"""The memory that records the converter at full rate, for the UART to send at its own."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..protocol import SWEEP


class CaptureBuffer(wiring.Component):
    """While `i_record` is high, stores the first valid sample, passes over `i_skipped`, stores the next, and so on.

    `o_full` rises when address `i_last` is written. `o_sample` follows `i_address` by `latency` clocks.
    """

    i_record: Signal
    i_skipped: Signal
    i_last: Signal
    i_valid: Signal
    i_sample: Signal
    o_full: Signal
    i_address: Signal
    o_sample: Signal
    latency = 3

    def __init__(self, *, width: int, depth: int) -> None:
        self._depth = depth
        recording = {"i_record": In(1), "i_skipped": In(SWEEP["skipped"].shape), "i_last": In(range(depth))}
        samples = {"i_valid": In(1), "i_sample": In(width), "o_full": Out(1)}
        super().__init__({**recording, **samples, "i_address": In(range(depth)), "o_sample": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.memory = memory = Memory(shape=len(self.i_sample), depth=self._depth, init=[])
        write, read = memory.write_port(), memory.read_port()
        # Both counters run down past zero, so that their sign bits stand in for wide comparisons.
        to_skip, to_store = Signal(len(self.i_skipped) + 1), Signal(len(self.i_last) + 1)
        skip_reload = Signal.like(to_skip)
        due, stored_all = to_skip[-1], to_store[-1]
        m.d.sync += [skip_reload.eq(self.i_skipped - 1), write.data.eq(self.i_sample), write.en.eq(0)]
        m.d.sync += self.o_full.eq(stored_all)
        with m.If(~self.i_record):
            m.d.sync += [to_skip.eq(-1), to_store.eq(self.i_last), write.addr.eq(0)]
        with m.Else():
            with m.If(self.i_valid & due):
                m.d.sync += to_skip.eq(skip_reload)
                with m.If(~stored_all):
                    m.d.sync += [to_store.eq(to_store - 1), write.en.eq(1)]
            with m.Elif(self.i_valid):
                m.d.sync += to_skip.eq(to_skip - 1)
            with m.If(write.en):
                m.d.sync += write.addr.eq(write.addr + 1)
        # Never reading while writing spares the logic that synthesis would add to define such a read.
        m.d.comb += read.en.eq(~write.en)
        m.d.sync += [read.addr.eq(self.i_address), self.o_sample.eq(read.data)]
        return m
