"""The comparator array as the statistics see it: its levels, each level's law, its random flaws and its range."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Floats, Ints, chunks
from stochadc.model.errors import InputError
from stochadc.model.spec import Spec
from stochadc.model.spec.array import TimingSpec
from stochadc.model.spec.units import quantity

from .fit_error import FitError
from .level_laws import LevelLaws, rms
from .offsets import at_levels, decision_laws, level_offsets

# A single level's default range, in σ either side. It holds 87% of normal thresholds; beyond it they thin out fast.
_ONE_LEVEL_SIGMAS = 1.5
# Spreads as multiples of the array's extent. At these, 13% and 4% of the thresholds lie within it.
_DOUBTFUL, _ABSURD = 3, 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Ladder:
    """What is systematic is in the laws, which the compiler's tables correct. The flaws below them are random."""

    levels: Floats  # the nominal references
    redundancy: int
    low: float
    high: float
    unit: str
    thresholds: LevelLaws  # of level plus offset
    noises: Floats  # rms, at each level
    shared: float
    bow: float
    stuck: float
    drift: float
    timing: TimingSpec | None
    fit_error: FitError | None  # None unless the laws were fitted to a file
    notes: tuple[str, ...]  # what the user should know of that file

    @classmethod
    def from_spec(cls, spec: Spec) -> Self:
        array = spec.array
        if isinstance(array.levels, int):
            levels = (array.first or 0.0) + (array.spacing or 0.0) * np.arange(array.levels)
        else:
            levels = np.array(array.levels)
        offsets = level_offsets(spec.offsets, levels, array.unit)
        thresholds = offsets.thresholds
        ends = levels.min(), levels.max()
        if len(levels) == 1:
            ends = thresholds.medians[0] + thresholds.sigma * _ONE_LEVEL_SIGMAS * np.array([-1, 1])
        low, high = map(float, array.range or ends)
        ladder = cls(
            levels=levels,
            redundancy=array.redundancy,
            low=low,
            high=high,
            unit=array.unit,
            thresholds=thresholds,
            noises=at_levels(spec.offsets.noise, levels),
            shared=spec.offsets.shared,
            bow=array.bow,
            stuck=spec.offsets.stuck,
            drift=offsets.drift,
            timing=spec.timing,
            fit_error=offsets.fit_error,
            notes=offsets.notes,
        )
        _refuse_absurd_offsets(spec, ladder, unit_assumed=offsets.unit_assumed)
        lowest, highest = ladder.reach
        if high <= lowest or low >= highest:
            reach = f"{ladder.quantity(lowest)} to {ladder.quantity(highest)}"
            raise InputError(f"array.range = [{low:g}, {high:g}]: must overlap the thresholds, {reach}")
        return ladder

    def __repr__(self) -> str:
        ends, sigma = f"{self.quantity(self.low)} to {self.quantity(self.high)}", self.quantity(self.thresholds.sigma)
        return f"<Ladder {len(self.levels)} x {self.redundancy}: {ends}, sigma {sigma}>"

    def quantity(self, value: float, digits: int = 3) -> str:
        """The value as text in the array's unit, with an SI prefix."""
        return quantity(value, self.unit, digits)

    @cached_property
    def decisions(self) -> LevelLaws:
        """The laws of threshold plus noise. Their CDF is the paper's `F_i(x)`, the chance that a comparator is high."""
        return decision_laws(self.thresholds, self.noises)

    @cached_property
    def noise(self) -> float:
        """The rms of `noises`."""
        return rms(self.noises)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def reach(self) -> Floats:
        """The inputs below which every comparator is low, and above which every one is high."""
        return self.decisions.reach + np.sort(self.decisions.origins)[[0, -1]]

    @cached_property
    def spacing(self) -> float | None:
        """Δv, if each level is the one before moved up by that much; else None. One level counts as evenly spaced."""
        steps = np.diff(self.decisions.origins)
        if not len(steps):
            return 0.0
        even = np.ptp(steps) <= 1e-6 * steps.mean() and not self.decisions.stretched
        return float(steps.mean()) if even else None

    @cached_property
    def _highest_so_far(self) -> Floats:
        return np.maximum.accumulate(self.decisions.origins)

    @cached_property
    def band_size(self) -> int:
        """The most levels that can be undecided for one input."""
        lowest, highest = self.decisions.reach
        lowest_to_come = np.minimum.accumulate(self.decisions.origins[::-1])[::-1]
        ends = np.searchsorted(lowest_to_come, self._highest_so_far + (highest - lowest), side="right")
        return int((ends - np.arange(len(ends))).max())

    def band_levels(self, volts: Floats) -> Ints:
        """`[inputs, band_size]`: for each input, a run of levels that holds all the undecided ones.

        Levels below the band are all ones and levels above it all zeros, so a long ladder costs no more than a short.
        """
        start = np.searchsorted(self._highest_so_far, volts - self.decisions.reach[1])
        return np.minimum(start, len(self.levels) - self.band_size)[:, None] + np.arange(self.band_size)

    def band_chances(self, volts: Floats) -> tuple[Ints, Floats]:
        """For each input, its band's lowest level, and `F_i(x)` over the band."""
        band = self.band_levels(volts)
        return band[:, 0], self.decisions.cdf(volts[:, None], band)

    def count_moments(self, volts: Floats) -> tuple[Floats, Floats]:
        """The mean number of comparators that are high, `r Σ F_i(x)`, and its variance over chips."""
        mean, variance = np.empty((2, len(volts)))
        for rows in chunks(len(volts), self.band_size, 1 << 16):
            start, high = self.band_chances(volts[rows])
            mean[rows], variance[rows] = start + high.sum(axis=1), np.einsum("ij,ij->i", high, 1 - high)
        return self.redundancy * mean, self.redundancy * variance

    def expected_count(self, volts: ArrayLike) -> Floats:
        return self.count_moments(np.ravel(volts))[0].reshape(np.shape(volts))

    def centres(self, window: int) -> Floats:
        """`x0` of every window position: the middle of its levels' median thresholds."""
        first, medians = np.arange(len(self.levels) - window + 1), np.sort(self.decisions.medians)
        return (medians[first + (window - 1) // 2] + medians[first + window // 2]) / 2

    def spread_inputs(self, count: int) -> Floats:
        """Inputs spread evenly over the range."""
        return self.low + self.span * spread_shares(count)


def _refuse_absurd_offsets(spec: Spec, ladder: Ladder, *, unit_assumed: bool) -> None:
    """Such offsets are nearly always in another unit, as millivolts that were read as volts."""
    offsets, sigma = spec.offsets, ladder.thresholds.sigma
    extent = max(float(np.ptp(ladder.levels)), ladder.span if spec.array.range else 0.0)
    beside = f" beside an array that spans {ladder.quantity(extent)}" if extent else ""
    if unit_assumed and (sigma > _DOUBTFUL * extent > 0 or (ladder.unit == "V" and sigma > max(1, extent / 2))):
        problem = f"a sigma of {ladder.quantity(sigma)} is absurd{beside}"
        raise InputError(f"{offsets.file}: {problem}; give the file's unit in offsets.file_unit")
    source = "offsets.file" if offsets.file else "offsets.sigma"
    sizes = {source: sigma, "offsets.noise": ladder.noise, "offsets.shared": ladder.shared}
    for key, size in (sizes | {"offsets.drift": ladder.drift, "array.bow": ladder.bow}).items():
        if size > _ABSURD * extent > 0:
            raise InputError(f"{key}: {ladder.quantity(size)} rms is absurd{beside}; check its unit")
    shift = float(np.median(ladder.thresholds.medians - ladder.levels))
    if extent and not spec.array.range and abs(shift) > extent / 2 + 3 * sigma:
        key = "offsets.file" if offsets.file and offsets.mean is None else "offsets.mean"
        remedy = "give offsets, not thresholds, or else state array.range"
        raise InputError(f"{key}: offsets of {ladder.quantity(shift)} put most thresholds outside the range; {remedy}")


def spread_shares(count: int) -> Floats:
    """Rising numbers spread evenly from 0 to 1, in golden-ratio steps that cannot lock onto the ladder."""
    return np.sort((0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1)
