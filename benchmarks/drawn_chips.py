"""Chips drawn comparator by comparator and run through the golden model, with none of the compiler's statistics."""

import numpy as np
from scipy import stats

from stochadc.model import golden
from stochadc.model.arrays import Floats
from stochadc.model.plan import Plan
from stochadc.model.words import Words, pack

_INPUTS_A_LEVEL = 24


def moments(plan: Plan) -> tuple[Floats, Floats, Floats]:
    """Each level's mean threshold, σ and noise, read from the spec as spec.md describes it."""
    levels, offsets = plan.ladder.levels, plan.spec.offsets
    mean, sigma, noise = (
        np.interp(levels, *np.transpose(key)) if isinstance(key, tuple) else np.full(len(levels), key or 0.0)
        for key in (offsets.mean, offsets.sigma, offsets.noise)
    )
    return levels + mean, sigma, noise


def thresholds(plan: Plan, rng: np.random.Generator, dead: float = 0.0) -> Floats:
    """`[n, r]`, with normal offsets. Each comparator is stuck high or low with the chance `dead`."""
    mean, sigma, _ = moments(plan)
    volts = rng.normal(mean[:, None], sigma[:, None], (plan.levels, plan.redundancy))
    return np.where(rng.random(volts.shape) < dead, rng.choice([-np.inf, np.inf], volts.shape), volts)


def inputs(plan: Plan, rng: np.random.Generator) -> Floats:
    """An even ramp over the range, from a random start."""
    count = max(512, _INPUTS_A_LEVEL * plan.levels)
    return plan.ladder.low + plan.ladder.span * (np.arange(count) + rng.random()) / count


def error(plan: Plan, words: Words, volts: Floats) -> Floats:
    """The mean square error of each ramp, in words that hold one or several."""
    return np.mean((plan.volts(golden.convert(plan, words)[0]).reshape(-1, len(volts)) - volts) ** 2, axis=1)


def chip_errors(plan: Plan, chips: int, dead: float = 0.0, seed: int = 0) -> Floats:
    """The mean square error of each chip. Plans of one array get the same chips from the same seed."""
    rng, noise, errors = np.random.default_rng(seed), moments(plan)[2][:, None], np.empty(chips)
    for chip in range(chips):
        volts, drawn = inputs(plan, rng), thresholds(plan, rng, dead)
        if noise.any():
            drawn = drawn + noise * rng.standard_normal((len(volts), *drawn.shape))
        errors[chip] = error(plan, pack(volts[:, None, None] > drawn), volts)[0]
    return errors


def error_over_bound(plan: Plan, samples: int, seed: int = 0, *, truth: Plan | None = None) -> float:
    """The mean square error over the mean CRLB, with a fresh chip of the plan, or of `truth`, for each input."""
    rng, (mean, sigma, noise) = np.random.default_rng(seed), moments(truth or plan)
    volts, spread = plan.ladder.low + plan.ladder.span * (np.arange(samples) + 0.5) / samples, np.hypot(sigma, noise)
    squares = bounds = 0.0
    for part in np.array_split(volts, 1 + samples * plan.comparators // (1 << 22)):
        scores = (part[:, None] - mean) / spread
        high = stats.norm.cdf(scores).astype(np.float32)[..., None]
        bits = rng.random((len(part), plan.levels, plan.redundancy), np.float32) < high
        squares += len(part) * error(plan, pack(bits), part)[0]
        logs = 2 * stats.norm.logpdf(scores) - stats.norm.logcdf(scores) - stats.norm.logsf(scores)
        bounds += np.sum(1 / (plan.redundancy * (np.exp(logs) / spread**2).sum(axis=1)))
    return squares / bounds


def worst_single_loss(plan: Plan, chips: int, seed: int = 0) -> Floats:
    """For each chip, the most ramp ENOB that it loses when any one voter sticks, high or low."""
    rng, losses = np.random.default_rng(seed), np.empty(chips)
    byte, bit = np.divmod(np.add.outer(np.arange(plan.levels) * plan.redundancy, range(plan.voters)).ravel(), 8)
    faults, masks = np.arange(len(bit)), (1 << bit).astype(np.uint8)[:, None]
    for chip in range(chips):
        volts = inputs(plan, rng)
        healthy = pack(volts[:, None, None] > thresholds(plan, rng))
        words = np.tile(healthy, (2, len(faults), 1, 1))
        words[0, faults, :, byte] |= masks
        words[1, faults, :, byte] &= ~masks
        worst = error(plan, words.reshape(-1, healthy.shape[1]), volts).max()
        losses[chip] = np.log2(worst / error(plan, healthy, volts)[0]) / 2
    return losses
