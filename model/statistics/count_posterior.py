"""What the total count `K`, which is the absolute table index, tells about the input.

The log likelihood is taken as `∫ (K - μ) dθ`, with `μ(x)` the count's mean and `dθ = dμ / variance`. That is exact for
one level, for a sparse ladder and for logistic offsets; elsewhere it has the right mean and variance. Its peak is the
`ml` table's entry, it needs no sum over levels for each `K`, and it stays monotonic far into the tails.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.bayes import Posterior, Rule

from .inversion import transition_grid
from .ladder import Ladder
from .priors import Alphabet, Prior

# Cells this far below the likeliest, in log probability, are left out.
_NEGLIGIBLE = 25.0
_BLOCK = 1 << 14
# Where every level is certain, θ is infinitely steep: a step this large rules out any other count.
_CERTAIN_STEP = 50.0
_LEAST_VARIANCE = 1e-9


class Tile(NamedTuple):
    counts: slice
    cells: slice


class CountPosterior:
    """The candidates for `x` are `points`: the alphabet's symbols, or the middles of cells between `edges`."""

    def __init__(self, ladder: Ladder, prior: Prior | Alphabet) -> None:
        self._total = len(ladder.levels) * ladder.redundancy
        marks = prior.symbols if isinstance(prior, Alphabet) else prior.grid()
        grid = transition_grid(ladder.decisions)
        grid = np.union1d(grid[(grid > marks.min()) & (grid < marks.max())], marks)
        mean, variance = ladder.count_moments(grid)
        variance, least = (variance[1:] + variance[:-1]) / 2, _LEAST_VARIANCE * ladder.redundancy
        steps = (np.maximum(np.diff(mean), 0) + _CERTAIN_STEP * least * (variance < least)) / (variance + least)

        if isinstance(prior, Alphabet):
            self.points, self.log_priors = prior.symbols, np.log(prior.shares)
        else:
            self.edges = _cell_edges(grid, steps * np.sqrt(variance), marks)
            self.points, self.log_priors = (self.edges[1:] + self.edges[:-1]) / 2, prior.log_masses(self.edges)
        fine = np.union1d(grid, self.points)
        theta, mean = np.interp(fine, grid, _running_sum(steps)), np.interp(fine, grid, mean)
        places = np.searchsorted(fine, self.points)
        self._theta = theta[places]
        self._rest = self.log_priors - _running_sum((mean[1:] + mean[:-1]) / 2 * np.diff(theta))[places]

    def log_weights(self, counts: Ints, cells: slice) -> Floats:
        """The log posterior `[counts, cells]`, up to a constant for each count."""
        return counts[:, None] * self._theta[cells] + self._rest[cells]

    def support(self, count: int, cells: slice) -> slice:
        """Those of `cells` in which the input may lie, given this count."""
        weights = self.log_weights(np.array([count]), cells)[0]
        likely = cells.start + np.flatnonzero(weights >= weights.max() - _NEGLIGIBLE)
        return slice(max(likely[0] - 1, cells.start), min(likely[-1] + 2, cells.stop))

    def blocks(self) -> Iterator[Tile]:
        """Small blocks, in rising order, that between them cover every count's support."""
        pending = [Tile(slice(0, self._total + 1), slice(0, len(self.points)))]
        while pending:
            counts, cells = block = pending.pop()
            rows = counts.stop - counts.start
            if rows == 1 or rows * (cells.stop - cells.start) <= _BLOCK:
                yield block
                continue
            # The support only rises with the count, so the middle count's bounds those on either side.
            middle = counts.start + rows // 2
            support = self.support(middle, cells)
            pending.append(Tile(slice(middle, counts.stop), slice(support.start, cells.stop)))
            pending.append(Tile(slice(counts.start, middle), slice(cells.start, support.stop)))

    def posterior(self, cells: slice, log_weights: Floats) -> Posterior:
        return Posterior(self.edges[cells.start : cells.stop + 1], log_weights)

    def estimates(self, rule: Rule) -> Floats:
        """Volts for every count, 0 … n r."""
        volts = [self.posterior(cells, weights).estimate(rule) for cells, weights in self._weighed_blocks()]
        return np.maximum.accumulate(np.concatenate(volts))

    def decisions(self) -> Ints:
        """The likeliest symbol for every count."""
        return np.concatenate([cells.start + weights.argmax(axis=1) for cells, weights in self._weighed_blocks()])

    def _weighed_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for counts, cells in self.blocks():
            yield cells, self.log_weights(np.arange(counts.start, counts.stop), cells)


def _running_sum(steps: Floats) -> Floats:
    return np.append(0.0, np.cumsum(steps))


def _cell_edges(grid: Floats, deviations: Floats, marks: Floats) -> Floats:
    """Several cells to each standard deviation of the estimate, of which each step of `grid` holds `deviations`."""
    distance = _running_sum(deviations)
    cells = max(64, int(distance[-1] * np.clip(100_000 / max(distance[-1], 1), 4, 16)))
    edges = np.union1d(np.interp(np.linspace(0, distance[-1], cells + 1)[1:-1], distance, grid), marks)
    # A sliver of a cell would have no middle of its own.
    return edges[np.append(True, np.diff(edges) > 8 * np.spacing(np.abs(edges).max()))]
