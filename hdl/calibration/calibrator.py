# amaranth: UnusedElaboratable=no
"""On-chip calibration: clear the histogram, gather it, integrate it and load the result."""

from amaranth import Module, Mux, ResetSignal, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import any_in_groups, delayed, flags
from stochadc.hdl.logic.fabric import Fabric
from stochadc.model.plan import Plan
from stochadc.model.run_rules import RunRules, RunStatus

from .histogram import Histogram
from .integrator import Integrator
from .sweep_gate import SweepGate
from .table_loader import load_layout

# From a write of the integrator until the histogram is given the next index.
_ADDRESS_CLOCKS = 4


class Calibrator(wiring.Component):
    """Stands in the way of the table's load port, and takes it over during a run. A load passes in one clock.

    A run heeds the indices that come `listen_latency` clocks after `i_start`, and later.
    """

    i_valid: Signal
    i_index: Signal
    i_start: Signal
    i_abort: Signal
    i_ramp_low: Signal
    i_ramp_span: Signal
    i_load: Signal
    i_switched: Signal
    o_load: Signal
    o_status: Signal

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        self._plan, self._rules = plan, (rules := RunRules.of(plan))
        self._gate = SweepGate(fabric, plan, rules)
        self._histogram = Histogram(fabric, bins=plan.comparators, width=rules.count_bits)
        self._integrator = Integrator(plan, rules, read_clocks=self._histogram.read_clocks + _ADDRESS_CLOCKS)
        self.listen_latency = plan.comparators + 6 - self._gate.listen_latency
        self.entry_clocks = self._integrator.entry_clocks
        super().__init__(
            {
                "i_valid": In(1),
                "i_index": In(len(self._gate.i_index)),
                "i_start": In(1),
                "i_abort": In(1),
                "i_ramp_low": In(signed(rules.ramp_bits)),
                "i_ramp_span": In(rules.ramp_bits),
                "i_load": In(load_layout(plan).size),
                "i_switched": In(1),
                "o_load": Out(load_layout(plan).size),
                "o_status": Out(RunStatus),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, gate, histogram, integrator = Module(), self._gate, self._histogram, self._integrator
        m.submodules.gate, m.submodules.histogram, m.submodules.integrator = gate, histogram, integrator
        m.submodules.address = address = Counter(len(self.i_index))
        busy, clearing, gathering, integrating, switching = flags(
            "busy", "clearing", "gathering", "integrating", "switching"
        )
        at_end = delayed(m, "at_end", address.o_value == self._plan.comparators)
        walking = delayed(m, "walking", clearing)
        wiping = delayed(m, "wiping", walking)
        # For two clocks after a restart, `at_end` may still speak of the run before.
        cleared = delayed(m, "cleared", clearing & walking & wiping & at_end)
        learned = delayed(m, "learned", gate.o_ended & (gate.o_verdict == RunStatus.DONE))
        failed = delayed(m, "failed", gate.o_ended & (gate.o_verdict != RunStatus.DONE))
        verdict = delayed(m, "verdict", gate.o_verdict)
        written = integrator.o_write & at_end
        starting, go_on = self.i_start & ~busy, ~self.i_abort
        m.d.sync += [
            clearing.eq((starting | clearing & ~cleared) & go_on),
            gathering.eq((clearing & cleared | gathering & ~learned & ~failed) & go_on),
            integrating.eq((gathering & learned | integrating & ~written) & go_on),
            switching.eq(integrating & written & go_on | switching & ~self.i_switched),
        ]
        stopped = self.i_abort | gathering & failed
        goes_on = Mux(switching, ~self.i_switched, (busy | self.i_start) & ~stopped)
        idle = Signal(reset_less=True)  # an enable must come straight from a register
        m.d.sync += [busy.eq(goes_on), idle.eq(~goes_on | ResetSignal(allow_reset_less=True))]
        outcome = Signal(RunStatus)  # what the status becomes if the run ends on this clock
        ending = Mux(switching, RunStatus.DONE, Mux(self.i_abort, RunStatus.ABORTED, verdict))
        m.d.sync += outcome.eq(ending & busy.as_signed() | outcome & ~busy.as_signed())
        m.d.comb += self.o_status.eq(Mux(busy, RunStatus.RUNNING, outcome))

        low, span = Signal.like(self.i_ramp_low, reset_less=True), Signal.like(self.i_ramp_span, reset_less=True)
        with m.If(idle):
            m.d.sync += [low.eq(self.i_ramp_low), span.eq(self.i_ramp_span)]
        stated, (own_low, own_span) = delayed(m, "stated", any_in_groups(m, "spans", span, 4)), self._rules.own_ramp
        sampling = delayed(m, "sampling", gathering)
        m.d.comb += [
            address.i_clear.eq(~clearing & ~integrating),
            address.i_count.eq(clearing | integrator.o_write),
            gate.i_listen.eq(delayed(m, "listening", gathering | integrating)),
            gate.i_stated.eq(stated),
            gate.i_valid.eq(self.i_valid),
            gate.i_index.eq(self.i_index),
            histogram.i_index.eq(delayed(m, "bin", Mux(sampling, gate.o_index, address.o_value), reset_less=True)),
            histogram.i_count.eq(delayed(m, "count", sampling & gate.o_count)),
            histogram.i_clear.eq(wiping),
            integrator.i_run.eq(integrating),
            integrator.i_bin.eq(histogram.o_bin),
            integrator.i_total.eq(gate.o_total),
            integrator.i_low.eq(Mux(stated, low, own_low)),
            integrator.i_span.eq(Mux(stated, span, own_span)),
        ]

        own = Signal(load_layout(self._plan))
        m.d.comb += [
            own.start.eq(gathering),
            own.write.eq(integrator.o_write & integrating),
            own.commit.eq(written & integrating),
            own.cancel.eq(stopped),
            own.entry.eq(integrator.o_entry),
        ]
        m.d.sync += self.o_load.eq(Mux(busy, own, self.i_load))
        return m
