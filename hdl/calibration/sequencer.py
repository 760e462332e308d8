"""The steps of an on-chip run."""

from inspect import get_annotations

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed, flags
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
    i_switching: Signal  # the new table takes over in the next clock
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
        m, (done, stop, paused) = Module(), flags("done", "stop", "paused")
        outcome = Signal.like(self.o_status)
        walked = Signal(3)
        clocks = Signal(self._pause_bits)
        gate_ended, verdict = delayed(m, "gate_ended", self.i_gate_ended), delayed(m, "verdict", self.i_verdict)
        gate_failed = delayed(m, "gate_failed", self.i_gate_ended & (self.i_verdict != RunStatus.DONE))
        objects = delayed(m, "objects", self.i_objection.any())
        written = delayed(m, "written", self.i_write & self.i_at_end)
        refused = delayed(m, "refused", self.o_ends_known & ~self.i_accepted)

        def go_on(following: str, *, when: Value, unless: Value | int = 0, status: Value | int = 0) -> None:
            """The decision takes a clock of its own, which keeps the state's logic two LUTs deep."""
            m.d.sync += [done.eq(when & ~done), stop.eq(unless), outcome.eq(status)]
            with m.If(stop | self.i_abort):
                m.next = "IDLE"
            with m.Elif(done):
                m.next = following

        m.d.sync += [done.eq(0), stop.eq(0), self.o_refit.eq(0), self.o_commit.eq(0)]
        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(self.i_start & ~self.i_abort):
                m.next = "CLEARING"
            with m.State("CLEARING"):
                # For three clocks after a restart, `i_at_end` may still speak of the run before.
                go_on("ARMING", when=walked[-1] & self.i_at_end)
            with m.State("ARMING"):
                m.d.sync += self.o_ends_known.eq(self.i_stated)
                go_on("GATHERING", when=paused, unless=objects, status=self.i_objection)
            with m.State("GATHERING"):
                go_on("PREPARING", when=gate_ended, unless=gate_failed, status=verdict)
            with m.State("PREPARING"):
                with m.If(self.o_refit):
                    m.d.sync += self.o_ends_known.eq(1)
                go_on("INTEGRATING", when=paused, unless=paused & self.i_gather, status=RunStatus.DONE)
            with m.State("INTEGRATING"):
                go_on("JUDGING", when=written)
            with m.State("JUDGING"):
                m.d.sync += self.o_refit.eq(done & ~self.o_ends_known)
                m.d.sync += self.o_commit.eq(paused & self.o_ends_known & ~refused)
                with m.If(self.o_ends_known):
                    go_on("SWITCHING", when=paused, unless=paused & refused, status=RunStatus.REFUSED)
                with m.Else():
                    go_on("PREPARING", when=paused)
            with m.State("SWITCHING"):
                m.d.sync += [stop.eq(self.i_switching), outcome.eq(RunStatus.DONE)]
                with m.If(stop):
                    m.next = "IDLE"

        def during(*states: str) -> Value:
            return Cat(fsm.ongoing(state) for state in states).any()

        # A run that gets this far has gathered all its samples.
        whole = delayed(m, "whole", during("PREPARING", "JUDGING", "SWITCHING"))
        with m.If(~self.o_busy):
            with m.If(self.i_start & ~self.i_abort):
                m.d.sync += [self.o_busy.eq(1), self.o_status.eq(RunStatus.RUNNING), self.o_readable.eq(0)]
        with m.Elif(self.i_abort & ~during("SWITCHING")):
            m.d.sync += [self.o_busy.eq(0), self.o_status.eq(RunStatus.ABORTED)]
        with m.Elif(stop):
            m.d.sync += [self.o_busy.eq(0), self.o_status.eq(outcome), self.o_readable.eq(whole)]
        m.d.comb += self.o_cancel.eq(stop | self.i_abort)
        m.d.sync += [
            walked.eq(Mux(during("CLEARING"), Cat(1, walked), 0)),
            clocks.eq(Mux(delayed(m, "pausing", during("ARMING", "PREPARING", "JUDGING")), clocks + 1, 0)),
            paused.eq(clocks.all()),
            self.o_clearing.eq(during("CLEARING")),
            self.o_gathering.eq(during("GATHERING")),
            self.o_listening.eq(during("GATHERING", "PREPARING", "INTEGRATING", "JUDGING")),
            self.o_preparing.eq(during("PREPARING")),
            self.o_integrating.eq(during("INTEGRATING")),
        ]
        return m
