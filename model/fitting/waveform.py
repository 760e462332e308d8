"""What was applied to a converter, worked out from its output alone: a sine, or a ramp that may repeat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from stochadc.model.arrays import Bools, Floats, Ints, chunks
from stochadc.model.errors import InputError

from .record import Record
from .spectrum import MIN_CYCLES, MIN_SAMPLES, fit_sine

WaveformKind = Literal["ramp", "sine"]
Ends = tuple[float, float]
Excitation = tuple[WaveformKind, float, float]

NOT_ONE_PERIOD = "the ramp is not steady; record exactly one sweep or one triangle, or else two periods or more"

OVERVIEW_SAMPLES = 1 << 19
_GRID = 1 << 16
# One shape is preferred to the other only when it leaves this much less error.
_CLEARLY = 1.5


def declared_sweep(ramp: Ends | None, sine: Ends | None) -> Excitation | None:
    """The checked shape and end points of `ramp` or `sine`."""
    if ramp is not None and sine is not None:
        raise InputError("give `ramp` or `sine`, not both")
    ends = ramp if sine is None else sine
    if ends is None:
        return None
    shape: WaveformKind = "ramp" if sine is None else "sine"
    if not -1e9 <= ends[0] < ends[1] <= 1e9:
        raise InputError(f"`{shape}` {ends[0]:g} {ends[1]:g}: give the lowest and then the highest input, in volts")
    return shape, float(ends[0]), float(ends[1])


def quantile(shape: WaveformKind, share: ArrayLike) -> Floats:
    """The level, from 0 to 1, that the input stays below for this share of the time."""
    shares = np.asarray(share, dtype=float)
    return shares if shape == "ramp" else (1 - np.cos(np.pi * shares)) / 2


@dataclass(frozen=True)
class Overview:
    """As much of a record as fits in memory: its start if that shows many periods, or else every `step`-th sample."""

    values: Floats
    step: int
    total: int

    @classmethod
    def of(cls, record: Record) -> "Overview":
        values, step = record.read(0, OVERVIEW_SAMPLES), -(-len(record) // OVERVIEW_SAMPLES)
        if step > 1 and len(_crossings(median_filter(values, 3), record.low, record.high)[0]) < 32:
            return cls(record.read(0, len(record), step), step, len(record))
        return cls(values, 1, len(record))

    @property
    def times(self) -> Ints:
        return self.step * np.arange(len(self.values))

    @property
    def span(self) -> int:
        return min(self.total, self.step * len(self.values))

    @property
    def unclipped(self) -> Bools:
        inside = (self.values > self.values.min()) & (self.values < self.values.max())
        return inside if inside.sum() >= MIN_SAMPLES and np.ptp(self.values[inside]) else np.ones_like(inside)

    def through(self, table: Floats, origin: int = 0) -> "Overview":
        """Whole values looked up in a table that starts at `origin`."""
        return replace(self, values=table[(self.values - origin).astype(int)])


@dataclass(frozen=True)
class Stimulus:
    """A waveform whose lowest point lies at phase 0, and its highest at phase `rise`, both in periods."""

    shape: WaveformKind
    frequency: float  # periods a sample
    phase: float  # at the first sample
    rise: float = 0.5
    repeats: bool = True  # False if the record itself had to be taken as the period
    certain: bool = True  # False if the other shape fits nearly as well

    def _phases(self, times: Ints) -> Floats:
        return (self.phase + self.frequency * times) % 1

    def residual(self, overview: Overview, keep: Bools) -> Floats:
        """What the kept samples differ from the waveform by, once its gain, offset and timing are fitted to them."""
        times, values = overview.times[keep], overview.values[keep]
        phases, drift = self._phases(times), times / overview.span - 0.5
        if self.shape == "sine":
            sines = np.sin(2 * np.pi * phases)
            return _unexplained(values, [np.cos(2 * np.pi * phases), sines, sines * drift])
        # Each slope has its own line, and the corners are left out, so that their exact times do not matter.
        margin = min(0.005 + self.frequency, 0.05) * self.repeats
        residual = np.full(len(values), np.nan)
        for start, stop in ((0, self.rise), (self.rise, 1)):
            rows = (phases >= start + margin) & (phases < stop - margin)
            residual[rows] = _unexplained(values[rows], [phases[rows], drift[rows] * self.repeats])
        return residual[~np.isnan(residual)]

    def misfit(self, overview: Overview, keep: Bools) -> float:
        residual = self.residual(overview, keep)
        return float(np.sqrt(np.mean(residual**2))) if len(residual) else np.inf

    def coverage_error(self, samples: int, overview: Overview) -> Floats:
        """How far code density misplaces levels all over the swing, as a share of it, given these first samples."""
        if samples > overview.span:
            # The frequency is not known well enough to follow the phase further.
            samples = self.whole_periods(replace(overview, total=overview.span))
        counts = np.zeros(_GRID, np.int64)
        for rows in chunks(samples, 1):
            ranks = np.interp(self._phases(np.arange(rows.start, rows.stop)), [0, self.rise, 1], [0, 1, 0])
            counts += np.bincount(np.minimum(ranks * _GRID, _GRID - 1).astype(int), minlength=_GRID)
        return quantile(self.shape, counts.cumsum() / samples) - quantile(self.shape, np.arange(1, _GRID + 1) / _GRID)

    def whole_periods(self, overview: Overview) -> int:
        """How many samples to use: the whole number of periods that covers the swing most evenly."""
        total = overview.total
        periods = int(self.frequency * (total + 1) + 1e-4)
        if not self.repeats or periods < 1:
            return total
        counts = np.arange(max((periods + 1) // 2, periods - OVERVIEW_SAMPLES), periods + 1)
        lengths = np.minimum(np.rint(counts / self.frequency), total).astype(int)
        if total > overview.span:
            return int(lengths[-1])
        # With few samples a period, the last whole period may end far from a sample, and an earlier one on it.
        options = sorted({total, lengths[-1], lengths[np.abs(lengths * self.frequency - counts).argmin()]})
        errors = [np.sqrt(np.mean(self.coverage_error(length, overview) ** 2)) for length in options]
        return int(max(length for length, error in zip(options, errors, strict=True) if error <= 1.1 * min(errors)))

    def uneven_coverage(self, samples: int, needed: int) -> str:
        """Why so many samples leave too large a `coverage_error`, and the cure."""
        ratios = (Fraction(self.frequency).limit_denominator(1 << bits) for bits in range(1, 64))
        ratio = next(ratio for ratio in ratios if abs(ratio - self.frequency) * samples * ratio.denominator < 2)
        length = 1 << (2 * needed - 1).bit_length()
        cure = f"record {length} samples" + " that hold an odd, whole number of periods" * self.repeats
        if samples >= max(needed, 2 * ratio.denominator):
            locked = f"it is at or near {ratio} of the sample rate, and so has about {ratio.denominator}"
            return f"the {self.shape} has too few distinct phases: {locked}; {cure}"
        return f"the record is too short: its {samples} usable samples cover the input too thinly; {cure}"

    def wanders(self, corrected: Overview, keep: Bools) -> bool:
        """Whether a record taken as one period is not one: after correction, smooth error is left beside the noise."""
        residual = np.empty(0) if self.repeats else self.residual(corrected, keep)
        size = len(residual) // 32
        steps = np.diff(np.unique(corrected.values[keep]))
        if size < 2 or not len(steps):
            return False
        allowed = np.sqrt(np.sum(steps**3) / steps.sum())  # the converter's own resolution
        drift = np.sqrt(np.mean(residual[: 32 * size].reshape(32, size).mean(axis=1) ** 2))
        return bool(drift > allowed + 2 * np.diff(residual).std() / np.sqrt(size))


def find_stimulus(overview: Overview, declared: WaveformKind | None = None, converter_error: float = 0.0) -> Stimulus:
    """The sine or ramp that explains the record.

    A declared shape is refused only if the other fits clearly better, and the converter's own rms error is no excuse.
    """
    found = _candidates(overview, declared)
    if not found:
        raise InputError("the record is neither a sine of at least one cycle nor a steady ramp or triangle")
    # Among exact fits, and for the few samples of a short period, the sine comes first.
    floor = 1e-9 * overview.values.std()
    misfits = {shape: misfit + floor for shape, (misfit, _) in found.items()}
    if "ramp" in found and not declared:
        misfits["ramp"] *= _CLEARLY**2 if found["ramp"][1].frequency > 1 / 32 else 1
    best = found[min(misfits, key=misfits.__getitem__)][1]
    if not declared:
        return replace(best, certain=bool(len(misfits) == 1 or max(misfits.values()) > _CLEARLY * misfits[best.shape]))
    if misfits.get(declared, np.inf) <= _CLEARLY * max(misfits[best.shape], converter_error):
        return found[declared][1]
    if declared == "ramp" and best.frequency * overview.total < MIN_CYCLES:
        raise InputError(NOT_ONE_PERIOD)
    partial = " or part of a cycle" * (not best.repeats)
    raise InputError(f"the record looks like a {best.shape}{partial}, not a {declared}; if so, use `{best.shape}`")


def _candidates(overview: Overview, declared: WaveformKind | None) -> dict[WaveformKind, tuple[float, Stimulus]]:
    """The best stimulus of each shape that the record could be, with its misfit."""
    values, keep = overview.values, overview.unclipped
    if overview.total < MIN_SAMPLES:
        raise InputError(f"the record is too short, with {overview.total} samples; it takes at least {MIN_SAMPLES}")
    if not np.ptp(values):
        raise InputError("every sample is the same; apply a sine or a ramp")
    found: dict[WaveformKind, tuple[float, Stimulus]] = {}
    fit = fit_sine(values)
    # Noise alone lets some sine explain about 2 ln(N) / N of the power.
    if fit.cycles > 0.9 and fit.power > min(0.4, max(0.02, 50 / len(values))) * values.var():
        sine = Stimulus("sine", fit.frequency / overview.step, fit.phase + 0.5)
        found["sine"] = sine.misfit(overview, keep), sine
    ramps = [(ramp.misfit(overview, keep), ramp) for ramp in _ramps(overview)]
    ramps = [pair for pair in ramps if pair[0] < (1 if declared == "ramp" else 0.5) * values[keep].std()]
    if ramps:
        found["ramp"] = min(ramps, key=lambda pair: pair[0])
    return found


def _unexplained(values: Floats, shapes: list[Floats]) -> Floats:
    basis = np.array([np.ones(len(values)), *shapes])
    return values - np.linalg.lstsq(basis @ basis.T, basis @ values, rcond=1e-12)[0] @ basis


def _crossings(values: Floats, low: float, high: float) -> tuple[Floats, Bools, Ints]:
    """When the values pass their middle, whether upwards, and how many samples each passage takes.

    A passage runs from below 25% to above 75%, so noise does not repeat it; counting samples averages the noise.
    """
    middle = (low + high) / 2
    outside = np.flatnonzero(np.abs(values - middle) > (high - low) / 4)
    above = values[outside] > middle
    turns = np.flatnonzero(above[1:] != above[:-1])
    start, stop, upwards = outside[turns], outside[turns + 1], above[turns + 1]
    highs: Ints = np.cumsum(values > middle)
    between = highs[stop - 1] - highs[start]
    return np.where(upwards, stop - 0.5 - between, start + 0.5 + between), upwards, stop - start - 1


def _ramps(overview: Overview) -> Iterator[Stimulus]:
    """The ramps that the record's crossings suggest, with and without its glitches."""
    for values in (overview.values, median_filter(overview.values, 5, mode="nearest")):
        low, high = np.quantile(values, [0.01, 0.99])
        times, upwards, durations = _crossings(values, low, high)
        period = float(len(values))
        if repeats := len(times) > 2:
            order = np.arange(len(times))
            basis = np.array([np.ones(len(times)), order % 2, order // 2]).T
            weights = np.linalg.lstsq(basis, times, rcond=None)[0]
            period = weights[2]
            if period < 8 or np.abs(times - basis @ weights).max() > 1 + period / 20:
                continue
            times = basis @ weights
        else:
            # Taken as one period, the record joins its own start.
            times, upwards, durations = _crossings(np.tile(values, 2), low, high)
        if len(times) < 2 or not durations.any():
            continue
        up, down = (times[0], times[1]) if upwards[0] else (times[1], times[0] + period)
        rise = durations[upwards].mean() / (durations[upwards].mean() + durations[~upwards].mean())
        peak = up + rise * (down - up)
        yield Stimulus("ramp", 1 / (period * overview.step), rise - peak / period, float(rise), repeats)
