"""Maximum likelihood as a table: the input whose mean sum is the sum that was seen (eq. 20)."""

import numpy as np

from stochadc.model.arrays import Bools, Floats, chunks

from .ladder import Ladder
from .level_laws import LevelLaws

# No finite input has an empty or a full sum as its mean, so those two move in by this share of one count.
_END_SHARE = 0.25
_FLAT = 1e-6


def transition_grid(laws: LevelLaws, count: int | None = None) -> Floats:
    """Rising inputs that resolve the transition of every level, or of the lowest `count`."""
    order, sigma = np.argsort(laws.origins[:count], kind="stable"), laws.sigmas[:count].min()
    anchors = order[_thinned(laws.origins[order], sigma), None]
    points = int(np.clip(500_000 // len(anchors), 33, 1025))
    grid = np.unique(laws.origins[anchors] + laws.scales[anchors] * laws.typical.quantile_grid(points))
    # Where transitions overlap, points pile up.
    return grid[_thinned(grid, sigma / np.clip((1 << 17) // len(order), 3, 64))]


def _thinned(volts: Floats, step: float) -> Bools:
    """Which rising volts are the first or the last in their step. Keeping both keeps the edges of every gap."""
    changes = np.diff(np.floor((volts - volts[0]) / step)) > 0
    return np.append(True, changes) | np.append(changes, True)


def _solve(grid: Floats, means: Floats, sums: Floats) -> Floats:
    # Between the levels of a sparse ladder the mean is flat; solving just below and above finds that stretch's middle.
    means = np.maximum.accumulate(means)
    return (np.interp(sums - _FLAT, means, grid) + np.interp(sums + _FLAT, means, grid)) / 2


def invert_count(ladder: Ladder) -> Floats:
    """Volts for every absolute index, 0 … n r."""
    total = len(ladder.levels) * ladder.redundancy
    grid = transition_grid(ladder.decisions)
    return _solve(grid, ladder.expected_count(grid), np.clip(np.arange(total + 1), _END_SHARE, total - _END_SHARE))


def invert_sum(ladder: Ladder, weights: Floats, sums: Floats) -> Floats:
    """Volts for these values of `S` in the lowest window position, by inverting `E_x[S]` (eq. 34)."""
    window = len(weights)
    grid = transition_grid(ladder.decisions, window)
    grid = grid[:: 1 + len(grid) * window // 4_000_000]
    means = np.concatenate(
        [ladder.decisions.cdf(grid[rows, None], slice(window)) @ weights for rows in chunks(len(grid), window)]
    )
    full = ladder.redundancy * weights.sum()
    inner = np.clip(sums, _END_SHARE * weights.min(), full - _END_SHARE * weights.min())
    return _solve(grid, ladder.redundancy * means, inner)
