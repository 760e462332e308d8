"""Each comparator's threshold and noise, from the array's words on a ramp or a sine.

The share of the time that a comparator is low gives its threshold. A quiet comparator is high in exactly those samples
that have the most ones; how far it departs from that order gives its noise.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, special

from stochadc.model.arrays import Bools, Floats, Ints, chunks
from stochadc.model.errors import InputError
from stochadc.model.fitting.waveform import Ends, Overview, Stimulus, quantile
from stochadc.model.plan import Plan
from stochadc.model.words import Words, reorient, unpack

# A comparator is called dead when chance would put its threshold outside the sweep on fewer chips than this share.
_FALSE_ALARMS = 0.01
_NEIGHBOURS = 4
# The share of σ by which uneven sampling of the input may misplace the thresholds.
_COVERAGE_ERROR = 0.1


@dataclass(frozen=True)
class Health:
    """Arrays are `[levels, redundancy]`, in volts. A comparator that never switched has a threshold of ∓inf."""

    levels: Floats
    thresholds: Floats
    threshold_error: float  # rms, from the record's finite number of phases
    noise: Floats
    dead: Bools
    noisy: Bools
    mean: float  # of the offsets
    sigma: float
    sigma_error: float  # one standard error
    declared_sigma: float
    ends: Ends  # of the sweep: as given, or else as the nominal levels place it

    @property
    def unswept(self) -> Bools:
        """Never switched, but may well have a threshold outside the sweep."""
        return np.isinf(self.thresholds) & ~self.dead

    def figures(self) -> dict[str, Any]:
        """Every result by name, with comparators listed as `[level, number]`."""
        return {
            **{key: getattr(self, key) for key in ("sigma", "sigma_error", "declared_sigma", "mean", "ends")},
            "threshold_error": self.threshold_error,
            "median_noise": np.nanmedian(self.noise),
            "noise_resolution": np.median(_local_spacing(self.thresholds)) / 2,
            **{key: np.argwhere(getattr(self, key)) for key in ("dead", "noisy", "unswept")},
            "stuck_high": np.argwhere(self.dead & (self.thresholds < 0)),
            "thresholds": self.thresholds,
            "noise": self.noise,
        }


def count_ones(plan: Plan, words: Words) -> Ints:
    ones = np.bitwise_count(words).sum(axis=1, dtype=np.int32)
    return plan.comparators - ones if plan.spec.array.inverted else ones


def measure_health(plan: Plan, words: Iterable[Words], ones: Overview, stimulus: Stimulus, ends: Ends | None) -> Health:
    """`ones` is the overview of `count_ones` over the same words."""
    # From here on the overview is the record, and its rows are the samples.
    thinned = Overview(ones.values, 1, len(ones.values))
    stimulus = replace(stimulus, frequency=stimulus.frequency * ones.step)
    samples = stimulus.whole_periods(thinned)
    shares, spreads = _switching(plan, words, ones.values[:samples].astype(int), ones.step)
    switched = (shares > 0) & (shares < 1)
    if switched.sum() < 2:
        raise InputError("fewer than two comparators switch")
    positions = np.where(switched, quantile(stimulus.shape, shares), np.where(shares > 0, np.inf, -np.inf))
    ladder = plan.ladder
    low, high = ends or _ends_from_levels(ladder.levels + ladder.offsets.median, positions)
    threshold_error = (high - low) * float(np.sqrt(np.mean(stimulus.coverage_error(samples, thinned) ** 2)))
    if threshold_error > (allowed := _COVERAGE_ERROR * ladder.offsets.sigma):
        raise InputError(stimulus.uneven_coverage(samples, int((high - low) / allowed)))
    thresholds = low + (high - low) * positions
    slopes = np.pi / 2 * np.sin(np.pi * shares) if stimulus.shape == "sine" else 1
    noise = np.where(switched, (high - low) * slopes * spreads, np.nan)
    spacing = _local_spacing(thresholds)
    # The count of ones shares the comparator's own noise, which hides a variance of about noise × spacing / √π.
    noise = np.sqrt(noise**2 + noise * spacing / np.sqrt(np.pi))
    noisy = noise > np.maximum(3 * max(np.nanmedian(noise), ladder.noise), 2 * spacing)

    # The offset of one that never switched is known only to lie past an end of the sweep.
    offsets = np.clip(thresholds, low, high) - ladder.levels[:, None]
    sides = np.where(switched, 0, np.sign(positions))
    mean, sigma = float(np.median(offsets[switched])), max(ladder.offsets.sigma, float(offsets[switched].std()))
    for _ in range(2):
        dead = ~switched & (special.ndtr(-sides * (offsets - mean) / sigma) < _FALSE_ALARMS / plan.comparators)
        usable = ~dead & ~noisy
        mean, sigma = _censored_normal(offsets[usable], sides[usable], mean, sigma)
    error = sigma / np.sqrt(2 * max(1, (usable & switched).sum()))
    return Health(
        ladder.levels,
        thresholds,
        threshold_error,
        noise,
        dead,
        noisy,
        mean,
        sigma,
        error,
        ladder.offsets.sigma,
        (low, high),
    )


def _switching(plan: Plan, words: Iterable[Words], ones: Ints, step: int) -> tuple[Floats, Floats]:
    """For each comparator, the share of every `step`-th word in which it is low, and its noise in such shares."""
    array, histogram = plan.spec.array, np.bincount(ones)
    mid_ranks = (histogram.cumsum() - histogram / 2) / len(ones)
    weights = np.array([np.ones(len(ones)), mid_ranks[ones]])
    sums, read, used = np.zeros((2, plan.comparators)), 0, 0
    for piece in words:
        chosen = piece[-read % step :: step][: len(ones) - used]
        chosen = reorient(chosen, plan.comparators, inverted=array.inverted, reversed=array.reversed)
        for rows in chunks(len(chosen), plan.comparators):
            sums += weights[:, used:][:, rows] @ unpack(chosen[rows], plan.comparators).astype(float)
        read, used = read + len(piece), used + len(chosen)
        if used == len(ones):
            break
    highs, moments = sums.reshape(2, plan.levels, plan.redundancy)
    top_counts, top_moments = (np.append(0, values[::-1].cumsum()) for values in (histogram, histogram * mid_ranks))
    # A step blurred by noise of variance v, in ranks, falls short of a sharp one's moment by v / 2.
    shortfall = (np.interp(highs, top_counts, top_moments) - moments) / len(ones)
    return 1 - highs / len(ones), np.sqrt(np.where(shortfall > 1e-13, 2 * shortfall, 0))


def _ends_from_levels(levels: Floats, positions: Floats) -> Ends:
    ordered = np.sort(positions, axis=1)
    lower, upper = ordered[:, (ordered.shape[1] - 1) // 2], ordered[:, ordered.shape[1] // 2]
    seen = np.isfinite(lower) & np.isfinite(upper)
    if seen.sum() < 4:
        raise InputError("with so few levels swept, the volts must come from `ramp` LO HI or `sine` LO HI")
    slope, intercept = np.polyfit(levels[seen], (lower[seen] + upper[seen]) / 2, 1)
    if not slope > 1e-9 / np.ptp(levels):
        raise InputError("the thresholds do not rise with the levels; check the order of the comparator bits")
    return float(-intercept / slope), float((1 - intercept) / slope)


def _local_spacing(thresholds: Floats) -> Floats:
    """The mean gap between the thresholds around each one: the finest noise that their order can show."""
    ordered = np.sort(thresholds[np.isfinite(thresholds)])
    ranks = np.searchsorted(ordered, thresholds)
    below, above = (np.clip(ranks + reach, 0, len(ordered) - 1) for reach in (-_NEIGHBOURS, _NEIGHBOURS))
    return (ordered[above] - ordered[below]) / np.maximum(above - below, 1)


def _censored_normal(offsets: Floats, sides: Floats, mean: float, sigma: float) -> tuple[float, float]:
    """The likeliest mean and deviation, from these first guesses. A side of ±1 marks an offset that is only a bound."""

    def cost(guess: Floats) -> float:
        scores = ((offsets - mean) / sigma - guess[0]) / np.exp(guess[1])
        return float(np.mean(np.where(sides == 0, scores**2 / 2 + guess[1], -special.log_ndtr(-sides * scores))))

    shift, log_scale = optimize.minimize(cost, np.zeros(2), bounds=[(-100, 100), (-12, 12)]).x
    return float(mean + sigma * shift), float(sigma * np.exp(log_scale))
