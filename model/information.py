"""Fisher information and the Cramér-Rao bound."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, chunks
from .statistics.inversion import transition_grid
from .statistics.ladder import Ladder
from .statistics.laws import Law
from .statistics.level_laws import Which

# The variance of the total count, over chips, below which the array is taken to be blind.
_BLIND_VARIANCE = 0.01


def slope(law: Law, overdrive: ArrayLike) -> Floats:
    """`η′ = f / (F (1 - F))` at `x - v_i` (eq. 10). It is 0 where the level is certain."""
    return law.slope(overdrive)


def comparator_information(law: Law, overdrive: ArrayLike) -> Floats:
    """What one comparator tells about `x`: `η′ f` (eq. 21)."""
    return law.slope(overdrive) * law.pdf(overdrive)


def level_information(ladder: Ladder, level: Which, volts: ArrayLike) -> Floats:
    """`I_i(x) = r η′_i f_i` of a level, counted from 0, or of several."""
    return ladder.redundancy * ladder.decisions.slope(volts, level) * ladder.decisions.pdf(volts, level)


def window_information(ladder: Ladder, first: int, window: int, volts: ArrayLike) -> Floats:
    """`I′(x)`: the information in `window` levels from `first` upwards."""
    return level_information(ladder, slice(first, first + window), np.asarray(volts)[..., None]).sum(axis=-1)


def mean_slope(law: Law) -> float:
    """`E[η′(V)]`. Times `r / Δv`, it is the information of a dense ladder (eq. 29). Infinite for a bounded law."""
    if law.bounded:
        return np.inf
    edges = law.quantile_grid(4001)
    return float(law.slope((edges[1:] + edges[:-1]) / 2) @ np.diff(law.cdf(edges)))


def array_information(ladder: Ladder, volts: ArrayLike) -> Floats:
    """`I(x) = r Σ η′_i f_i` (eq. 26)."""
    inputs = np.ravel(volts)
    total = np.empty(len(inputs))
    for rows in chunks(len(inputs), ladder.band_size):
        total[rows] = level_information(ladder, ladder.band_levels(inputs[rows]), inputs[rows, None]).sum(axis=1)
    return total.reshape(np.shape(volts))


def crlb(ladder: Ladder, volts: ArrayLike) -> Floats:
    """The least variance of an unbiased estimate of `x`, in V². Infinite where the array tells nothing."""
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / array_information(ladder, volts)


def blind_stretches(ladder: Ladder) -> Floats:
    """`[stretches, 2]`: the parts of the range that 99% of chips give one word for, so that `x` is lost within them."""
    grid = np.unique(np.clip(np.append(transition_grid(ladder.decisions), [-np.inf, np.inf]), ladder.low, ladder.high))
    blind = ladder.count_moments(grid)[1] < _BLIND_VARIANCE
    return grid[np.flatnonzero(np.diff(blind[1:] & blind[:-1], prepend=False, append=False))].reshape(-1, 2)
