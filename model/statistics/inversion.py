"""Maximum likelihood as a table: the input whose mean sum is the sum that was seen (eq. 20)."""

import numpy as np

from stochadc.model.arrays import Floats, chunks

from .ladder import Ladder
from .laws import Law

# No finite input has an empty or a full sum as its mean, so those two move in by this share of one count.
_END_SHARE = 0.25
_FLAT = 1e-6


def transition_grid(levels: Floats, law: Law) -> Floats:
    """Rising inputs that resolve every level's transition."""
    anchors = _thinned(levels, law.sigma)
    points = int(np.clip(500_000 // len(anchors), 33, 1025))
    grid = np.unique(anchors[:, None] + law.quantile_grid(points))
    # Where transitions overlap, points pile up.
    return _thinned(grid, law.sigma / np.clip((1 << 17) // len(levels), 3, 64))


def _thinned(volts: Floats, step: float) -> Floats:
    """The first and the last in each step. Keeping both keeps the edges of every gap."""
    changes = np.diff(np.floor((volts - volts[0]) / step)) > 0
    return volts[np.append(True, changes) | np.append(changes, True)]


def _solve(grid: Floats, means: Floats, sums: Floats) -> Floats:
    # Between the levels of a sparse ladder the mean is flat; solving just below and above finds that stretch's middle.
    means = np.maximum.accumulate(means)
    return (np.interp(sums - _FLAT, means, grid) + np.interp(sums + _FLAT, means, grid)) / 2


def invert_count(ladder: Ladder) -> Floats:
    """Volts for every absolute index, 0 … n r."""
    total = len(ladder.levels) * ladder.redundancy
    grid = transition_grid(ladder.levels, ladder.law)
    return _solve(grid, ladder.expected_count(grid), np.clip(np.arange(total + 1), _END_SHARE, total - _END_SHARE))


def invert_sum(ladder: Ladder, weights: Floats, sums: Floats) -> Floats:
    """Volts for these values of `S` in the lowest window position, by inverting `E_x[S]` (eq. 34)."""
    levels = ladder.levels[: len(weights)]
    grid = transition_grid(levels, ladder.law)
    grid = grid[:: 1 + len(grid) * len(levels) // 4_000_000]
    means = np.concatenate(
        [ladder.law.cdf(grid[rows, None] - levels) @ weights for rows in chunks(len(grid), len(levels))]
    )
    full = ladder.redundancy * weights.sum()
    inner = np.clip(sums, _END_SHARE * weights.min(), full - _END_SHARE * weights.min())
    return _solve(grid, ladder.redundancy * means, inner)
