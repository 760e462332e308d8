"""The built-in ramp and sine."""

from itertools import pairwise

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import SINE_PHASE_BITS, Emulation
from stochadc.boards.protocol import BURST, PHASE_BITS, SignalSource
from stochadc.hdl.logic.lookup import bit_columns, read_rom


class Waveform(wiring.Component):
    """One input a clock while `i_run` is high, starting from the burst's phase and `latency` clocks behind."""

    i_run: Signal
    i_burst: data.View
    o_input: Signal
    latency = 4

    def __init__(self, emulation: Emulation) -> None:
        bits = emulation.input_bits
        self._quarter = bit_columns(emulation.sine_inputs[: 1 << (SINE_PHASE_BITS - 2)], bits - 1)
        super().__init__({"i_run": In(1), "i_burst": In(BURST), "o_input": Out(bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = len(self.o_input)
        phase = Signal(PHASE_BITS, reset_less=True)
        m.d.sync += phase.eq(Mux(self.i_run, phase + self.i_burst.step, self.i_burst.phase))

        angle = Signal(SINE_PHASE_BITS - 2, reset_less=True)
        height = Signal(bits - 1, reset_less=True)
        ramp = [phase[-bits:], *(Signal(bits, name=f"ramp{stage}", reset_less=True) for stage in (1, 2, 3))]
        m.d.sync += [later.eq(earlier) for earlier, later in pairwise(ramp)]
        m.d.sync += angle.eq(phase[-SINE_PHASE_BITS:-2] ^ phase[-2].as_signed())
        m.d.sync += height.eq(read_rom(m, "quarter", angle, self._quarter))
        second_half = ramp[-1][-1]
        sine = Cat(height, 1) ^ second_half.replicate(bits)
        m.d.sync += self.o_input.eq(Mux(self.i_burst.source == SignalSource.SINE, sine, ramp[-1]))
        return m
