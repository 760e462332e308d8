"""A chip as it would be used after a calibration that knew every threshold."""

from dataclasses import replace

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.compiler import with_table
from stochadc.model.compiler.pruned_plan import best_mask, with_mask
from stochadc.model.plan import PrunedCount

from .staircase import quiet_steps

# Equally likely values of a unit normal law, stretched to make up for its missing tails.
_NOISE_SCORES = special.ndtri((np.arange(16) + 0.5) / 16)
_NOISE_SCORES /= _NOISE_SCORES.std()


def ideally_calibrated(chip: Chip) -> Chip:
    """The chip with a table or a mask of its own, and with the drift that follows."""
    plan = chip.plan
    if not isinstance(plan.output, PrunedCount):
        plan = with_table(plan, ideal_table(chip))
    elif np.isfinite(chip.thresholds).sum() >= plan.max_code:
        plan = with_mask(plan, best_mask(plan, chip.thresholds))
    return replace(chip, plan=plan).drifted()


def ideal_table(chip: Chip) -> Floats:
    """Volts for each absolute index: the mean of the slow inputs that give it."""
    steps, ladder = quiet_steps(chip), chip.plan.ladder
    targets = _count_crossings(chip, steps.volts) if chip.noisy else steps.volts
    shares = np.bincount(steps.index, steps.shares)
    seen = np.flatnonzero(shares)
    means = np.bincount(steps.index, steps.shares * targets)[seen] / shares[seen]
    return np.interp(np.arange(chip.plan.comparators + 1), seen, means, ladder.low, ladder.high)


def _count_crossings(chip: Chip, volts: Floats) -> Floats:
    """The inputs at which the noisy chip's mean count equals the quiet chip's count at `volts`."""
    ladder = chip.plan.ladder
    blurred = np.sort(chip.thresholds[..., None] + np.reshape(chip.noise, (-1, 1, 1)) * _NOISE_SCORES, axis=None)
    blurred = np.concatenate([[-np.inf], blurred, [np.inf]])
    passed = np.searchsorted(np.sort(chip.thresholds, axis=None), volts) * len(_NOISE_SCORES)
    return (blurred[passed].clip(ladder.low, ladder.high) + blurred[passed + 1].clip(ladder.low, ladder.high)) / 2
