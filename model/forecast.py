"""The mean square error of a candidate backend, by quadrature.

The compiler chooses windows and weights with it. It draws no random numbers, so a spec always gives the same plan,
and it weighs the rare sample whose window misses the input, which a Monte Carlo run of this cost would not see.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from .arrays import Floats, Ints
from .information import crlb
from .inversion import invert_count, invert_sum
from .ladder import Ladder, spread_shares
from .priors import Alphabet, Prior

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_EXACT_BAND = 96


class Forecast:
    def __init__(self, ladder: Ladder, *, fold: bool, prior: Prior | Alphabet | None = None) -> None:
        self._ladder, self._fold = ladder, fold
        shares = spread_shares(int(np.clip(12_000 // ladder.band_size, 8, 600)))
        self._inputs = (prior or Prior.from_spec(None, ladder)).quantiles(shares)
        self._coarse, self._chances = self._coarse_law()

    @cached_property
    def bound(self) -> float:
        """The mean CRLB over the inputs."""
        return float(crlb(self._ladder, self._inputs).mean())

    @cached_property
    def count_table(self) -> Floats:
        return invert_count(self._ladder)

    def absolute_error(self, window: int, table: Floats | None = None) -> float:
        """With these volts for each absolute index, or else with those of `ml`."""
        volts = self.count_table if table is None else table
        indices, redundancy = np.arange(len(volts)), self._ladder.redundancy
        return self._error(np.ones(window), lambda first, sums: np.interp(first * redundancy + sums, indices, volts))

    def symbol_error(self, window: int, decided: Floats) -> float:
        """The symbol error rate, when each absolute index decides for the symbol at these volts."""
        volts, first, mean, deviation, chances = self._sums(np.ones(window))
        mean, deviation = mean + first * self._ladder.redundancy, np.maximum(deviation, 1e-9)
        lowest, highest = (np.searchsorted(decided, volts, side=side) - 0.5 for side in ("left", "right"))
        below = special.ndtr((lowest - mean) / deviation) * (lowest > 0)
        above = special.ndtr((mean - highest) / deviation) * (highest < len(decided) - 1)
        return float((below + above) @ chances)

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

    def _sums(self, weights: Floats) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """For each input and each place of its window: those two, the sum's mean and deviation, and the chance."""
        ladder, window = self._ladder, len(weights)
        likely = self._chances > 1e-10
        volts = self._inputs[np.nonzero(likely)[0], None]
        first = np.clip(self._coarse[likely] - window // 2, 0, len(ladder.levels) - window)
        levels = first[:, None] + np.arange(window)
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
        return volts[:, 0], first, mean, deviation, self._chances[likely] / len(self._inputs)

    def _error(self, weights: Floats, estimate: Callable[[Ints, Floats], Floats]) -> float:
        volts, first, mean, deviation, chances = self._sums(weights)
        estimates = estimate(first[:, None], mean[:, None] + deviation[:, None] * _NODES)
        errors = (np.clip(estimates, self._ladder.low, self._ladder.high) - volts[:, None]) ** 2
        return float(errors @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum() @ chances)
