"""Floating-point estimators to hold the hardware against. The exact ones use every level's count."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, chunks
from .bayes import Posterior
from .errors import InputError
from .statistics.count_posterior import CountPosterior
from .statistics.ladder import Ladder
from .statistics.priors import Prior

# Stands for log 0, so that a count of zero times it is zero.
_IMPOSSIBLE = -1e9


@dataclass(frozen=True, eq=False)
class Counts:
    """`T_i` of each sample from level `start` upwards. The levels below those are all ones; those above, all zeros."""

    ladder: Ladder
    start: Ints
    values: Ints

    @classmethod
    def of(cls, ladder: Ladder, counts: ArrayLike) -> Self:
        """From every level's count, `[samples, n]`."""
        values = np.atleast_2d(counts)
        if values.shape[1:] != ladder.levels.shape or not np.isin(values, range(ladder.redundancy + 1)).all():
            raise InputError(f"counts must be [samples, {len(ladder.levels)}], each from 0 to {ladder.redundancy}")
        return cls(ladder, np.zeros(len(values), int), values.astype(int))

    def __len__(self) -> int:
        return len(self.start)

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.ladder, self.start[rows], self.values[rows])

    def totals(self) -> Ints:
        return self.start * self.ladder.redundancy + self.values.sum(axis=1)

    def window(self, first: Ints | int, size: int) -> Ints:
        """The counts of `size` levels from `first` upwards."""
        places, width = (first - self.start)[:, None] + np.arange(size), self.values.shape[1]
        inside = np.take_along_axis(self.values, np.clip(places, 0, width - 1), axis=1)
        return np.where(places < 0, self.ladder.redundancy, np.where(places < width, inside, 0))


def log_likelihood(counts: Counts, volts: ArrayLike) -> Floats:
    """`Σ T_i ln F_i(x) + (r - T_i) ln(1 - F_i(x))`, as `[samples, volts]`."""
    ladder, inputs = counts.ladder, np.ravel(volts)
    reach = ladder.band_levels(np.array([inputs.min(), inputs.max()]))[:, 0]
    first = int(min(reach[0], counts.start.min()))
    stop = int(max(reach[1] + ladder.band_size, counts.start.max() + counts.values.shape[1]))
    ones = counts.window(first, stop - first).astype(float)
    total = np.empty((len(counts), len(inputs)))
    for columns in chunks(len(inputs), stop - first):
        high, low = (
            np.maximum(curve(inputs[columns], np.arange(first, stop)[:, None]), _IMPOSSIBLE)
            for curve in (ladder.decisions.logcdf, ladder.decisions.logsf)
        )
        total[:, columns] = ones @ high + (ladder.redundancy - ones) @ low
    return total


def exact_log_weights(counts: Counts, coarse: CountPosterior) -> Iterator[tuple[Ints, slice, Floats]]:
    """Groups of samples, the cells that their total counts leave open, and the exact log posterior over those."""
    totals = counts.totals()
    order = np.argsort(totals, kind="stable")
    rising = totals[order]
    for block in coarse.blocks():
        group = order[slice(*np.searchsorted(rising, [block.counts.start, block.counts.stop]))]
        if not len(group):
            continue
        lowest, highest = (coarse.support(int(total), block.cells) for total in totals[group[[0, -1]]])
        cells = slice(lowest.start, highest.stop)
        for rows in chunks(len(group), cells.stop - cells.start + counts.values.shape[1]):
            weights = log_likelihood(counts.take(group[rows]), coarse.points[cells]) + coarse.log_priors[cells]
            yield group[rows], cells, weights


def exact_posteriors(counts: Counts, prior: Prior) -> Iterator[tuple[Ints, Posterior]]:
    """Groups of samples, by their rows, and each group's posterior."""
    coarse = CountPosterior(counts.ladder, prior)
    for rows, cells, weights in exact_log_weights(counts, coarse):
        yield rows, coarse.posterior(cells, weights)


def maximum_likelihood(counts: Counts) -> Floats:
    """The likeliest input in the range (eq. 19), sought within seven standard deviations of the plain count's."""
    volts = np.empty(len(counts))
    for rows, posterior in exact_posteriors(counts, Prior.from_spec(None, counts.ladder)):
        volts[rows] = posterior.mode()
    return volts


def linear_estimate(counts: Counts, first: Ints, window: int) -> Floats:
    """`x0 + (S - E_x0[S]) / I′(x0)` (eq. 31) over the window that starts at `first`; `x0` where that tells nothing."""
    ladder = counts.ladder
    centres = ladder.centres(window)[first]
    laws, where = ladder.decisions, (centres[:, None], first[:, None] + np.arange(window))
    slopes = laws.slope(*where)
    score = (slopes * (counts.window(first, window) - ladder.redundancy * laws.cdf(*where))).sum(axis=1)
    information = ladder.redundancy * (slopes * laws.pdf(*where)).sum(axis=1)
    return centres + np.divide(score, information, out=np.zeros(len(score)), where=information * laws.sigma**2 > 1e-100)


def plain_count(counts: Counts) -> Floats:
    """The total count read as a straight line: `r` counts to a level or, with one level, `r f` to a volt."""
    ladder = counts.ladder
    steps, medians = counts.totals() / ladder.redundancy - 0.5, np.sort(ladder.decisions.medians)
    if len(medians) == 1:
        return medians + steps / ladder.decisions.pdf(medians)
    below = np.clip(np.floor(steps).astype(int), 0, len(ladder.levels) - 2)
    return medians[below] + (steps - below) * np.diff(medians)[below]
