"""From a reply's bytes to a frame."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC16_CCITT_FALSE
from amaranth.lib.wiring import In, Out

from stochadc.boards.protocol import ESCAPE, FLAG, FLIP

REPLY_BYTE = data.StructLayout({"byte": 8, "last": 1})


class FrameEncoder(wiring.Component):
    """Adds the flags, the CRC and the escapes. It takes a few clocks a byte, which hide behind the UART's."""

    i: stream.Interface
    o: stream.Interface
    o_busy: Signal

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(REPLY_BYTE)), "o": Out(stream.Signature(8)), "o_busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC16_CCITT_FALSE(data_width=8).create()
        byte, special = Signal(8), Signal()
        # A one moves through this after the payload's last byte: the CRC's high byte, its low byte, the flag.
        trailer = Signal(3)
        m.d.comb += crc.data.eq(byte)
        m.d.sync += crc.valid.eq(0)

        def send(value: int | Signal, then: str) -> None:
            m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(value)]
            with m.If(self.o.ready):
                m.next = then

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.comb += crc.start.eq(1)
                m.d.sync += trailer.eq(0)
                with m.If(self.i.valid):
                    m.next = "OPEN"
            with m.State("OPEN"):
                send(FLAG, "TAKE")
            with m.State("TAKE"):
                with m.If(trailer == 0):
                    m.d.comb += self.i.ready.eq(1)
                    with m.If(self.i.valid):
                        m.d.sync += [byte.eq(self.i.payload.byte), trailer.eq(self.i.payload.last), crc.valid.eq(1)]
                        m.next = "INSPECT"
                with m.Elif(trailer[2]):
                    m.next = "CLOSE"
                with m.Else():
                    m.d.sync += [byte.eq(Mux(trailer[0], crc.crc[8:], crc.crc[:8])), trailer.eq(trailer << 1)]
                    m.next = "INSPECT"
            with m.State("INSPECT"):
                m.d.sync += special.eq((byte == FLAG) | (byte == ESCAPE))
                m.next = "SEND"
            with m.State("SEND"):
                with m.If(special):
                    send(ESCAPE, "FLIP")
                with m.Else():
                    send(byte, "TAKE")
            with m.State("FLIP"):
                m.d.sync += [byte.eq(byte ^ FLIP), special.eq(0)]
                m.next = "SEND"
            with m.State("CLOSE"):
                send(FLAG, "IDLE")
        m.d.comb += self.o_busy.eq(~fsm.ongoing("IDLE"))
        return m
