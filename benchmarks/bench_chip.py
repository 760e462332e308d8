"""A chip on a test bench, to score calibrations against. It shares no code with the product's simulator or calibration.

Only the digital backend is the product's: the golden model turns comparator bits into indices and codes.
"""

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model import golden
from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.calibration.indices import index_plan
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.file import load_spec


class BenchChip:
    """Normal offsets on the spec's even ladder. The keywords give it flaws that the spec does not declare."""

    def __init__(
        self, spec: Spec, seed: int, *, sigma: float | None = None, noise: float = 0, stuck: float = 0
    ) -> None:
        array, self.rng, self.noise = spec.array, np.random.default_rng([seed, 7]), noise
        self.spec, self.plain = spec, _plain_plan(spec)
        self.low, self.high = self.plain.ladder.low, self.plain.ladder.high
        levels = (array.first or 0) + (array.spacing or 0) * np.arange(array.levels)
        self.thresholds = self.rng.normal(np.repeat(levels, array.redundancy), sigma or spec.offsets.sigma)
        dead = self.rng.random(array.comparators) < stuck
        self.thresholds[dead] = self.rng.choice([-np.inf, np.inf], dead.sum())

    def drift(self, rms: float) -> None:
        self.thresholds = self.rng.normal(self.thresholds, rms)

    def bits(self, volts: Floats) -> Bools:
        bits = volts[:, None] >= self.thresholds
        if self.noise:
            rows, columns = np.nonzero(np.abs(volts[:, None] - self.thresholds) < 5 * self.noise)
            bits[rows, columns] = self.rng.normal(volts[rows], self.noise) >= self.thresholds[columns]
        return bits

    def indices(self, volts: ArrayLike) -> Ints:
        """The absolute indices. Noise changes the number of ones; the index is that of a quiet word with so many."""
        volts, order = np.asarray(volts, float), np.argsort(self.thresholds)
        rising = self.thresholds[order]
        ones = np.searchsorted(rising, volts - 5 * self.noise, side="right")
        nearby, first = np.searchsorted(rising, volts + 5 * self.noise, side="right") - ones, ones.copy()
        for step in range(nearby.max()):
            rows = np.flatnonzero(nearby > step)
            ones[rows] += self.rng.normal(volts[rows], self.noise) >= rising[first[rows] + step]
        return golden.trace(self.plain, np.argsort(order) < np.arange(len(order) + 1)[:, None]).index[ones]

    def enob(self, plan: Plan | None = None, ends: tuple[float, float] | None = None, *, linear: bool = False) -> float:
        """Ramp ENOB on fresh inputs, with the range as full scale. `linear` removes gain and offset."""
        plan, (low, high) = plan or self.plain, ends or (self.low, self.high)
        volts = low + (high - low) * (np.arange(20_011) + 0.37) / 20_011
        if plan.spec.backend.calibration == "prune":
            codes = golden.convert(plan, self.bits(volts := volts[::5]))[0]
        else:
            codes = plan.absolute_table.table[self.indices(volts)]
        errors = plan.volts(codes) - volts
        if linear:
            errors -= np.polynomial.Polynomial.fit(volts, errors, 1)(volts)
        return float(np.log2((self.high - self.low) / np.sqrt(12 * np.mean(errors**2))))

    def ideal_enob(self) -> float:
        """Of a quiet chip whose thresholds are all known, with no rounding to codes."""
        widths = np.diff(np.clip(np.sort(self.thresholds), self.low, self.high), prepend=self.low, append=self.high)
        return float(np.log2(widths.sum() / np.sqrt(np.sum(widths**3) / widths.sum())))


_PLANS: dict[str, Plan] = {}


def _plain_plan(spec: Spec) -> Plan:
    if (key := spec.model_dump_json()) not in _PLANS:
        _PLANS[key] = index_plan(load_spec(spec, {"backend.calibration": None, "backend.keep": None}))
    return _PLANS[key]


def ramp(low: float, high: float, samples: int, periods: float = 1, rise: float = 1, phase: float = 0) -> Floats:
    """One sweep, a sawtooth or, with a `rise` of 0.5, a triangle."""
    return np.interp((periods * (np.arange(samples) + 0.5) / samples + phase) % 1, [0, rise, 1], [low, high, low])


def sine(low: float, high: float, samples: int, cycles: float, phase: float = 0, dbc: float = -np.inf) -> Floats:
    """A sine with a second and a third harmonic of `dbc` each."""
    angles = 2 * np.pi * cycles * np.arange(samples) / samples + phase
    harmonics = 10 ** (dbc / 20) * (np.sin(2 * angles + 1) + np.sin(3 * angles + 0.5))
    return (low + high) / 2 + (high - low) / 2 * (np.sin(angles) + harmonics)


def rc_curve(low: float, high: float, samples: int, time_constants: float) -> Floats:
    """A capacitor that charges from `low` to `high` in so many time constants."""
    return low + (high - low) * np.expm1(-time_constants * ramp(0, 1, samples)) / np.expm1(-time_constants)


def clean_record(spec: Spec, seed: int) -> tuple[BenchChip, Floats, dict[str, tuple[float, float] | bool]]:
    """A random chip, a random flawless input of any kind that the docs allow, and the keyword that states it."""
    rng = np.random.default_rng([seed, spec.array.comparators])
    chip = BenchChip(spec, seed, noise=rng.choice([0, 0, 0.03, 0.1]) * spec.offsets.sigma)
    ends = tuple(np.array([chip.low, chip.high]) + rng.uniform(0, 0.2, 2) * (chip.high - chip.low) * [-1, 1])
    samples = int(max(4096, 16 * spec.array.comparators) * rng.choice([1, 1.37, 2]))
    periods = rng.choice([rng.uniform(2.1, 12), rng.choice([101, 331, 1021])])
    shape, volts = [
        ("ramp", ramp(*ends, samples)),
        ("ramp", ramp(*ends, samples)[::-1]),
        ("ramp", ramp(*ends, samples, rise=0.5, phase=rng.choice([0, rng.random()]))),
        ("ramp", ramp(*ends, samples, periods, rng.choice([0.5, 0.8, 1]), rng.random())),
        ("sine", sine(*ends, samples, periods, rng.uniform(0, 7))),
    ][rng.integers(5)]
    return chip, volts, {shape: ends if rng.random() < 0.7 or spec.array.comparators < 24 else True}


def live_signal(name: str, low: float, high: float, samples: int, seed: int = 0) -> Floats:
    """One of the signals that a table is tracked on, filling about the range from `low` to `high`."""
    rng, times = np.random.default_rng([seed, 3]), np.arange(samples)
    makers = {
        "noise": lambda: rng.normal(0, 0.5, samples),
        "a sine": lambda: 0.98 * np.sin(0.0123456 * times + seed),
        "two tones": lambda: (np.sin(0.0123456 * times + seed) + np.sin(0.0171717 * times)) / 2,
        "DC": lambda: rng.normal(0.1, 0.003, samples),
        "four symbols": lambda: rng.normal(rng.choice(np.linspace(-0.75, 0.75, 4), samples), 0.01),
        "sixteen blurred symbols": lambda: rng.normal(rng.choice(np.linspace(-0.9, 0.9, 16), samples), 0.04),
        "a sine of 64 phases": lambda: np.sin(2 * np.pi * times * 7 / 64 + 0.1),
    }
    return (low + high) / 2 + (high - low) / 2 * makers[name]()
