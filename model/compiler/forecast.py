"""The error of a candidate backend, by quadrature.

The compiler chooses windows and weights with it. It draws no random numbers, so a spec always gives the same plan,
and it weighs the rare sample whose window misses the input, which a Monte Carlo run of this cost would not see.
For each input and each value of `Q`, the sum `S` is taken as normal. Its moments allow for each level's first
comparator, its *leader*, being counted in `Q` too: the same bits that move the window also move the sum.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stochadc.model.arrays import Floats, Ints
from stochadc.model.information import crlb
from stochadc.model.statistics.inversion import invert_count, invert_sum
from stochadc.model.statistics.ladder import Ladder, spread_shares
from stochadc.model.statistics.priors import Alphabet, Prior

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_EXACT_BAND = 128
_UNLIKELY = 1e-10


class Forecast:
    def __init__(self, ladder: Ladder, *, fold: bool, prior: Prior | Alphabet | None = None) -> None:
        self._ladder, self._fold = ladder, fold
        shares = spread_shares(int(np.clip(12_000 // ladder.band_size, 13, 610)))
        self._inputs = (prior or Prior.from_spec(None, ladder)).quantiles(shares)
        start, high = ladder.band_chances(self._inputs)
        # From here on there is a row for each input and each Q that it may give.
        rows, ones, chances, leaders = (_exact_cases if ladder.band_size <= _EXACT_BAND else _normal_cases)(high)
        self._volts, self._start, self._coarse = self._inputs[rows], start[rows], start[rows] + ones
        self._chances = chances / len(self._inputs)
        self._others, self._leaders = (_with_certain_ends(band) for band in (high[rows], leaders))
        spreads = leaders * (1 - leaders)
        self._leader_spread = np.maximum(spreads.sum(axis=1), 1e-100)
        # With Q fixed, the leaders have one degree of freedom fewer than their number.
        self._freedom = np.maximum(1 - ((spreads / self._leader_spread[:, None]) ** 2).sum(axis=1), 0.5)

    @cached_property
    def bound(self) -> float:
        """The mean CRLB over the inputs."""
        with np.errstate(over="ignore"):
            return float(crlb(self._ladder, self._inputs).mean())

    @cached_property
    def count_table(self) -> Floats:
        return invert_count(self._ladder)

    def absolute_error(self, window: int, table: Floats | None = None) -> float:
        """The mean square error with these volts for each absolute index, or else with those of `ml`."""
        volts = self.count_table if table is None else table
        indices, redundancy = np.arange(len(volts)), self._ladder.redundancy
        return self._error(np.ones(window), lambda first, sums: np.interp(first * redundancy + sums, indices, volts))

    def relative_error(self, weights: Floats) -> float:
        ladder = self._ladder
        full = ladder.redundancy * weights.sum()
        knots = np.linspace(0, full, min(round(full / weights.min()), 65536) + 1)
        table = invert_sum(ladder, weights, knots)
        shifts = ladder.decisions.origins - ladder.decisions.origins[0]
        return self._error(weights, lambda first, sums: shifts[first] + np.interp(sums, knots, table))

    def linear_error(self, weights: Floats, base: Floats) -> float:
        """Of `base[first] + S` in volts, with one row of weights for all window positions, or one for each."""
        return self._error(weights, lambda first, sums: base[first] + sums)

    def slicing_error(self, weights: Floats, symbols: Floats) -> float:
        """The symbol error rate, when the relative estimate is rounded to the nearest symbol."""
        ladder, (first, mean, deviation) = self._ladder, self._sums(weights)
        levels = first[:, None] + np.arange(len(weights))
        bounds = np.concatenate([[-np.inf], (symbols[1:] + symbols[:-1]) / 2, [np.inf]])
        place = np.searchsorted(symbols, self._volts)
        lowest, highest = (
            np.where(np.isinf(bound), bound, ladder.redundancy * ladder.decisions.cdf(bound[:, None], levels) @ weights)
            for bound in (bounds[place], bounds[place + 1])
        )
        return self._share_outside(mean, deviation + 1e-9, lowest, highest)

    def symbol_error(self, window: int, decided: Floats) -> float:
        """The symbol error rate, when each absolute index decides for the symbol at these volts."""
        first, mean, deviation = self._sums(np.ones(window))
        # Cutting a normal law into whole counts adds 1/12 to its variance.
        deviation = np.sqrt(np.maximum(deviation**2 - 1 / 12, deviation**2 / 2 + 1e-18))
        lowest, highest = (np.searchsorted(decided, self._volts, side=side) - 0.5 for side in ("left", "right"))
        lowest, highest = np.where(lowest > 0, lowest, -np.inf), np.where(highest < len(decided) - 1, highest, np.inf)
        return self._share_outside(mean + first * self._ladder.redundancy, deviation, lowest, highest)

    def _share_outside(self, mean: Floats, deviation: Floats, lowest: ArrayLike, highest: ArrayLike) -> float:
        outside = special.ndtr(np.subtract(lowest, mean) / deviation) + special.ndtr(
            np.subtract(mean, highest) / deviation
        )
        return float(outside @ self._chances)

    def _error(self, weights: Floats, estimate: Callable[[Ints, Floats], Floats]) -> float:
        first, mean, deviation = self._sums(weights)
        estimates = estimate(first[:, None], mean[:, None] + deviation[:, None] * _NODES)
        errors = (np.clip(estimates, self._ladder.low, self._ladder.high) - self._volts[:, None]) ** 2
        return float(errors @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum() @ self._chances)

    def _sums(self, weights: Floats) -> tuple[Ints, Floats, Floats]:
        """The window's first level, and the sum's mean and standard deviation."""
        window, others = weights.shape[-1], self._ladder.redundancy - 1
        first = np.clip(self._coarse - window // 2, 0, len(self._ladder.levels) - window)
        places = (first - self._start)[:, None] + np.arange(window)
        rows = weights[first] if weights.size > window else weights.ravel()
        leader, with_coarse = self._bits(self._leaders, places)
        mean = np.vecdot(leader, rows)
        variance = np.vecdot(leader * (1 - leader), rows**2) - np.vecdot(with_coarse, rows) ** 2 / self._leader_spread
        variance = np.maximum(variance, 0) / self._freedom
        if others:
            other = self._bits(self._others, places)[0]
            mean += others * np.vecdot(other, rows)
            variance += others * np.vecdot(other * (1 - other), rows**2)
        return first, mean, np.sqrt(variance)

    def _bits(self, band: Floats, places: Ints) -> tuple[Floats, Floats]:
        """The chance that a bit of each window level is high, and its covariance with the band's total."""

        def chance(shift: int) -> Floats:
            return np.take_along_axis(band, np.clip(places + shift + 1, 0, band.shape[1] - 1), axis=1)

        high = chance(0)
        covariance = high * (1 - high)
        if self._fold:
            # A stray bit in the next level of the same bank, a zero below or a one above, flips the folded bit.
            for stray, sign in ((1 - chance(-places.shape[1]), -1), (chance(places.shape[1]), 1)):
                covariance = covariance * (1 - 2 * stray) + sign * stray * (1 - stray) * (1 - 2 * high)
                high = high + stray * (1 - 2 * high)
        return high, covariance


