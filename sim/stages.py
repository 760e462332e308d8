"""Finding the first stage of the datapath at which the RTL departs from the golden model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stochadc.hdl.core import Core
from stochadc.hdl.lane import Probe
from stochadc.model import golden
from stochadc.model.plan import Plan
from stochadc.model.words import from_integers

from .clocks import UNKNOWN, number
from .scoreboard import Mismatch

LaneProbe = tuple[int, Probe]


@dataclass(frozen=True)
class Departure:
    stage: str  # a field of `golden.Trace`, with the level or bank if it has several numbers
    expected: int
    actual: int | None  # None for X or Z

    def __str__(self) -> str:
        return f"{self.stage} is {'X' if self.actual is None else self.actual}, expected {self.expected}"


def all_probes(core: Core) -> list[LaneProbe]:
    return [(index, probe) for index, lane in enumerate(core.lanes) for probe in lane.probes]


def first_departure(
    plan: Plan, mismatch: Mismatch, probes: Sequence[LaneProbe], recorded: Sequence[str]
) -> Departure | None:
    """`recorded` holds the probes' bits on each clock since the wrong sample went in. None if all stages agree."""
    trace = golden.trace(plan, from_integers([mismatch.word], plan.comparators))
    high = 0
    for lane, probe in probes:
        low, high = high, high + len(probe.signal)
        if lane != mismatch.lane:
            continue
        row = recorded[probe.latency]
        word = number(row[len(row) - high : len(row) - low])
        expected = np.ravel(getattr(trace, probe.stage))
        actual = np.array(probe.layout.numbers(word))
        if probe.bank_order:
            actual = np.roll(actual, -int(trace.first[0]))
        if word == UNKNOWN:
            return Departure(probe.stage, int(expected[0]), None)
        for place in np.flatnonzero(actual != expected)[:1]:
            name = f"{probe.stage}[{place}]" if len(expected) > 1 else probe.stage
            return Departure(name, int(expected[place]), int(actual[place]))
    return None
