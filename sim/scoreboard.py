"""Comparing a core's outputs with the golden model, on every clock."""

from dataclasses import dataclass

import numpy as np
from amaranth.hdl import Fragment

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.arrays import Bools
from stochadc.model.errors import CheckError
from stochadc.model.words import to_integers, word_bytes

from .clocks import UNKNOWN, Inputs, Outputs
from .coverage import Coverage

_PORTS = ("o_valid", "o_code", "o_clipped")


@dataclass(frozen=True, kw_only=True)
class Mismatch:
    """Clocks and samples count from 0. Every sample offered with `i_valid` has a number, even if a reset drops it."""

    clock: int
    sample: int | None  # None when no sample was due
    lane: int
    port: str
    expected: int
    actual: int | None  # None for X or Z
    word: int  # the lane's comparator bits, `latency` clocks earlier

    def __str__(self) -> str:
        where = "no sample due" if self.sample is None else f"sample {self.sample}"
        actual = "X" if self.actual is None else self.actual
        return f"{where} (clock {self.clock}, lane {self.lane}): {self.port} is {actual}, expected {self.expected}"


class Scoreboard:
    """A sample must come out exactly `latency` clocks after it went in, unless a reset came between.

    On all other clocks every output must be zero. Only the clocks up to the first reset are free.
    """

    def __init__(self, core: Core) -> None:
        # Amaranth warns of a component that is never elaborated, and a bench of Verilog only reads from this one.
        Fragment.get(core, platform=None)
        self.plan, self.latency = core.plan, core.latency
        self.coverage = Coverage(self.plan)
        self.clocks = 0
        self.samples = 0  # compared
        self.mismatches = 0  # lanes of clocks on which an output was wrong
        self.first_mismatch: Mismatch | None = None
        nothing = np.zeros((self.latency * self.plan.lanes, word_bytes(self.plan.comparators)), np.uint8)
        self._in_flight = Inputs.of(nothing, self.plan.lanes, valid=False)
        self._offered = 0  # samples that went in before those in flight
        self._first_reset: int | None = None

    def skip(self, inputs: Inputs) -> None:
        """Count clocks that are not simulated, at the start of a run, so that later ones keep their numbers."""
        self.clocks += len(inputs)
        self._offered += int(inputs.valid.sum()) * self.plan.lanes

    def expect(self, inputs: Inputs) -> Outputs:
        """In place of `check`: what the core must give during the next block of clocks."""
        return self._advance(inputs)[1]

    def _advance(self, inputs: Inputs) -> tuple[Inputs, Outputs]:
        """What went in `latency` clocks before these inputs, and what must come of it."""
        lanes, clocks = self.plan.lanes, len(inputs)
        if self._first_reset is None and inputs.reset.any():
            self._first_reset = self.clocks + int(inputs.reset.argmax())
        history = Inputs.join([self._in_flight, inputs])
        due, self._in_flight = history[:clocks], history[clocks:]
        resets = np.concatenate([[0], history.reset.cumsum()])
        checked = self._checked(self.clocks, clocks)
        live = due.valid & (resets[self.latency : -1] == resets[:clocks]) & checked
        trace = golden.trace(self.plan, (due.words if live.all() else due.words[live]).reshape(-1, due.words.shape[2]))
        code, clipped = np.zeros((2, clocks, lanes), np.int32)
        code[live], clipped[live] = trace.code.reshape(-1, lanes), trace.clipped.reshape(-1, lanes)

        self.coverage.add(trace)
        self.coverage.idle_clocks += int((checked & ~live).sum())
        before = history[self.latency - 1 : -1]
        self.coverage.resets += int((inputs.reset & ~before.reset & before.valid).sum())
        self._offered += int(due.valid.sum()) * lanes
        self.samples += len(trace.code)
        self.clocks += clocks
        return due, Outputs(live.astype(np.int8), code, clipped)

    def check(self, inputs: Inputs, outputs: Outputs) -> None:
        """Compare the next block of clocks."""
        if len(outputs.valid) != len(inputs):
            raise CheckError(f"{len(inputs)} clocks went in and {len(outputs.valid)} came out")
        start, offered = self.clocks, self._offered
        due, expected = self._advance(inputs)
        wrong = (outputs.valid != expected.valid)[:, None] | (outputs.code != expected.code)
        wrong = (wrong | (outputs.clipped != expected.clipped)) & self._checked(start, len(inputs))[:, None]
        self.mismatches += int(np.count_nonzero(wrong))
        if self.mismatches and not self.first_mismatch:
            row, lane = map(int, np.argwhere(wrong)[0])
            values = ((side.valid[row], side.code[row, lane], side.clipped[row, lane]) for side in (expected, outputs))
            port, good, bad = next(entry for entry in zip(_PORTS, *values, strict=True) if entry[1] != entry[2])
            sample = offered + int(due.valid[:row].sum()) * self.plan.lanes + lane
            self.first_mismatch = Mismatch(
                clock=start + row,
                sample=sample if expected.valid[row] else None,
                lane=lane,
                port=port,
                expected=int(good),
                actual=None if bad == UNKNOWN else int(bad),
                word=to_integers(due.words[row])[lane],
            )

    def finish(self) -> None:
        """Raise `CheckError` unless samples were compared, all matched, and none is still on its way."""
        if self.first_mismatch:
            raise CheckError(f"{self.mismatches} mismatches; the first: {self.first_mismatch}")
        if not self.samples:
            raise CheckError("no sample was compared: reset the core, then offer samples with i_valid high")
        if self._in_flight.valid.any():
            raise CheckError(f"samples are still in the core: end with {self.latency} idle clocks")

    def _checked(self, start: int, clocks: int) -> Bools:
        return np.arange(start, start + clocks) > (np.inf if self._first_reset is None else self._first_reset)
