"""The memory that records the converter at full rate, for the UART to send at its own."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from stochadc.boards.protocol import BURST


class CaptureBuffer(wiring.Component):
    """While `i_record` is high, stores the first valid sample, passes over `i_skipped`, stores the next, and so on.

    `o_full` rises when address `i_last` is written. `o_sample` follows `i_address` by `latency` clocks. The
    memory is made of slices `slice_bits` wide.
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

    def __init__(self, *, width: int, depth: int, slice_bits: int) -> None:
        self._depth, self._slice_bits = depth, slice_bits
        recording = {"i_record": In(1), "i_skipped": In(BURST["skipped"].shape), "i_last": In(range(depth))}
        samples = {"i_valid": In(1), "i_sample": In(width), "o_full": Out(1)}
        super().__init__({**recording, **samples, "i_address": In(range(depth)), "o_sample": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write, write_address, read_address = Signal(), Signal.like(self.i_address), Signal.like(self.i_address)
        sample, stored = Signal.like(self.i_sample, reset_less=True), Signal.like(self.i_sample)
        m.d.sync += [sample.eq(self.i_sample), read_address.eq(self.i_address), self.o_sample.eq(stored)]
        for start in range(0, len(self.i_sample), self._slice_bits):
            bits = slice(start, start + self._slice_bits)
            memory = Memory(shape=len(self.i_sample[bits]), depth=self._depth, init=[])
            m.submodules[f"slice{start}"], writer, reader = memory, memory.write_port(), memory.read_port()
            # Never reading while writing spares the logic that synthesis would add to define such a read.
            m.d.comb += [writer.en.eq(write), writer.addr.eq(write_address), writer.data.eq(sample[bits])]
            m.d.comb += [reader.en.eq(~write), reader.addr.eq(read_address), stored[bits].eq(reader.data)]

        # Both counters run down past zero, so that their sign bits stand in for wide comparisons.
        to_skip, to_store = Signal(len(self.i_skipped) + 1), Signal(len(self.i_last) + 1)
        skip_reload = Signal.like(to_skip)
        due, stored_all = to_skip[-1], to_store[-1]
        m.d.sync += [skip_reload.eq(self.i_skipped - 1), write.eq(0), self.o_full.eq(stored_all)]
        with m.If(~self.i_record):
            m.d.sync += [to_skip.eq(-1), to_store.eq(self.i_last), write_address.eq(0)]
        with m.Else():
            with m.If(self.i_valid & due):
                m.d.sync += to_skip.eq(skip_reload)
                with m.If(~stored_all):
                    m.d.sync += [to_store.eq(to_store - 1), write.eq(1)]
            with m.Elif(self.i_valid):
                m.d.sync += to_skip.eq(to_skip - 1)
            with m.If(write):
                m.d.sync += write_address.eq(write_address + 1)
        return m
