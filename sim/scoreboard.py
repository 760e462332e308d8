"""Comparing a core's outputs with the golden model, on every clock."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from amaranth.hdl import Fragment

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.arrays import Bools
from stochadc.model.errors import CheckError
from stochadc.model.words import to_integers

from .calibration.mask_model import MaskModel
from .calibration.table_model import TableModel
from .clocks import DATA_PORTS, PIECE_BITS, UNKNOWN, Inputs, Outputs, idle
from .coverage import Coverage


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
        if self.port not in DATA_PORTS:
            return f"clock {self.clock}: {self.port} is {actual}, expected {self.expected}"
        return f"{where} (clock {self.clock}, lane {self.lane}): {self.port} is {actual}, expected {self.expected}"


class Scoreboard:
    """A sample must come out exactly `latency` clocks after it went in, unless a reset came between.

    On all other clocks every output must be zero. Only the clocks up to the first reset are free. A calibrated
    core's other outputs are compared too, if they were recorded.
    """

    def __init__(self, core: Core) -> None:
        # Amaranth warns of a component that is never elaborated, and a bench of Verilog only reads from this one.
        Fragment.get(core, platform=None)
        self.plan, self.latency = core.plan, core.latency
        others = [name for name in core.signature.members if name not in DATA_PORTS]
        self.coverage = Coverage(self.plan, others)
        model = TableModel if self.plan.spec.backend.has_loadable_table else MaskModel
        self._model = model(core, self.coverage) if others else None
        self._plans = [(0, self.plan)]  # those in force in the last block, each from some clock of it on
        self.mismatch_plan = self.plan  # with the table or mask that was in force at the first mismatch
        self.clocks = 0
        self.samples = 0  # compared
        self.mismatches = 0  # lanes of clocks on which an output was wrong
        self.first_mismatch: Mismatch | None = None
        self._in_flight = idle(self.plan, self.latency)
        self._offered = 0  # samples that went in before those in flight
        self._first_reset: int | None = None

    def skip(self, inputs: Inputs) -> None:
        """Count clocks that are not simulated, at the start of a run, so that later ones keep their numbers."""
        self.clocks += len(inputs)
        self._offered += int(inputs.valid.sum()) * self.plan.lanes

    def expect(self, inputs: Inputs) -> Outputs:
        """In place of `check`: what the core must give during the next block of clocks."""
        return self._advance(inputs, None)[1]

    def _advance(self, inputs: Inputs, outputs: Outputs | None) -> tuple[Inputs, Outputs]:
        """What went in `latency` clocks before these inputs, and what must come of it."""
        lanes, clocks = self.plan.lanes, len(inputs)
        if self._first_reset is None and inputs.reset.any():
            self._first_reset = self.clocks + int(inputs.reset.argmax())
        history = Inputs.join([self._in_flight, replace(inputs, ports={})])
        due, self._in_flight = history[:clocks], history[clocks:]
        resets = np.concatenate([[0], history.reset.cumsum()])
        checked = self._checked(self.clocks, clocks)
        live = due.valid & (resets[self.latency : -1] == resets[:clocks]) & checked
        ports, plans = self._model.follow(inputs, outputs) if self._model else ({}, [(0, self.plan)])
        code, clipped = np.zeros((2, clocks, lanes), np.int32)
        for (start, plan), (stop, _) in pairwise([*plans, (clocks, self.plan)]):
            words, rows = due.words[start:stop], start + np.flatnonzero(live[start:stop])
            if len(rows):
                trace = golden.trace(
                    plan, (words if len(rows) == len(words) else due.words[rows]).reshape(-1, words.shape[2])
                )
                code[rows], clipped[rows] = trace.code.reshape(-1, lanes), trace.clipped.reshape(-1, lanes)
                self.coverage.add(trace, loaded=plan is not self.plan)
        self._plans = plans

        active = {
            **(inputs.ports if self._model else {}),
            **{name: ports[name] for name in ports if not outputs or name in outputs.ports},
        }
        self.coverage.idle_ports = [name for name in self.coverage.idle_ports if not np.any(active.get(name, 0))]
        self.coverage.idle_clocks += int((checked & ~live).sum())
        before = history[self.latency - 1 : -1]
        self.coverage.resets += int((inputs.reset & ~before.reset & before.valid).sum())
        self._offered += int(due.valid.sum()) * lanes
        self.samples += int(live.sum()) * lanes
        self.clocks += clocks
        return due, Outputs(live.astype(np.int8), code, clipped, ports=ports)

    def check(self, inputs: Inputs, outputs: Outputs) -> None:
        """Compare the next block of clocks."""
        if len(outputs.valid) != len(inputs):
            raise CheckError(f"{len(inputs)} clocks went in and {len(outputs.valid)} came out")
        start, offered = self.clocks, self._offered
        due, expected = self._advance(inputs, outputs)
        sides = {"o_valid": (expected.valid[:, None], outputs.valid[:, None])}
        sides |= {"o_code": (expected.code, outputs.code), "o_clipped": (expected.clipped, outputs.clipped)}
        sides |= {name: (good, outputs.ports[name]) for name, good in expected.ports.items() if name in outputs.ports}
        differing = {name: good != bad for name, (good, bad) in sides.items()}
        wrong = differing["o_valid"] | differing["o_code"] | differing["o_clipped"]
        for name in list(sides)[3:]:
            wrong[:, 0] |= differing[name].any(axis=1)
        wrong &= self._checked(start, len(inputs))[:, None]
        self.mismatches += int(np.count_nonzero(wrong))
        if self.mismatches and not self.first_mismatch:
            row, lane = map(int, np.argwhere(wrong)[0])
            # A wrong calibration output comes first, since it may be why the code is wrong.
            places = [(name, int(differing[name][row].argmax())) for name in (*list(sides)[3:], "o_valid")]
            port, place = next(
                at for at in (*places, ("o_code", lane), ("o_clipped", lane)) if differing[at[0]][row, at[1]]
            )
            good, bad = (side[row, place] for side in sides[port])
            if port not in DATA_PORTS and differing[port].shape[1] > 1:
                port += f"[{place * PIECE_BITS} +: {PIECE_BITS}]"
            self.mismatch_plan = next(plan for first, plan in reversed(self._plans) if first <= row)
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
