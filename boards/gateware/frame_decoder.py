"""From received bytes to checked requests."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC16_CCITT_FALSE
from amaranth.lib.wiring import In, Out

from stochadc.boards.protocol import CRC_BYTES, ESCAPE, FLAG, FLIP, REQUEST, size_in_bytes


class FrameDecoder(wiring.Component):
    """Pulses `o_intact` or `o_damaged` at the end of each frame that is not empty.

    `o_request` holds until the next frame's first byte, at which `o_arriving` pulses. Bytes must be three clocks apart.
    """

    i: stream.Interface
    o_request: data.View
    o_intact: Signal
    o_damaged: Signal
    o_arriving: Signal

    def __init__(self) -> None:
        pulses = {name: Out(1) for name in ("o_intact", "o_damaged", "o_arriving")}
        super().__init__({"i": In(stream.Signature(8, always_ready=True)), "o_request": Out(REQUEST), **pulses})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC16_CCITT_FALSE(data_width=8).create()
        escaped, ended, byte = Signal(), Signal(), Signal(8)
        is_flag, is_escape = self.i.payload == FLAG, self.i.payload == ESCAPE
        m.d.sync += [ended.eq(self.i.valid & is_flag), self.o_arriving.eq(self.i.valid & ~is_flag & ~is_escape)]
        with m.If(self.i.valid):
            m.d.sync += [escaped.eq(is_escape), byte.eq(self.i.payload ^ Mux(escaped, FLIP, 0))]

        payload_bytes = size_in_bytes(REQUEST)
        whole = payload_bytes + CRC_BYTES
        length, payload, intact = Signal(range(whole + 2)), Signal(8 * payload_bytes), Signal()
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(self.o_arriving), crc.start.eq(ended), self.o_request.eq(payload)]
        m.d.sync += [
            intact.eq((length == whole) & crc.match_detected),
            self.o_intact.eq(ended & intact),
            self.o_damaged.eq(ended & ~intact & (length != 0)),
        ]
        wanted = Signal()
        m.d.sync += wanted.eq(length < payload_bytes)
        with m.If(self.o_arriving & wanted):
            m.d.sync += payload.eq(Cat(payload[8:], byte))
        with m.If(ended):
            m.d.sync += length.eq(0)
        with m.Elif(self.o_arriving & (length != whole + 1)):
            m.d.sync += length.eq(length + 1)
        return m
