"""The steps of an on-chip run."""

from inspect import get_annotations

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed
from stochadc.model.run_rules import RunStatus


class Sequencer(wiring.Component):
    """The calibrator's state machine. Three of its states last for a pause of `2**pause_bits` clocks."""

    i_start: Signal
    i_abort: Signal
    i_stated: Signal  # the settings give the ramp's ends
    i_gather: Signal
    i_objection: Signal  # the status that the settings alone end the run with, or zero
    i_at_end: Signal  # the address is that of the last entry
    i_write: Signal
    i_gate_ended: Signal
    i_verdict: Signal
    i_accepted: Signal
    i_switched: Signal
    o_status: Signal
    o_busy: Signal
    o_readable: Signal  # the histogram is whole
    o_ends_known: Signal
    o_refit: Signal
    o_commit: Signal
    o_cancel: Signal
    # These follow the state by a clock.
    o_clearing: Signal
    o_gathering: Signal
    o_listening: Signal
    o_preparing: Signal
    o_integrating: Signal

    def __init__(self, *, pause_bits: int) -> None:
        self._pause_bits = pause_bits
        widths = dict.fromkeys(("i_objection", "i_verdict", "o_status"), max(RunStatus).bit_length())
        ports = get_annotations(Sequencer)
        super().__init__({name: (In if name.startswith("i_") else Out)(widths.get(name, 1)) for name in ports})

    def elaborate(self, platform: object) -> Module:
        m, cleared, paused = Module(), Signal(), Signal()
        failed = delayed(m, "failed", self.i_gate_ended & (self.i_verdict != RunStatus.DONE))
        gathered = delayed(m, "gathered", self.i_gate_ended & (self.i_verdict == RunStatus.DONE))
        verdict, written = delayed(m, "verdict", self.i_verdict), delayed(m, "written", self.i_write & self.i_at_end)

        objects = delayed(m, "objects", self.i_objection.any())

        def end(status: Value | RunStatus, *, readable: bool = False) -> None:
            m.d.sync += [self.o_status.eq(status), self.o_busy.eq(0), self.o_readable.eq(readable)]
            m.d.comb += self.o_cancel.eq(1)
            m.next = "IDLE"

        def unless_aborted() -> None:
            with m.If(self.i_abort):
                end(RunStatus.ABORTED)

        m.d.sync += self.o_refit.eq(0)
        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(self.i_start & ~self.i_abort):
                m.d.sync += [self.o_status.eq(RunStatus.RUNNING), self.o_busy.eq(1), self.o_readable.eq(0)]
                m.next = "CLEARING"
            with m.State("CLEARING"):
                with m.If(cleared):
                    m.next = "ARMING"
                unless_aborted()
            with m.State("ARMING"):
                m.d.sync += self.o_ends_known.eq(self.i_stated)
                with m.If(objects):
                    end(self.i_objection)
                with m.Elif(paused):
                    m.next = "GATHERING"
                unless_aborted()
            with m.State("GATHERING"):
                with m.If(failed):
                    end(verdict)
                with m.Elif(gathered):
                    m.next = "PREPARING"
                unless_aborted()
            with m.State("PREPARING"):
                with m.If(paused & self.i_gather):
                    end(RunStatus.DONE, readable=True)
                with m.Elif(paused):
                    m.next = "INTEGRATING"
                unless_aborted()
            with m.State("INTEGRATING"):
                with m.If(written):
                    m.next = "JUDGING"
                unless_aborted()
            with m.State("JUDGING"):
                with m.If(paused & ~self.o_ends_known):
                    m.d.sync += [self.o_refit.eq(1), self.o_ends_known.eq(1)]
                    m.next = "PREPARING"
                with m.Elif(paused & self.i_accepted):
                    m.d.comb += self.o_commit.eq(1)
                    m.next = "SWITCHING"
                with m.Elif(paused):
                    end(RunStatus.REFUSED, readable=True)
                unless_aborted()
            with m.State("SWITCHING"), m.If(self.i_switched):
                end(RunStatus.DONE, readable=True)

        def during(*states: str) -> Value:
            return Cat(fsm.ongoing(state) for state in states).any()

        # For three clocks after a restart, `i_at_end` may still speak of the run before.
        walked, clocks = Signal(3), Signal(self._pause_bits)
        m.d.sync += [
            walked.eq(Mux(during("CLEARING"), Cat(1, walked), 0)),
            cleared.eq(during("CLEARING") & walked[-1] & self.i_at_end),
            clocks.eq(Mux(delayed(m, "pausing", during("ARMING", "PREPARING", "JUDGING")), clocks + 1, 0)),
            paused.eq(clocks.all()),
            self.o_clearing.eq(during("CLEARING")),
            self.o_gathering.eq(during("GATHERING")),
            self.o_listening.eq(during("GATHERING", "PREPARING", "INTEGRATING", "JUDGING")),
            self.o_preparing.eq(during("PREPARING")),
            self.o_integrating.eq(during("INTEGRATING")),
        ]
        return m
