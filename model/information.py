"""Fisher information and the Cramér-Rao bound."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, chunks
from .ladder import Ladder
from .offsets import Law


def slope(law: Law, overdrive: ArrayLike) -> Floats:
    """`η′ = f / (F (1 - F))` at `x - v_i` (eq. 10). It is 0 where the level is certain."""
    with np.errstate(invalid="ignore", over="ignore"):
        slopes = np.exp(law.logpdf(overdrive) - law.logcdf(overdrive) - law.logsf(overdrive))
    return np.where(np.isfinite(slopes), slopes, 0.0)


def comparator_information(law: Law, overdrive: ArrayLike) -> Floats:
    """What one comparator tells about `x`: `η′ f` (eq. 21)."""
    return slope(law, overdrive) * law.pdf(overdrive)


def array_information(ladder: Ladder, volts: ArrayLike) -> Floats:
    """`I(x) = r Σ η′_i f_i` (eq. 26)."""
    inputs = np.ravel(volts)
    total = np.empty(len(inputs))
    for rows in chunks(len(inputs), ladder.band_size):
        total[rows] = comparator_information(ladder.law, ladder.band(inputs[rows])[1]).sum(axis=1)
    return ladder.redundancy * total.reshape(np.shape(volts))


def crlb(ladder: Ladder, volts: ArrayLike) -> Floats:
    """The least variance of an unbiased estimate of `x`, in V². Infinite where the array tells nothing."""
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / array_information(ladder, volts)
