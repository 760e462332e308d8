"""The core, with the two sources of its bits."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import Emulation
from stochadc.boards.protocol import BURST, SignalSource, pin_count, recorded_bits, sample_layout
from stochadc.hdl.core import Core
from stochadc.hdl.logic.delay import delayed

from .comparator_array import ComparatorArray
from .rc_source import RC_PINS, SETTLING, RcSource
from .waveform import Waveform


class Converter(wiring.Component):
    """One sample for each clock in which `i_run` is high, from the built-in comparators or from the spec's pins.

    From the RC source, samples begin only once it has started to charge.
    """

    i_run: Signal
    i_burst: data.View
    i_pins: Signal
    o_valid: Signal
    o_sample: Signal
    o_rc: data.View

    def __init__(self, emulation: Emulation, *, hertz: int) -> None:
        plan = emulation.plan
        self.core, self._waveform, self._array = Core(plan), Waveform(emulation), ComparatorArray(emulation)
        seconds = plan.spec.board.rc_seconds if plan.spec.board else 0
        self._rc = RcSource(settle_clocks=round(SETTLING * seconds * hertz)) if seconds else None
        inputs = {"i_run": In(1), "i_burst": In(BURST), "i_pins": In(pin_count(plan))}
        super().__init__({**inputs, "o_valid": Out(1), "o_sample": Out(recorded_bits(plan)), "o_rc": Out(RC_PINS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.waveform, m.submodules.array = waveform, array = self._waveform, self._array
        m.submodules.core = core = self.core
        m.d.comb += [
            waveform.i_run.eq(self.i_run),
            waveform.i_burst.eq(self.i_burst),
            array.i_input.eq(waveform.o_input),
        ]
        run, bits, latency = self.i_run, array.o_bits, waveform.latency + array.latency
        if self._rc:
            m.submodules.rc = rc = self._rc
            from_rc = delayed(m, "from_rc", self.i_burst.source == SignalSource.RC)
            m.d.comb += [rc.i_run.eq(run & from_rc), rc.i_shifted.eq(self.i_burst.shifted), self.o_rc.eq(rc.o_pins)]
            run = run & (~from_rc | rc.o_pins.charge)
        sample = Signal(sample_layout(core.plan))
        recorded = sample.as_value()
        if len(self.i_pins):
            # Each comparator is a sample of its own, so the bits need not cross together.
            pins = Signal.like(self.i_pins, name="pins")
            m.submodules.synchronizer = FFSynchronizer(self.i_pins, pins)
            bits, latency = Signal.like(pins, name="chosen", reset_less=True), latency + 1
            m.d.sync += bits.eq(
                Mux(delayed(m, "from_pins", self.i_burst.source >= SignalSource.PINS), pins, array.o_bits)
            )
            recorded = Mux(delayed(m, "raw", self.i_burst.raw), bits, recorded)
        lane = core.lanes[0]
        m.d.comb += [
            core.i_valid.eq(delayed(m, "valid", run, latency)),
            core.i_bits.eq(bits),
            sample.code.eq(core.o_code),
            sample.clipped.eq(core.o_clipped),
            sample["index"].eq(delayed(m, "index", lane.o_index[: len(sample["index"])], core.latency - lane.latency)),
            self.o_valid.eq(core.o_valid),
            self.o_sample.eq(recorded),
        ]
        return m
