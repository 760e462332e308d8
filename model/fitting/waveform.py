"""The input that was applied to a converter: a sine, or a ramp that may repeat."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Bools, Floats, Ints, chunks
from stochadc.model.errors import InputError

from .overview import Overview

WaveformKind = Literal["ramp", "sine"]
Ends = tuple[float, float]
# The value of `ramp` or `sine`: the input's lowest and highest value, or True if only its shape is known.
EndsOption = Ends | bool | None

NOT_ONE_PERIOD = "the ramp is not steady; record exactly one sweep or one triangle, or else two periods or more"

_GRID = 1 << 16  # levels at which the coverage is judged
_MOST_LENGTHS = 1 << 19  # to try for whole periods
_DRIFT_BLOCKS = 32


@dataclass(frozen=True)
class StatedInput:
    """What the user says was applied."""

    shape: WaveformKind
    ends: Ends | None


def stated_input(ramp: EndsOption, sine: EndsOption) -> StatedInput | None:
    """The checked options `ramp` and `sine`, of which at most one may be given."""
    options: dict[WaveformKind, EndsOption] = {"ramp": ramp, "sine": sine}
    given = [
        StatedInput(shape, None if isinstance(option, bool) else checked_ends(shape, option))
        for shape, option in options.items()
        if option is not None and option is not False
    ]
    if len(given) > 1:
        raise InputError("give `ramp` or `sine`, not both")
    return given[0] if given else None


def checked_ends(keyword: str, ends: Ends) -> Ends:
    if np.shape(ends) != (2,) or not -1e9 <= ends[0] < ends[1] <= 1e9:
        shown = " ".join(map(str, np.ravel(ends)))
        raise InputError(f"`{keyword}` {shown}: give the lowest and then the highest input, in the spec's unit")
    return float(ends[0]), float(ends[1])


def quantile(shape: WaveformKind, share: ArrayLike) -> Floats:
    """The level, from 0 to 1, that the input stays below for this share of the time."""
    shares = np.asarray(share, dtype=float)
    return shares if shape == "ramp" else (1 - np.cos(np.pi * shares)) / 2


def steepness(shape: WaveformKind, share: ArrayLike = 0.5) -> Floats:
    """The slope of `quantile`, which is greatest in the middle."""
    shares = np.asarray(share, dtype=float)
    return np.ones_like(shares) if shape == "ramp" else np.pi / 2 * np.sin(np.pi * shares)


@dataclass(frozen=True)
class Stimulus:
    """A waveform whose lowest point lies at phase 0, and its highest at phase `rise`, both in periods."""

    shape: WaveformKind
    frequency: float  # periods a sample
    phase: float  # at the first sample
    rise: float = 0.5
    repeats: bool = True  # False if the record itself had to be taken as the period

    @property
    def corner_margin(self) -> float:
        """How far, in periods, a ramp's corners may be misplaced."""
        return min(0.005 + self.frequency, 0.05) * self.repeats

    def phases(self, times: Ints) -> Floats:
        return (self.phase + self.frequency * times) % 1

    def ranks(self, times: Ints) -> Floats:
        """The share of a period for which the input is lower than at these times. For a ramp, that is its level."""
        return np.interp(self.phases(times), [0, self.rise, 1], [0, 1, 0])

    def residual(self, overview: Overview, keep: Bools, margins: float = 1) -> Floats:
        """Each sample less the waveform, whose gain, offset and timing are fitted to the samples in `keep`.

        It is NaN within so many margins of a ramp's corners, so that their exact times do not matter.
        """
        phases, drift = self.phases(overview.times), (overview.times - overview.start) / overview.span - 0.5
        if self.shape == "sine":
            sines, cosines = np.sin(2 * np.pi * phases), np.cos(2 * np.pi * phases)
            # Far into a long record the phase may be well off, and the drift then needs both parts.
            shapes = [cosines, sines, sines * drift, *[cosines * drift] * (overview.start >= overview.step)]
            return _unexplained(overview.values, shapes, keep)
        margin = margins * self.corner_margin
        residual = np.full(len(phases), np.nan)
        for start, stop in ((0, self.rise), (self.rise, 1)):
            rows = (phases >= start + margin) & (phases < stop - margin)
            if keep[rows].any():
                shapes = [phases[rows], drift[rows] * self.repeats]
                residual[rows] = _unexplained(overview.values[rows], shapes, keep[rows])
        return residual

    def misfit(self, overview: Overview, keep: Bools) -> float:
        """The rms residual of the samples in `keep`."""
        residual = self._kept_residual(overview, keep)
        return float(np.sqrt(np.mean(residual**2))) if len(residual) else np.inf

    def _kept_residual(self, overview: Overview, keep: Bools) -> Floats:
        residual = self.residual(overview, keep)
        return residual[keep & ~np.isnan(residual)]

    def coverage_error(self, samples: int, overview: Overview) -> Floats:
        """How far code density misplaces levels all over the swing, as a share of it, given these first samples."""
        if samples > overview.span:
            # The frequency is not known well enough to follow the phase further.
            samples = self.whole_periods(replace(overview, total=overview.span))
        counts = np.zeros(_GRID, np.int64)
        for rows in chunks(samples, 1):
            ranks = self.ranks(np.arange(rows.start, rows.stop))
            counts += np.bincount(np.minimum(ranks * _GRID, _GRID - 1).astype(int), minlength=_GRID)
        return quantile(self.shape, counts.cumsum() / samples) - quantile(self.shape, np.arange(1, _GRID + 1) / _GRID)

    def coverage_rms(self, samples: int, overview: Overview) -> float:
        return float(np.sqrt(np.mean(self.coverage_error(samples, overview) ** 2)))

    def whole_periods(self, overview: Overview) -> int:
        """How many samples to use: the whole number of periods that covers the swing most evenly."""
        total = overview.total
        periods = int(self.frequency * (total + 1) + 1e-4)
        if not self.repeats or periods < 1:
            return total
        counts = np.arange(max((periods + 1) // 2, periods - _MOST_LENGTHS), periods + 1)
        lengths = np.minimum(np.rint(counts / self.frequency), total).astype(int)
        if total > overview.span:
            return int(lengths[-1])
        # With few samples a period, the last whole period may end far from a sample, and an earlier one on it.
        options = sorted({total, lengths[-1], lengths[np.abs(lengths * self.frequency - counts).argmin()]})
        errors = [self.coverage_rms(length, overview) for length in options]
        return int(max(length for length, error in zip(options, errors, strict=True) if error <= 1.1 * min(errors)))

    def uneven_coverage(self, samples: int, needed: int) -> str:
        """The message for a `coverage_error` that is too large with these samples: its cause, and the cure."""
        ratios = (Fraction(self.frequency).limit_denominator(1 << bits) for bits in range(1, 64))
        ratio = next(ratio for ratio in ratios if abs(ratio - self.frequency) * samples * ratio.denominator < 2)
        length = 1 << (2 * max(needed, 1) - 1).bit_length()
        cure = f"record {length} samples" + " that hold an odd, whole number of periods" * self.repeats
        if ratio and samples >= max(needed, 2 * ratio.denominator):
            locked = f"it is at or near {ratio} of the sample rate, and so has about {ratio.denominator}"
            return f"the {self.shape} has too few distinct phases: {locked}; {cure}"
        return f"the record is too short: its {samples} usable samples cover the input too thinly; {cure}"

    def wanders(self, corrected: Overview, keep: Bools) -> bool:
        """Whether a record taken as one period is not one: after correction, smooth error is left beside the noise."""
        residual = np.empty(0) if self.repeats else self._kept_residual(corrected, keep)
        size = len(residual) // _DRIFT_BLOCKS
        steps = np.diff(np.unique(corrected.values[keep]))
        if size < 2 or not len(steps):
            return False
        allowed = np.sqrt(np.sum(steps**3) / steps.sum())  # the converter's own resolution
        drift = np.sqrt(np.mean(residual[: _DRIFT_BLOCKS * size].reshape(-1, size).mean(axis=1) ** 2))
        return bool(drift > allowed + 2 * np.diff(residual).std() / np.sqrt(size))


def _unexplained(values: Floats, shapes: list[Floats], keep: Bools) -> Floats:
    basis = np.array([np.ones(len(values)), *shapes])
    kept = basis * keep
    return values - np.linalg.lstsq(kept @ basis.T, kept @ values, rcond=1e-12)[0] @ basis