def _with_certain_ends(band: Floats) -> Floats:
    return np.pad(band, ((0, 0), (1, 1)), constant_values=((0, 0), (1, 0)))


def _exact_cases(high: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Each likely pair of an input and a number of high leaders, its chance, and each leader's chance given both."""
    size = high.shape[1]
    chances = np.zeros((len(high), size + 1))
    chances[:, 0] = 1
    for level in high.T[:, :, None]:
        chances = chances * (1 - level) + np.roll(chances, 1, axis=1) * level
    # Dividing one leader out of the total's law is stable upwards if it is mostly low, and downwards if mostly high.
    rare = np.minimum(high, 1 - high)
    upwards, downwards = np.zeros((2, len(high), size + 1, size))
    for ones in range(size):
        upwards[:, ones + 1] = rare * (chances[:, ones, None] - upwards[:, ones]) / (1 - rare)
        downwards[:, -ones - 2] = rare * (chances[:, -ones - 1, None] - downwards[:, -ones - 1]) / (1 - rare)
    rows, totals = np.nonzero(chances > _UNLIKELY)
    chance = chances[rows, totals, None]
    leaders = np.where(high[rows] < 0.5, upwards[rows, totals] / chance, 1 - downwards[rows, totals] / chance)
    return rows, totals, chance[:, 0], np.clip(leaders, 0, 1)


def _normal_cases(high: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """The same for a wide band, whose total is nearly normal."""
    scores = np.linspace(-5, 5, 21)
    rows = np.repeat(np.arange(len(high)), len(scores))
    deviations = np.sqrt((high * (1 - high)).sum(axis=1, keepdims=True))
    totals = np.rint(high.sum(axis=1, keepdims=True) + deviations * scores).ravel().astype(int)
    # Newton's method finds the one shift of every leader's log odds that gives the total.
    odds = special.logit(high)[rows]
    for _ in range(4):
        leaders = special.expit(odds)
        step = (totals - leaders.sum(axis=1)) / np.maximum((leaders * (1 - leaders)).sum(axis=1), 1e-9)
        odds += np.clip(step, -3, 3)[:, None]
    return rows, totals, np.tile(special.softmax(-(scores**2) / 2), len(high)), special.expit(odds)
