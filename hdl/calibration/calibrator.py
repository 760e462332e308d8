# amaranth: UnusedElaboratable=no
"""On-chip calibration: clear the histogram, gather it, integrate it, judge the result and load it."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import any_in_groups, delayed
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.pipeline import LUT_LEVEL_SUFFIX
from stochadc.model.plan import Plan
from stochadc.model.run_rules import RunRules, RunStatus

from .histogram import Histogram
from .histogram_port import HistogramPort
from .integrator import Integrator
from .ports import CalibrationPorts
from .sample_gate import SampleGate
from .sequencer import Sequencer
from .table_check import TableCheck
from .table_loader import load_layout

# From a write of the integrator until the histogram is given the next index.
_ADDRESS_CLOCKS = 5
# Registers between the start pulse and the gate's `i_listen`, beside the walk over the bins and one pause.
_START_CLOCKS = 8


class Calibrator(CalibrationPorts, wiring.Component):
    """Stands in the way of the table's load port, and takes it over during a run. A load passes in one clock.

    A run heeds the indices that come `listen_latency` clocks after `i_run_start`, and later.
    """

    i_valid: Signal
    i_index: Signal
    i_load: Signal
    i_switching: Signal
    o_load: Signal

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        self._plan, self._rules = plan, (rules := RunRules.of(plan))
        self._gate, self._check = SampleGate(fabric, plan, rules), TableCheck(fabric, plan, rules)
        self._histogram = histogram = Histogram(fabric, bins=plan.comparators, width=rules.count_bits)
        self._integrator = Integrator(plan, rules, read_clocks=histogram.read_clocks + _ADDRESS_CLOCKS)
        # Two registers lead to the histogram, and one from it.
        self._reader = HistogramPort(top=plan.comparators, width=rules.count_bits, latency=histogram.latency + 3)
        # Long enough for the histogram, or the check, to finish what it was given.
        pause_bits = max(self._reader.latency, histogram.read_clocks, self._check.latency).bit_length()
        self._sequencer = Sequencer(pause_bits=pause_bits)
        pause, index_bits = (1 << pause_bits) + 2, plan.comparators.bit_length()
        self.listen_latency = plan.comparators + pause + _START_CLOCKS - self._gate.listen_latency
        self.entry_clocks, self.bin_latency = self._integrator.entry_clocks, self._reader.latency
        # With unknown ends it takes two passes, each between pauses. One more entry's time covers the pipelines.
        self.integration_clocks = 2 * ((plan.comparators + 2) * self.entry_clocks + 2 * pause)
        self.ports = {
            "i_run_start": In(1),
            "i_run_abort": In(1),
            "i_ramp_low": In(signed(rules.ramp_bits)),
            "i_ramp_span": In(rules.ramp_bits),
            "o_run_status": Out(max(RunStatus).bit_length()),
            "i_run_hits": In(rules.count_bits),
            "i_run_gather": In(1),
            "i_run_trust": In(1),
            "i_bin_read": In(1),
            "i_bin_index": In(index_bits),
            "o_bin_valid": Out(1),
            "o_bin_count": Out(rules.count_bits),
        }
        load = {"i_load": In(load_layout(plan).size), "i_switching": In(1), "o_load": Out(load_layout(plan).size)}
        super().__init__({"i_valid": In(1), "i_index": In(index_bits), **load, **self.ports})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Mapped on its own, so that synthesis does not let it grow as deep as the deepest logic elsewhere.
        m.submodules[f"sequencer{LUT_LEVEL_SUFFIX}"] = self._sequencer
        m.submodules.gate, m.submodules.check = self._gate, self._check
        m.submodules.histogram, m.submodules.reader = self._histogram, self._reader
        m.submodules.integrator = self._integrator
        m.submodules.address = address = Counter(len(self.i_index))
        steps = self._sequencer
        m.d.comb += [
            address.i_clear.eq(~steps.o_clearing & ~steps.o_integrating),
            address.i_count.eq(steps.o_clearing | self._integrator.o_write),
            steps.i_at_end.eq(delayed(m, "at_end", address.o_value == self._plan.comparators)),
            steps.i_start.eq(self.i_run_start),
            steps.i_abort.eq(self.i_run_abort),
            steps.i_switching.eq(self.i_switching),
            self.o_run_status.eq(steps.o_status),
        ]
        settings = self._hold_settings(m)
        self._gather(m, settings, address.o_value)
        self._learn(m, settings, address.o_value)
        return m

    def _hold_settings(self, m: Module) -> data.View:
        """The run's inputs as they were at its start. Fitted ends replace the stated ones."""
        steps, ports = self._sequencer, {"low": self.i_ramp_low, "span": self.i_ramp_span, "hits": self.i_run_hits}
        ports |= {"gather": self.i_run_gather, "trust": self.i_run_trust}
        settings = Signal(data.StructLayout({name: port.shape() for name, port in ports.items()}), reset_less=True)
        with m.If(~steps.o_busy):
            m.d.sync += [settings[name].eq(port) for name, port in ports.items()]
        with m.Elif(steps.o_refit):
            m.d.sync += [settings.low.eq(self._check.o_low), settings.span.eq(self._check.o_span)]

        def has_ones(name: str, bits: Value) -> Value:
            return delayed(m, name, any_in_groups(m, f"{name}_groups", bits, 4))

        by_hits, fitting = has_ones("by_hits", settings.hits), has_ones("fitting", ~settings.span)
        enough = has_ones("enough", settings.hits[self._rules.fewest_hits.bit_length() - 1 :])
        too_few = Mux(by_hits & ~enough & ~settings.gather, RunStatus.TOO_FAST, 0)
        m.d.comb += [
            steps.i_stated.eq(has_ones("stated", settings.span)),
            steps.i_gather.eq(settings.gather),
            steps.i_objection.eq(delayed(m, "objection", Mux(fitting, too_few, RunStatus.REFUSED))),
            self._gate.i_by_hits.eq(by_hits),
        ]
        return settings

    def _gather(self, m: Module, settings: data.View, address: Value) -> None:
        steps, gate, histogram, reader = self._sequencer, self._gate, self._histogram, self._reader
        wanted = delayed(m, "wanted", Mux(steps.o_busy, address, self.i_bin_index), reset_less=True)
        m.d.comb += [
            gate.i_listen.eq(steps.o_listening),
            gate.i_count_all.eq(delayed(m, "count_all", steps.o_ends_known | settings.gather)),
            gate.i_hits.eq(settings.hits),
            gate.i_valid.eq(self.i_valid),
            gate.i_index.eq(self.i_index),
            steps.i_gate_ended.eq(gate.o_ended),
            steps.i_verdict.eq(gate.o_verdict),
            histogram.i_index.eq(delayed(m, "bin", Mux(steps.o_gathering, gate.o_index, wanted), reset_less=True)),
            histogram.i_count.eq(delayed(m, "count", steps.o_gathering & gate.o_count)),
            histogram.i_clear.eq(delayed(m, "wiping", steps.o_clearing, 2)),
            reader.i_read.eq(self.i_bin_read),
            reader.i_index.eq(self.i_bin_index),
            reader.i_ready.eq(steps.o_readable),
            reader.i_bin.eq(histogram.o_bin),
            # No sooner, since a read from before the start may still be on its way.
            reader.i_clear.eq(steps.o_gathering & ~delayed(m, "gathering", steps.o_gathering)),
            reader.i_count_top.eq(steps.o_gathering & gate.o_count_top),
            self.o_bin_valid.eq(reader.o_valid),
            self.o_bin_count.eq(reader.o_count),
        ]

    def _learn(self, m: Module, settings: data.View, address: Value) -> None:
        steps, integrator, check = self._sequencer, self._integrator, self._check
        own, (own_low, own_span) = Signal(load_layout(self._plan), name="own"), self._rules.own_ramp
        m.d.comb += [
            integrator.i_run.eq(steps.o_integrating),
            integrator.i_bin.eq(self._histogram.o_bin),
            integrator.i_total.eq(self._gate.o_total),
            integrator.i_low.eq(Mux(steps.o_ends_known, settings.low, own_low)),
            integrator.i_span.eq(Mux(steps.o_ends_known, settings.span, own_span)),
            check.i_clear.eq(steps.o_preparing),
            check.i_write.eq(integrator.o_write),
            check.i_index.eq(address),
            check.i_code.eq(integrator.o_entry),
            steps.i_write.eq(integrator.o_write),
            steps.i_accepted.eq(delayed(m, "accepted", check.o_plausible | settings.trust)),
            own.start.eq(steps.o_preparing),
            own.write.eq(integrator.o_write),
            own.entry.eq(integrator.o_entry),
            own.commit.eq(steps.o_commit),
            own.cancel.eq(steps.o_cancel),
        ]
        m.d.sync += self.o_load.eq(Mux(steps.o_busy, own, self.i_load))
