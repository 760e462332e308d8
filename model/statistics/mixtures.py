"""Laws with no closed form: one that is fitted to measured samples, and the sum of an offset and noise."""

from functools import lru_cache

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats, chunks

from .laws import TABLE_SCORES, Function, Law, named_law, tabulated_law

_MOST_HELD_OUT = 1024
# The gain in log likelihood that a narrower kernel must show before it is believed over a normal law.
_EVIDENCE = 4.0


def fitted_law(volts: Floats) -> Law:
    """A smooth law with the samples' mean and variance, and as much of their shape as they give evidence for.

    It is a kernel density whose centres shrink towards the mean as the kernel widens, so the widest is the normal law.
    """
    return _fitted_law(np.sort(volts).tobytes())


# A search or a report compiles many specs that share their offsets.
@lru_cache(maxsize=4)
def _fitted_law(rising: bytes) -> Law:
    volts = np.frombuffer(rising)
    mean, sigma = float(volts.mean()), float(volts.std(ddof=1))
    scores = (volts - mean) / volts.std()
    width = _kernel_width(scores)
    if width == 1:
        return named_law("normal", mean, sigma)
    scores = scores * np.sqrt(1 - width**2)
    # Centres far closer than the kernel is wide act as one.
    _, starts, sizes = np.unique(np.floor(scores / width * 16), return_index=True, return_counts=True)
    centres = mean + sigma * np.add.reduceat(scores, starts) / sizes
    kernel = named_law("normal", 0, sigma * width)
    margin = TABLE_SCORES[-1] * kernel.sigma
    grid = np.linspace(centres[0] - margin, centres[-1] + margin, 2 * len(TABLE_SCORES))
    return _mixture(kernel, centres, np.log(sizes / len(scores)), grid, sigma)


def _kernel_width(scores: Floats) -> float:
    """The width, in standard deviations, at which each sample is best predicted by the others."""
    # Rounded samples must not pass for a law made of spikes.
    narrowest = np.median(np.diff(np.unique(scores)))
    held = np.random.default_rng(0).permutation(scores)[:_MOST_HELD_OUT]

    def fit(width: float) -> float:
        exponents = -(((held[:, None] - held * np.sqrt(1 - width**2)) / width) ** 2) / 2
        np.fill_diagonal(exponents, -np.inf)
        return float((special.logsumexp(exponents, axis=1) - np.log(width)).sum()) + _EVIDENCE * (width == 1)

    return max((float(width) for width in 2 ** -np.arange(0, 6.5, 0.5) if width == 1 or width >= narrowest), key=fit)


@lru_cache(maxsize=4)
def with_noise(static: Law, noise: float) -> Law:
    """The law of a draw from `static` plus normal noise."""
    if static.normal:
        return named_law("normal", static.mean, float(np.hypot(static.sigma, noise)))
    normal = named_law("normal", 0, noise)
    grid = static.ppf(special.ndtr(TABLE_SCORES)) + noise * TABLE_SCORES
    # The narrower law is the one cut into points, so that the wider smooths over the cuts.
    narrow, wide = (normal, static) if noise < static.sigma else (static, normal)
    nodes = np.linspace(-8, 8, 401)
    log_shares = special.log_softmax(-(nodes**2) / 2)
    return _mixture(wide, narrow.ppf(special.ndtr(nodes)), log_shares, grid, float(np.hypot(static.sigma, noise)))


def _mixture(kernel: Law, centres: Floats, log_shares: Floats, grid: Floats, sigma: float) -> Law:
    """Copies of `kernel` moved to `centres`, tabulated over `grid`."""

    def tabulated(curve: Function) -> Floats:
        blocks = (curve(grid[rows, None] - centres) + log_shares for rows in chunks(len(grid), len(centres)))
        return np.concatenate([special.logsumexp(block, axis=1) for block in blocks])

    below, above, density = map(tabulated, (kernel.logcdf, kernel.logsf, kernel.logpdf))
    return tabulated_law(grid, below, above, density, kernel.mean + float(np.exp(log_shares) @ centres), sigma)
