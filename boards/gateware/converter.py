"""The core, with the two sources of its bits."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import Emulation
from stochadc.boards.protocol import SWEEP, SignalSource, sample_layout
from stochadc.hdl.core import Core
from stochadc.hdl.logic.delay import delayed

from .comparator_array import ComparatorArray
from .waveform import Waveform


class Converter(wiring.Component):
    """One sample for each clock in which `i_run` is high, from the built-in comparators or from the spec's pins."""

    i_run: Signal
    i_sweep: data.View
    i_pins: Signal
    o_valid: Signal
    o_sample: data.View

    def __init__(self, emulation: Emulation) -> None:
        plan = emulation.plan
        self.core, self._waveform, self._array = Core(plan), Waveform(emulation), ComparatorArray(emulation)
        inputs = {"i_run": In(1), "i_sweep": In(SWEEP), "i_pins": In(plan.comparators if plan.spec.board else 0)}
        super().__init__({**inputs, "o_valid": Out(1), "o_sample": Out(sample_layout(plan))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.waveform, m.submodules.array = waveform, array = self._waveform, self._array
        m.submodules.core = core = self.core
        m.d.comb += [
            waveform.i_run.eq(self.i_run),
            waveform.i_sweep.eq(self.i_sweep),
            array.i_input.eq(waveform.o_input),
        ]
        bits, latency = array.o_bits, waveform.latency + array.latency
        if len(self.i_pins):
            # Each comparator is a sample of its own, so the bits need not cross together.
            pins = Signal.like(self.i_pins, name="pins")
            m.submodules.synchronizer = FFSynchronizer(self.i_pins, pins)
            bits, latency = Signal.like(pins, name="chosen", reset_less=True), latency + 1
            m.d.sync += bits.eq(
                Mux(delayed(m, "from_pins", self.i_sweep.source == SignalSource.PINS), pins, array.o_bits)
            )
        lane = core.lanes[0]
        index = lane.o_index[: len(self.o_sample["index"])]
        m.d.comb += [
            core.i_valid.eq(delayed(m, "valid", self.i_run, latency)),
            core.i_bits.eq(bits),
            self.o_valid.eq(core.o_valid),
            self.o_sample.code.eq(core.o_code),
            self.o_sample.clipped.eq(core.o_clipped),
            self.o_sample["index"].eq(delayed(m, "index", index, core.latency - lane.latency)),
        ]
        return m
