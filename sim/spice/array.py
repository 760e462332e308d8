"""`spice array`: a whole front end at transistor level, and the bits that it gives for a ramp or a sine."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np

from stochadc.model import signals
from stochadc.model.arrays import Floats, chunks
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import CheckError, InputError
from stochadc.model.output_files import PathName, write_words
from stochadc.model.plan import Plan
from stochadc.model.words import Words, pack, reorient

from .comparator import Comparator, unresolved
from .ngspice import seeds, simulate

MAX_DECISIONS = 4_000_000
# A long record is cut into decks that run side by side. Each first repeats the samples before it, for their kickback.
_SAMPLES_A_DECK = 64
_WARM_UP = 2


@dataclass(frozen=True, repr=False)
class ArrayRun:
    """One simulated chip's answer to one input."""

    comparator: Comparator
    plan: Plan
    signal: str  # "ramp" or "sine"
    ends: tuple[float, float]
    volts: Floats  # of the source, for each sample
    words: Words  # wired as the spec says
    unresolved: int  # decisions that had not reached a logic level; each bit is the way that it leaned

    def __repr__(self) -> str:
        return f"<ArrayRun: {len(self.volts)} samples of a {self.signal} on {self.plan.comparators} comparators>"

    def figures(self) -> dict[str, Any]:
        counts = {"samples": len(self.volts), "comparators": self.plan.comparators, "unresolved": self.unresolved}
        return {"signal": self.signal, "ends": self.ends, **counts}

    def summary(self) -> str:
        return (
            f"{len(self.volts)} simulated samples of {self.plan.comparators} comparators, {self.unresolved} decisions "
            f"unresolved\nto analyze or calibrate, give `{self.signal}` {self.ends[0]:.9g} {self.ends[1]:.9g}"
        )

    def save(self, path: PathName) -> None:
        """Write the bits as a capture."""
        write_words(self.words, self.plan.comparators, path, self.comparator.netlist, self.plan)


def spice_array(
    comparator: Comparator | PathName,
    source: PlanLike,
    *,
    signal: str = "ramp",
    ends: tuple[float, float] | None = None,
    samples: int = 256,
    temperature: float = 27.0,
    ladder_ohms: float = 1000.0,
    tap_farads: float = 1e-12,
    source_ohms: float = 50.0,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> ArrayRun:
    """Simulate the chip of this `seed`: the spec's levels as a resistor ladder, with its comparators on each tap.

    The `signal` runs between `ends`, by default the spec's range. It is held during each decision, as by an ideal
    track-and-hold, and reaches the comparators through `source_ohms`.
    """
    if not isinstance(comparator, Comparator):
        comparator = Comparator.read(comparator)
    plan, signal = compile_plan(source), signal.lower()
    low, high = ends or (plan.ladder.low, plan.ladder.high)
    for name, value, lowest, highest in (
        ("samples", samples, 4, MAX_DECISIONS // plan.comparators),
        ("temperature", temperature, -273, 1000),
        ("ladder_ohms", ladder_ohms, 1e-3, 1e9),
        ("tap_farads", tap_farads, 0, 1),
        ("source_ohms", source_ohms, 1e-3, 1e9),
    ):
        if not lowest <= value <= highest:
            raise InputError(f"`{name}` = {value:g}: must be from {lowest:g} to {highest:g}")
    if not -1000 <= low < high <= 1000:
        raise InputError(f"`ends` = {low:g} {high:g}: give the lowest and then the highest input, in volts")
    volts = _input(signal, low, high, samples)
    taps, tap_of = np.unique(plan.ladder.levels, return_inverse=True)
    circuit = {
        "taps": taps.tolist(),
        "tap_of": tap_of.repeat(plan.redundancy).tolist(),
        "ohms_per_volt": ladder_ohms / float(np.ptp(taps) or 1),
        "tap_farads": tap_farads,
        "source_ohms": source_ohms,
        "temperature": temperature,
        "seed": seeds(seed, 1)[0],
    }
    padded = np.pad(volts, (_WARM_UP, 0), "edge")
    parts = [padded[rows.start : rows.stop + _WARM_UP] for rows in chunks(samples, 1, _SAMPLES_A_DECK)]
    decks = [circuit | {"cycles": len(part), "corners": _held(comparator, part)} for part in parts]
    with closing(simulate(comparator, "array.cir", decks, workers=workers, progress=progress)) as outcomes:
        swings = np.concatenate(
            [_swings(comparator, plan, len(part), *outcome) for outcome, part in zip(outcomes, parts, strict=True)]
        )
    _check_alive(swings, volts)
    array = plan.spec.array
    words = reorient(pack(swings > 0), plan.comparators, inverted=array.inverted, reversed=array.reversed)
    return ArrayRun(comparator, plan, signal, (low, high), volts, words, int(unresolved(swings).sum()))


def _input(signal: str, low: float, high: float, samples: int) -> Floats:
    if signal == "ramp":
        return signals.ramp(low, high, samples)
    if signal != "sine":
        raise InputError(f"`signal` = {signal!r}: must be ramp or sine")
    # With no factor in common, every sample has a phase of its own.
    cycles = next(cycles for cycles in range(max(3, samples // 16), 2 * samples) if gcd(cycles, samples) == 1)
    return signals.sine(low, high, samples, cycles)


def _held(comparator: Comparator, volts: Floats) -> list[tuple[float, float]]:
    """The corners of a source that steps to each value as the reset begins."""
    starts = comparator.period * np.arange(len(volts))
    times = np.column_stack([starts + comparator.edge, starts + comparator.period])
    return list(zip(times.ravel().tolist(), volts.repeat(2).tolist(), strict=True))


def _swings(comparator: Comparator, plan: Plan, cycles: int, text: str, complaint: str) -> Floats:
    """`[samples, comparators]`, from each comparator's whole waveform in turn."""
    values = np.array(text.split(), float)
    reading = comparator.period * np.arange(_WARM_UP, cycles) + comparator.decided
    if not len(values) or len(values) % (2 * plan.comparators):
        raise InputError(f"{comparator.netlist}: ngspice cannot simulate it: {complaint}")
    waveforms = values.reshape(plan.comparators, -1, 2)
    if waveforms[0, -1, 0] < reading[-1]:
        raise CheckError(f"ngspice stopped before the end of the record: {complaint}")
    return np.column_stack([np.interp(reading, *waveform.T) for waveform in waveforms])


def _check_alive(swings: Floats, volts: Floats) -> None:
    if unresolved(swings).mean() > 0.5:
        raise CheckError(
            "most outputs did not settle; lower `mhz`, or check `vdd` and whether the clock is clk or clkb"
        )
    if np.cov((swings > 0).sum(axis=1), volts)[0, 1] <= 0:
        raise CheckError("the outputs do not rise with the input; check `pins`, and that the input crosses the levels")
