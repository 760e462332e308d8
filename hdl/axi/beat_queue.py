# amaranth: UnusedElaboratable=no
"""Between a source that cannot wait and a sink that may stall on another clock."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed
from stochadc.hdl.logic.pipeline import LUT_LEVEL_SUFFIX

from .crossing_fifo import CrossingFifo
from .packet_counter import PacketCounter


class BeatQueue(wiring.Component):
    """Takes beats in the `sync` domain and offers them in the `bus` domain. It holds `depth`, and up to four more.

    A beat that finds it full pulses `o_dropped`. `o_gap` marks the first beat after any that were dropped or paused,
    and `o_last` every `i_packet`-th that is kept, counted from a few clocks after `i_restart`.
    The `sync` reset empties it.

    While `i_polled` is high no further beat is offered. The next one is shown as the head instead, until `i_pop`.
    `o_level` counts the beats that have not been offered or popped.
    """

    i_valid: Signal
    i_beat: Signal
    i_pause: Signal
    i_packet: Signal
    i_restart: Signal
    o_dropped: Signal
    o_valid: Signal
    i_ready: Signal
    o_beat: Signal
    o_gap: Signal
    o_last: Signal
    i_polled: Signal
    i_pop: Signal
    o_head_valid: Signal
    o_head: Signal
    o_head_gap: Signal
    o_level: Signal

    def __init__(self, *, width: int, depth: int, packet_bits: int, in_luts: bool = False) -> None:
        self._fifo = CrossingFifo(width=width + 2, depth=depth, in_luts=in_luts)
        super().__init__(
            {
                **{"i_valid": In(1), "i_beat": In(width), "o_dropped": Out(1)},
                **{"i_pause": In(1), "i_packet": In(packet_bits), "i_restart": In(1)},
                **{"o_valid": Out(1), "i_ready": In(1), "o_beat": Out(width), "o_gap": Out(1), "o_last": Out(1)},
                **{"i_polled": In(1), "i_pop": In(1), "o_level": Out(len(self._fifo.o_level))},
                **{"o_head_valid": Out(1), "o_head": Out(width), "o_head_gap": Out(1)},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, gap = Module(), Signal(name="gap")
        m.submodules.fifo = fifo = self._fifo
        m.submodules[f"packets{LUT_LEVEL_SUFFIX}"] = packets = PacketCounter(len(self.i_packet))
        m.d.comb += [packets.i_length.eq(self.i_packet), packets.i_restart.eq(self.i_restart)]
        m.d.comb += packets.i_kept.eq(fifo.o_stored)
        arriving, wanted = delayed(m, "arriving", Cat(self.i_valid, self.i_valid & ~self.i_pause))
        beat = delayed(m, "beat", self.i_beat, reset_less=True)
        m.d.comb += [fifo.i_write.eq(wanted), fifo.i_word.eq(Cat(beat, gap, packets.o_last))]
        m.d.sync += [self.o_dropped.eq(wanted & ~fifo.o_stored), gap.eq(Mux(arriving, ~fifo.o_stored, gap))]

        free = self.i_ready | ~self.o_valid
        m.d.comb += [
            fifo.i_ready.eq(Mux(self.i_polled, self.i_pop, free)),
            Cat(self.o_head, self.o_head_gap).eq(fifo.o_word),
            self.o_head_valid.eq(fifo.o_valid),
            self.o_level.eq(fifo.o_level),
        ]
        with m.If(free):
            m.d.bus += self.o_valid.eq(fifo.o_valid & ~self.i_polled)
            m.d.bus += Cat(self.o_beat, self.o_gap, self.o_last).eq(fifo.o_word)
        return m
