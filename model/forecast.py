"""The mean square error of a candidate backend, by quadrature.

The compiler chooses windows and weights with it. It draws no random numbers, so a spec always gives the same plan,
and it weighs the rare sample whose window misses the input, which a Monte Carlo run of this cost would not see.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .arrays import Floats, Ints
from .information import crlb
from .inversion import invert_count, invert_sum
from .ladder import Ladder

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_EXACT_BAND = 96


class Forecast:
    def __init__(self, ladder: Ladder, *, fold: bool) -> None:
        self._ladder, self._fold = ladder, fold
        self._inputs = ladder.spread_inputs(int(np.clip(12_000 // ladder.band_size, 8, 600)))
        self._coarse, self._chances = self._coarse_law()

    @cached_property
    def bound(self) -> float:
        """The mean CRLB over the range."""
        return float(crlb(self._ladder, self._inputs).mean())

    @cached_property
    def count_table(self) -> Floats:
        return invert_count(self._ladder)

    def absolute_error(self, window: int) -> float:
        table, redundancy = self.count_table, self._ladder.redundancy
        indices = np.arange(len(table))
        return self._error(np.ones(window), lambda first, sums: np.interp(first * redundancy + sums, indices, table))

    def relative_error(self, weights: Floats) -> float:
        ladder = self._ladder
        full = ladder.redundancy * weights.sum()
        knots = np.linspace(0, full, min(round(full / weights.min()), 65536) + 1)
        table = invert_sum(ladder, weights, knots)
        shifts = ladder.levels - ladder.levels[0]
        return self._error(weights, lambda first, sums: shifts[first] + np.interp(sums, knots, table))

    def _coarse_law(self) -> tuple[Ints, Floats]:
        """The values that Q takes for each input, and their probabilities."""
        start, overdrive = self._ladder.band(self._inputs)
        high = self._ladder.law.cdf(overdrive)
        if high.shape[1] > _EXACT_BAND:
            scores = np.linspace(-5, 5, 21)
            deviation = np.sqrt((high * (1 - high)).sum(axis=1, keepdims=True))
            ones = np.rint(high.sum(axis=1, keepdims=True) + deviation * scores).astype(int)
            chances = np.exp(-(scores**2) / 2)
            return start[:, None] + ones, np.broadcast_to(chances / chances.sum(), ones.shape)
        chances = np.zeros((len(high), high.shape[1] + 1))
        chances[:, 0] = 1
        for level in high.T[:, :, None]:
            chances = chances * (1 - level) + np.roll(chances, 1, axis=1) * level
        return start[:, None] + np.arange(chances.shape[1]), chances

    def _error(self, weights: Floats, estimate: Callable[[Ints, Floats], Floats]) -> float:
        ladder, window = self._ladder, len(weights)
        likely = self._chances > 1e-10
        volts = self._inputs[np.nonzero(likely)[0], None]
        first = np.clip(self._coarse[likely] - window // 2, 0, len(ladder.levels) - window)[:, None]
        levels = first + np.arange(window)
        high = ladder.law.cdf(volts - ladder.levels[levels])
        if self._fold:
            # A stray bit in the next level of the same bank, on either side, flips the folded bit.
            padded = np.concatenate([np.full(window, -np.inf), ladder.levels, np.full(window, np.inf)])
            for stray in (
                1 - ladder.law.cdf(volts - padded[levels]),
                ladder.law.cdf(volts - padded[levels + 2 * window]),
            ):
                high = high + stray * (1 - 2 * high)
        mean = ladder.redundancy * high @ weights
        deviation = np.sqrt(ladder.redundancy * (high * (1 - high)) @ weights**2)
        estimates = np.clip(estimate(first, mean[:, None] + deviation[:, None] * _NODES), ladder.low, ladder.high)
        errors = (estimates - volts) ** 2 @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        return float(errors @ self._chances[likely]) / len(self._inputs)
