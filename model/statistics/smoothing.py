"""A curve through noisy estimates that bends only as far as they give evidence for, and how well it is known.

The curve is a constant plus a Gaussian process. The process's size and length are averaged over, each by its
evidence, so the doubt about a bend that the estimates cannot show stays in the result.
"""

import numpy as np
import scipy  # loads `linalg` on first use
from scipy import special

from stochadc.model.arrays import Floats

# Lengths as shares of the places' span: from one that lets neighbours differ freely to a nearly straight line.
_LENGTHS = (1e-6, 0.25, 1.0, 4.0)
# Sizes in standard errors of one estimate: from far too small to see, to far too large to smooth.
_SIZES = np.geomspace(0.03, 3e4, 25)


def smoothed(places: Floats, estimates: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The curve at these places, and independent modes `[modes, places]` whose sum has its remaining error."""
    root = scipy.linalg.cholesky(covariance, lower=True)
    white = scipy.linalg.solve_triangular(root, np.eye(len(places)), lower=True)
    # In these directions the estimates' errors are independent and of size 1, and a constant does not show.
    contrasts = scipy.linalg.null_space(white.sum(axis=1)[None])
    seen = contrasts.T @ white
    sizes = _SIZES[:, None] ** 2 * np.diag(covariance).mean()
    fits = []
    for length in _LENGTHS:
        distances = np.sqrt(3) * np.abs(places[:, None] - places) / (length * np.ptp(places))
        strengths, axes = scipy.linalg.eigh(seen @ ((1 + distances) * np.exp(-distances)) @ seen.T)
        noise_shares, scores = 1 / (1 + sizes * np.maximum(strengths, 0)), axes.T @ seen @ estimates
        evidence = (np.log(noise_shares) - noise_shares * scores**2).sum(axis=1) / 2
        fits.append((evidence, noise_shares, scores, root @ contrasts @ axes))

    chances = special.softmax([fit[0] for fit in fits])
    correction, doubt = np.zeros(len(places)), covariance.copy()
    for chance, (_, noise_shares, scores, axes) in zip(chances, fits, strict=True):
        corrections = (noise_shares * scores) @ axes.T
        correction += chance @ corrections
        doubt += (corrections.T * chance) @ corrections - (axes * (chance @ noise_shares)) @ axes.T
    variances, modes = scipy.linalg.eigh(doubt - np.outer(correction, correction))
    return estimates - correction, (modes * np.sqrt(np.maximum(variances, 0))).T
