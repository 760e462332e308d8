"""The bytes of a reply, in order."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from stochadc.boards.protocol import REQUEST

from .frame_encoder import REPLY_BYTE


class ReplySender(wiring.Component):
    """After `i_start`, sends the tag, the status, and the `i_item_bytes` bytes of each item from 0 to `i_last`.

    `i_item` may follow `o_address` by up to `item_latency` clocks. The other inputs must hold while `o_busy`.
    """

    i_start: Signal
    i_tag: Signal
    i_status: Signal
    i_last: Signal
    i_item_bytes: Signal
    i_item: Signal
    o_address: Signal
    o_busy: Signal
    o: stream.Interface

    def __init__(self, *, largest_item_bytes: int, item_latency: int) -> None:
        self._item_latency = item_latency
        super().__init__(
            {
                "i_start": In(1),
                "i_tag": In(REQUEST["tag"].shape),
                "i_status": In(8),
                "i_last": In(REQUEST["last"].shape),
                "i_item_bytes": In(range(largest_item_bytes + 1)),
                "i_item": In(8 * largest_item_bytes),
                "o_address": Out(REQUEST["last"].shape),
                "o_busy": Out(1),
                "o": Out(stream.Signature(REPLY_BYTE)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place, byte, item_ends, last_item = Signal.like(self.i_item_bytes), Signal(8), Signal(), Signal()
        m.d.sync += [
            byte.eq(self.i_item.word_select(place, 8)),
            item_ends.eq(place + 1 == self.i_item_bytes),
            last_item.eq(self.o_address == self.i_last),
        ]
        waited = Signal(self._item_latency + 1)
        m.d.sync += waited.eq(0)
        reply = self.o.payload
        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.sync += [self.o_address.eq(0), place.eq(0), reply.byte.eq(self.i_tag), reply.last.eq(0)]
                with m.If(self.i_start):
                    m.next = "TAG"
            with m.State("TAG"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.d.sync += [reply.byte.eq(self.i_status), reply.last.eq(self.i_item_bytes == 0)]
                    m.next = "SEND"
            with m.State("SEND"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready & reply.last):
                    m.next = "IDLE"
                with m.Elif(self.o.ready):
                    m.next = "WAIT"
            with m.State("WAIT"):
                m.d.sync += waited.eq(waited << 1 | 1)
                with m.If(waited[-1]):
                    m.next = "TAKE"
            with m.State("TAKE"):
                m.d.sync += [reply.byte.eq(byte), reply.last.eq(item_ends & last_item), place.eq(place + 1)]
                with m.If(item_ends):
                    m.d.sync += [place.eq(0), self.o_address.eq(self.o_address + 1)]
                m.next = "SEND"
        m.d.comb += self.o_busy.eq(~fsm.ongoing("IDLE"))
        return m
