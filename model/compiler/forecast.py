"""The error of a candidate backend, by quadrature.

The compiler chooses windows and weights with it. It draws no random numbers, so a spec always gives the same plan,
and it weighs the rare sample whose window misses the input, which a Monte Carlo run of this cost would not see.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stochadc.model.arrays import Floats, Ints
from stochadc.model.information import crlb
from stochadc.model.plan import Plan
from stochadc.model.statistics.inversion import invert_count, invert_sum
from stochadc.model.statistics.ladder import Ladder, spread_shares
from stochadc.model.statistics.priors import Alphabet, Prior

from .window_sums import Dead, Sums, WindowSums

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
# Inputs × undecided levels: the work that keeps a forecast within a few milliseconds.
_WORK = 12_000


class Forecast:
    """Errors over the inputs of a prior, or of the whole range, on a fresh and healthy chip for each input."""

    def __init__(
        self, ladder: Ladder, *, fold: bool = False, voters: int = 1, prior: Prior | Alphabet | None = None
    ) -> None:
        self.ladder, self.voters, self._fold, self._steps = ladder, voters, fold, voters > 1
        # Golden-ratio steps spread most evenly in Fibonacci numbers, such as these limits.
        shares = spread_shares(int(np.clip(_WORK // ladder.band_size, 13, 610)))
        self._inputs = (prior or Prior.from_spec(None, ladder)).quantiles(shares)
        self._window_sums = WindowSums(ladder, self._inputs, fold=fold, voters=voters)

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """For a plan's array and its way of selecting the window."""
        return cls(plan.ladder, fold=plan.fold, voters=plan.voters)

    def with_dead(self, dead: Dead) -> Self:
        """The forecast for chips that all have this fault."""
        other = copy(self)
        other._window_sums = WindowSums(self.ladder, self._inputs, fold=self._fold, voters=self.voters, dead=dead)
        return other

    def without_steps(self) -> Self:
        """The forecast when `Q` picks the window even if the weights are equal, as it will once they are not."""
        other = copy(self)
        other._steps = False
        return other

    @property
    def widest(self) -> int:
        """A window that holds every undecided level, wherever `Q` puts it."""
        return min(len(self.ladder.levels), 2 * self.ladder.band_size + 2)

    @property
    def levels_reached(self) -> float:
        """How many levels the inputs pass."""
        return 1 + float(np.ptp(self.ladder.expected_count(self._inputs))) / self.ladder.redundancy

    @cached_property
    def bound(self) -> float:
        """The mean CRLB over the inputs."""
        with np.errstate(over="ignore"):
            return float(crlb(self.ladder, self._inputs).mean())

    @cached_property
    def count_table(self) -> Floats:
        return invert_count(self.ladder)

    def absolute_error(self, window: int, table: Floats | None = None) -> float:
        """The mean square error with these volts for each absolute index, or else with those of `ml`."""
        volts = self.count_table if table is None else table
        indices, redundancy = np.arange(len(volts)), self.ladder.redundancy
        return self._error(np.ones(window), lambda first, sums: np.interp(first * redundancy + sums, indices, volts))

    def relative_error(self, weights: Floats) -> float:
        """The mean square error of `x0 + table[S]`."""
        ladder = self.ladder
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
        ladder, sums = self.ladder, self._sums(weights)
        levels = sums.first[:, None] + np.arange(len(weights))
        bounds = np.concatenate([[-np.inf], (symbols[1:] + symbols[:-1]) / 2, [np.inf]])
        place = np.searchsorted(symbols, sums.volts)
        lowest, highest = (
            np.where(np.isinf(bound), bound, ladder.redundancy * ladder.decisions.cdf(bound[:, None], levels) @ weights)
            for bound in (bounds[place], bounds[place + 1])
        )
        return _share_outside(sums._replace(deviation=sums.deviation + 1e-9), lowest, highest)

    def symbol_error(self, window: int, decided: Floats) -> float:
        """The symbol error rate, when each absolute index decides for the symbol at these volts."""
        sums = self._sums(np.ones(window))
        # Cutting a normal law into whole counts adds 1/12 to its variance.
        deviation = np.sqrt(np.maximum(sums.deviation**2 - 1 / 12, sums.deviation**2 / 2 + 1e-18))
        lowest, highest = (np.searchsorted(decided, sums.volts, side=side) - 0.5 for side in ("left", "right"))
        lowest, highest = np.where(lowest > 0, lowest, -np.inf), np.where(highest < len(decided) - 1, highest, np.inf)
        indices = sums._replace(mean=sums.mean + sums.first * self.ladder.redundancy, deviation=deviation)
        return _share_outside(indices, lowest, highest)

    def _sums(self, weights: Floats) -> Sums:
        if self._steps and weights.size == weights.shape[-1] and np.ptp(weights) <= 1e-9 * weights.max():
            return self._window_sums.by_steps(weights.size, float(weights.max()))
        return self._window_sums.by_coarse(weights)

    def _error(self, weights: Floats, estimate: Callable[[Ints, Floats], Floats]) -> float:
        volts, chances, first, mean, deviation = self._sums(weights)
        estimates = estimate(first[:, None], mean[:, None] + deviation[:, None] * _NODES)
        errors = (np.clip(estimates, self.ladder.low, self.ladder.high) - volts[:, None]) ** 2
        return float(errors @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum() @ chances)


def _share_outside(sums: Sums, lowest: ArrayLike, highest: ArrayLike) -> float:
    below, above = np.subtract(lowest, sums.mean), np.subtract(sums.mean, highest)
    return float((special.ndtr(below / sums.deviation) + special.ndtr(above / sums.deviation)) @ sums.chances)
