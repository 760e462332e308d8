"""Between a source that cannot wait and a sink that may stall on another clock."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import AsyncFIFO
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed, flags


class BeatQueue(wiring.Component):
    """Takes beats in the `sync` domain and offers them in the `bus` domain. It holds `depth + 1`.

    A beat that finds it full pulses `o_dropped`. `o_gap` marks the first beat after any that were dropped or paused,
    and `o_last` every `i_packet`-th that is kept, counted from `i_restart`.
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

    def __init__(self, *, width: int, depth: int, packet_bits: int) -> None:
        self._depth = depth
        super().__init__(
            {
                **{"i_valid": In(1), "i_beat": In(width), "o_dropped": Out(1)},
                **{"i_pause": In(1), "i_packet": In(packet_bits), "i_restart": In(1)},
                **{"o_valid": Out(1), "i_ready": In(1), "o_beat": Out(width), "o_gap": Out(1), "o_last": Out(1)},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        gap, last = flags("gap", "last")
        left = Signal.like(self.i_packet)
        m.submodules.fifo = fifo = AsyncFIFO(
            width=len(self.i_beat) + 2, depth=self._depth, w_domain="sync", r_domain="bus"
        )
        m.d.comb += [fifo.w_en.eq(self.i_valid & ~self.i_pause), fifo.w_data.eq(Cat(self.i_beat, gap, last))]
        kept = fifo.w_en & fifo.w_rdy
        m.d.sync += self.o_dropped.eq(fifo.w_en & ~fifo.w_rdy)
        with m.If(self.i_valid):
            m.d.sync += gap.eq(~kept)

        framed, single = delayed(m, "framed", self.i_packet.any()), delayed(m, "single", self.i_packet == 1)
        with m.If(delayed(m, "restart", self.i_restart) | kept & last):
            m.d.sync += [left.eq(self.i_packet), last.eq(single)]
        with m.Elif(kept):
            m.d.sync += [left.eq(left - 1), last.eq(framed & (left == 2))]

        # The FIFO's own output changes while it is empty, and may not be known.
        with m.If(self.i_ready | ~self.o_valid):
            m.d.comb += fifo.r_en.eq(1)
            m.d.bus += self.o_valid.eq(fifo.r_rdy)
            with m.If(fifo.r_rdy):
                m.d.bus += Cat(self.o_beat, self.o_gap, self.o_last).eq(fifo.r_data)
        return m
