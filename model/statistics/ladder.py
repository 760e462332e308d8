"""The comparator array as the statistics see it: nominal levels, redundancy, offset law and range."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Floats, Ints, chunks
from stochadc.model.errors import InputError
from stochadc.model.spec import Spec

from .laws import Law
from .offsets import decision_law, offset_law


@dataclass(frozen=True, eq=False)
class Ladder:
    levels: Floats
    redundancy: int
    offsets: Law
    noise: float
    law: Law  # of offset plus noise: the paper's F
    low: float
    high: float

    @classmethod
    def from_spec(cls, spec: Spec) -> Self:
        array = spec.array
        if isinstance(array.levels, int):
            levels = (array.first or 0.0) + (array.spacing or 0.0) * np.arange(array.levels)
        else:
            levels = np.array(array.levels)
        offsets = offset_law(spec.offsets)
        ends = (
            levels[[0, -1]] if len(levels) > 1 else levels[0] + offsets.median + offsets.sigma * np.array([-1.5, 1.5])
        )
        low, high = map(float, array.range or ends)
        law = decision_law(spec.offsets, offsets)
        reach = levels[[0, -1]] + law.reach
        if high <= reach[0] or low >= reach[1]:
            raise InputError(
                f"array.range = [{low:g}, {high:g}]: must overlap the thresholds, {reach[0]:g} to {reach[1]:g} V"
            )
        return cls(levels, array.redundancy, offsets, spec.offsets.noise, law, low, high)

    @property
    def span(self) -> float:
        return self.high - self.low

    @cached_property
    def spacing(self) -> float | None:
        """Δv, or None on an uneven ladder. One level counts as evenly spaced."""
        steps = np.diff(self.levels)
        if not len(steps):
            return 0.0
        return float(steps.mean()) if np.ptp(steps) <= 1e-6 * steps.mean() else None

    @cached_property
    def band_size(self) -> int:
        """The most levels that can be undecided for one input."""
        lowest, highest = self.law.reach
        ends = np.searchsorted(self.levels, self.levels + (highest - lowest), side="right")
        return int((ends - np.arange(len(ends))).max())

    def band(self, volts: Floats) -> tuple[Ints, Floats]:
        """For each input, its band's lowest level, and `x - v_i` over the band.

        Levels below the band are all ones and levels above it all zeros, so a long ladder costs no more than a short.
        """
        start = np.searchsorted(self.levels, volts - self.law.reach[1])
        start = np.minimum(start, len(self.levels) - self.band_size)
        return start, volts[:, None] - self.levels[start[:, None] + np.arange(self.band_size)]

    def count_moments(self, volts: Floats) -> tuple[Floats, Floats]:
        """The mean number of comparators that are high, `r Σ F_i(x)`, and its variance over chips."""
        mean, variance = np.empty((2, len(volts)))
        for rows in chunks(len(volts), self.band_size, 1 << 16):
            start, overdrive = self.band(volts[rows])
            high = self.law.cdf(overdrive)
            mean[rows], variance[rows] = start + high.sum(axis=1), np.einsum("ij,ij->i", high, 1 - high)
        return self.redundancy * mean, self.redundancy * variance

    def expected_count(self, volts: ArrayLike) -> Floats:
        return self.count_moments(np.ravel(volts))[0].reshape(np.shape(volts))

    def centres(self, window: int) -> Floats:
        """`x0` of every window position: the median of its levels, moved by the offsets' median."""
        first = np.arange(len(self.levels) - window + 1)
        return (self.levels[first + (window - 1) // 2] + self.levels[first + window // 2]) / 2 + self.law.median

    def spread_inputs(self, count: int) -> Floats:
        """Inputs spread evenly over the range."""
        return self.low + self.span * spread_shares(count)


def spread_shares(count: int) -> Floats:
    """Rising numbers spread evenly from 0 to 1, in golden-ratio steps that cannot lock onto the ladder."""
    return np.sort((0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1)
