"""Everything between a board's pins."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import Emulation

from .controller import Controller
from .frame_decoder import FrameDecoder
from .frame_encoder import FrameEncoder
from .rc_source import RC_PINS
from .uart_receiver import UartReceiver
from .uart_transmitter import UartTransmitter


class BoardDesign(wiring.Component):
    """The converter, its capture buffer and the serial link, on one clock of `hertz`.

    The first byte of a request ends whatever the last one began, so a host never has to wait for an abandoned reply.
    """

    i_rx: Signal
    i_pins: Signal
    o_tx: Signal
    o_busy: Signal
    o_rc: data.View

    def __init__(self, emulation: Emulation, *, hertz: int, baud: int, buffer_samples: int) -> None:
        self.clocks_per_bit = round(hertz / baud)
        self._controller = Controller(emulation, hertz=hertz, buffer_samples=buffer_samples)
        pins = {"i_pins": In(len(self._controller.i_pins))} if emulation.plan.spec.board else {}
        self.emulation, self.hertz = emulation, hertz
        super().__init__(
            {"i_rx": In(1, init=1), **pins, "o_tx": Out(1, init=1), "o_busy": Out(1), "o_rc": Out(RC_PINS)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = UartReceiver(clocks_per_bit=self.clocks_per_bit)
        m.submodules.decoder = decoder = FrameDecoder()
        m.submodules.controller = controller = self._controller
        m.submodules.encoder = encoder = ResetInserter(decoder.o_arriving)(FrameEncoder())
        m.submodules.transmitter = transmitter = UartTransmitter(clocks_per_bit=self.clocks_per_bit)
        wiring.connect(m, receiver.o, decoder.i)
        wiring.connect(m, controller.o, encoder.i)
        wiring.connect(m, encoder.o, transmitter.i)
        m.d.comb += [
            receiver.i_line.eq(self.i_rx),
            controller.i_request.eq(decoder.o_request),
            controller.i_intact.eq(decoder.o_intact),
            controller.i_damaged.eq(decoder.o_damaged),
            controller.i_abort.eq(decoder.o_arriving),
            self.o_rc.eq(controller.o_rc),
            self.o_tx.eq(transmitter.o_line),
        ]
        if len(controller.i_pins):
            m.d.comb += controller.i_pins.eq(self.i_pins)
        m.d.sync += self.o_busy.eq(controller.o_busy | encoder.o_busy | ~transmitter.i.ready)
        return m
