"""The Bayes risk of an array: the least mean cost that any backend could reach, from every level's count.

Each sample gives its conditional risk, not its one error, so a few thousand samples are enough.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats
from stochadc.model.references import Counts, exact_log_weights, exact_posteriors
from stochadc.model.statistics.count_posterior import CountPosterior
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.priors import Alphabet, Prior

from .ensemble import draw_counts


class Measured(NamedTuple):
    """A Monte Carlo figure and its standard error."""

    value: float
    error: float

    @classmethod
    def mean(cls, draws: Floats) -> Self:
        """Of draws in the order of `draw_inputs`: neighbours share a slice of the prior, and differ by chance."""
        return cls(float(draws.mean()), float(np.sqrt(np.mean(np.diff(draws) ** 2) / 2 / len(draws))))

    @classmethod
    def independent_mean(cls, draws: Floats) -> Self:
        return cls(float(draws.mean()), float(draws.std(ddof=1) / np.sqrt(len(draws))))

    @classmethod
    def rate(cls, hits: int, trials: int) -> Self:
        """A share, whose error stays above zero when there is no hit or no miss."""
        cautious = (hits + 0.5) / (trials + 1)
        return cls(hits / trials, float(np.sqrt(cautious * (1 - cautious) / trials)))

    def root(self) -> "Measured":
        root = float(np.sqrt(self.value))
        return Measured(root, self.error / (2 * root) if root else 0.0)

    def over(self, other: "Measured") -> "Measured":
        """The ratio to an independent figure."""
        if not other.value:
            return Measured(np.nan, np.nan)
        ratio = self.value / other.value
        return Measured(ratio, float(np.hypot(self.error, ratio * other.error) / other.value))


def draw_inputs(prior: Prior | Alphabet, samples: int, rng: np.random.Generator) -> Floats:
    """Rising inputs, one from each of `samples` equally likely slices of the prior."""
    return prior.quantiles((np.arange(samples) + rng.random(samples)) / samples)


def bayes_risks(ladder: Ladder, prior: Prior, samples: int, rng: np.random.Generator) -> tuple[Measured, Measured]:
    """The mean square error of the exact MMSE rule in V², and the mean absolute error of the exact MMAE rule in V."""
    counts = _draw(ladder, prior, samples, rng)
    square, absolute = np.empty((2, len(counts)))
    for rows, posterior in exact_posteriors(counts, prior):
        square[rows] = posterior.square_risk(posterior.mean())
        absolute[rows] = posterior.absolute_risk(posterior.median())
    return Measured.mean(square), Measured.mean(absolute)


def least_symbol_error_rate(ladder: Ladder, alphabet: Alphabet, samples: int, rng: np.random.Generator) -> Measured:
    """The symbol error rate of exact MAP detection."""
    counts = _draw(ladder, alphabet, samples, rng)
    misses = np.empty(len(counts))
    for rows, _, weights in exact_log_weights(counts, CountPosterior(ladder, alphabet)):
        misses[rows] = 1 - special.softmax(weights, axis=1).max(axis=1)
    return Measured.mean(misses)


def _draw(ladder: Ladder, prior: Prior | Alphabet, samples: int, rng: np.random.Generator) -> Counts:
    """`samples` draws, or fewer if they would take too much time or memory."""
    band = ladder.band_size
    # Samples with like counts share one table of log CDFs; on a large array with a wide band, too few are alike.
    shared = len(ladder.levels) * ladder.redundancy * band <= 1 << 20
    samples = min(samples, max(16, ((1 << 22) if shared else (1 << 16)) // band))
    return draw_counts(ladder, draw_inputs(prior, samples, rng), rng)[0]
