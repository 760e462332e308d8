"""A law for each level of the ladder: one shape, moved and stretched to suit the level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Floats, Ints

from .laws import Law

Which = int | slice | Ints
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class LevelLaws:
    """The threshold of a comparator at level `i` is `origins[i] + scales[i] × z`, with `z` drawn from `typical`.

    The methods take the input itself, not its distance from a level. `level` picks levels, counted from 0, and
    broadcasts against `volts`. It defaults to all of them, so `cdf(volts[:, None])` is `F_i(x)` as `[inputs, n]`.
    """

    typical: Law
    origins: Floats
    scales: Floats

    def __repr__(self) -> str:
        return f"<LevelLaws of {len(self.origins)} levels, sigma {self.sigmas.min():.3g} to {self.sigmas.max():.3g}>"

    def cdf(self, volts: ArrayLike, level: Which = _ALL) -> Floats:
        return self.typical.cdf(self._standard(volts, level))

    def logcdf(self, volts: ArrayLike, level: Which = _ALL) -> Floats:
        return self.typical.logcdf(self._standard(volts, level))

    def logsf(self, volts: ArrayLike, level: Which = _ALL) -> Floats:
        return self.typical.logsf(self._standard(volts, level))

    def pdf(self, volts: ArrayLike, level: Which = _ALL) -> Floats:
        return self.typical.pdf(self._standard(volts, level)) / self.scales[level]

    def slope(self, volts: ArrayLike, level: Which = _ALL) -> Floats:
        """`η′_i(x)` (eq. 10)."""
        return self.typical.slope(self._standard(volts, level)) / self.scales[level]

    def ppf(self, shares: ArrayLike, level: Which = _ALL) -> Floats:
        return self.origins[level] + self.scales[level] * self.typical.ppf(shares)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """`[n, count]` independent thresholds."""
        return self.origins[:, None] + self.scales[:, None] * self.typical.sample(rng, (len(self.origins), count))

    def _standard(self, volts: ArrayLike, level: Which) -> Floats:
        distance = np.asarray(volts) - self.origins[level]
        return distance / self.scales[level] if self.stretched else distance

    @cached_property
    def stretched(self) -> bool:
        """Whether any level's law is wider or narrower than the typical one."""
        return bool((self.scales != 1).any())

    @property
    def bounded(self) -> bool:
        return self.typical.bounded

    @property
    def sigma(self) -> float:
        """The rms of the levels' standard deviations."""
        return rms(self.sigmas)

    @cached_property
    def sigmas(self) -> Floats:
        return self.scales * self.typical.sigma

    @cached_property
    def means(self) -> Floats:
        return self.origins + self.scales * self.typical.mean

    @cached_property
    def medians(self) -> Floats:
        return self.ppf(0.5)

    @cached_property
    def reach(self) -> Floats:
        """How far below and above its origin any level's thresholds are worth counting on."""
        lowest, highest = self.typical.reach[:, None] * self.scales
        return np.array([lowest.min(), highest.max()])

    def changed(self, shifts: Floats | float = 0.0, factors: Floats | float = 1.0) -> Self:
        """The same laws with each level's mean moved by `shifts`, and its spread multiplied by `factors`."""
        scales = self.scales * factors
        # The median stands in for the mean of a law that has none.
        centre = self.typical.mean if np.isfinite(self.typical.mean) else self.typical.median
        return type(self)(self.typical, self.origins + shifts + (self.scales - scales) * centre, scales)


def rms(values: Floats) -> float:
    """The root mean square, which is exact when all the values are the same."""
    return float(np.sqrt(np.mean(values**2)) if np.ptp(values) else abs(values[0]))
