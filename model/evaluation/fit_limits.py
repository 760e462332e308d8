"""The worst that the offsets may credibly be, when their law was fitted to a Monte Carlo run of finite length.

The fit's error is the same on every chip that is made, so it does not average out over them as a chip's own flaws do.
A yield is therefore worked out with the mean and σ at the limits of their confidence intervals.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats
from stochadc.model.statistics.fit_error import FitError
from stochadc.model.statistics.ladder import Ladder

FIT_CONFIDENCE = 0.95


def sigma_limits(fit: FitError) -> Floats:
    """The most by which each level's true σ may exceed the fitted one, as a factor."""
    # The log of a sample's σ is low by its own variance.
    return np.exp(special.ndtri(FIT_CONFIDENCE) * fit.sigma + fit.sigma**2)


def mean_limit(fit: FitError) -> float:
    """The most by which the true means may differ from the fitted ones, rms over the levels. 0 if they are stated."""
    overlaps = fit.mean_modes @ fit.mean_modes.T / fit.mean_modes.shape[1] / fit.runs
    if not (variance := np.trace(overlaps)):
        return 0.0
    # The mean square is nearly an F variate, with the degrees of freedom that match its first two moments.
    freedom = variance**2 / (overlaps**2).sum()
    return float(np.sqrt(variance * special.fdtri(freedom, fit.runs - 1, FIT_CONFIDENCE)))


def at_fit_limits(ladder: Ladder, rng: np.random.Generator) -> Ladder:
    """The ladder with both errors at their limits, the means' in a random direction. Without a fit it is unchanged."""
    if (fit := ladder.fit_error) is None:
        return ladder
    shifts = rng.standard_normal(len(fit.mean_modes)) @ fit.mean_modes
    if shifts.any():
        shifts *= mean_limit(fit) / np.sqrt(np.mean(shifts**2))
    return replace(ladder, thresholds=ladder.thresholds.changed(shifts, sigma_limits(fit)), fit_error=None)
