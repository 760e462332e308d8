"""Each comparator's threshold and noise, from the array's words on a ramp or a sine.

The share of the time that a comparator is low gives its threshold. A quiet comparator is high in exactly those samples
that have the most ones; how far it departs from that order gives its noise.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from stochadc.model.arrays import Bools, Floats, Ints, chunks
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.words import Words, reorient, unpack

from .overview import Overview
from .waveform import Ends, Stimulus, quantile, steepness

_NEIGHBOURS = 4  # on each side, over which the gap between thresholds is averaged
_FEWEST_LEVELS = 4  # to fit a gain and an offset to


@dataclass(frozen=True, repr=False)
class Comparators:
    """Arrays are `[levels, redundancy]`, in the spec's unit. One that never switched has a threshold of ∓inf."""

    thresholds: Floats
    threshold_error: float  # rms, from the record's finite number of phases
    noise: Floats
    noisy: Bools
    ends: Ends  # of the sweep: as given, or else as the nominal levels place it


def count_ones(plan: Plan, words: Words) -> Ints:
    ones = np.bitwise_count(words).sum(axis=1, dtype=np.int32)
    return plan.comparators - ones if plan.spec.array.inverted else ones


def measure_comparators(
    plan: Plan, words: Iterable[Words], ones: Overview, stimulus: Stimulus, ends: Ends | None, allowed_error: float
) -> Comparators:
    """`ones` is the overview of `count_ones` over the same words. Too large a `threshold_error` is refused."""
    # From here on the overview is the record, and its rows are the samples.
    thinned = Overview(ones.values, 1, len(ones.values))
    stimulus = replace(stimulus, frequency=stimulus.frequency * ones.step)
    samples = stimulus.whole_periods(thinned)
    shares, spreads = _switching(plan, words, ones.values[:samples].astype(int), ones.step)
    switched = (shares > 0) & (shares < 1)
    positions = sweep_positions(quantile(stimulus.shape, shares))
    low, high = ends or ends_from_levels(plan.ladder, positions)
    if (threshold_error := (high - low) * stimulus.coverage_rms(samples, thinned)) > allowed_error:
        raise InputError(stimulus.uneven_coverage(samples, int((high - low) / allowed_error)))
    thresholds = low + (high - low) * positions
    noise = np.where(switched, (high - low) * steepness(stimulus.shape, shares) * spreads, np.nan)
    spacing = local_spacing(thresholds)
    # The count of ones shares the comparator's own noise, which hides a variance of about noise × spacing / √π.
    noise = np.sqrt(noise**2 + noise * spacing / np.sqrt(np.pi))
    return Comparators(thresholds, threshold_error, noise, too_noisy(plan.ladder, noise, 2 * spacing), (low, high))


def sweep_positions(levels: Floats) -> Floats:
    """Thresholds as shares of the sweep, with ∓inf for those of comparators that never switched."""
    switched = (levels > 0) & (levels < 1)
    if switched.sum() < 2:
        raise InputError("fewer than two comparators switch")
    return np.where(switched, levels, np.where(levels > 0, np.inf, -np.inf))


def too_noisy(ladder: Ladder, noise: Floats, resolution: Floats | float) -> Bools:
    """Over three times the median and the declared noise, and over what the measurement resolves."""
    return noise > np.maximum(3 * np.maximum(np.nanmedian(noise), ladder.noises[:, None]), resolution)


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


def ends_from_levels(ladder: Ladder, positions: Floats) -> Ends:
    """The sweep's ends, from the line through each level's median threshold."""
    ordered = np.sort(positions, axis=1)
    lower, upper = ordered[:, (ordered.shape[1] - 1) // 2], ordered[:, ordered.shape[1] // 2]
    seen = np.isfinite(lower) & np.isfinite(upper)
    if seen.sum() < _FEWEST_LEVELS:
        raise InputError("with so few levels swept, `ramp` or `sine` needs the input's end points")
    levels = ladder.thresholds.medians
    slope, intercept = np.polyfit(levels[seen], (lower[seen] + upper[seen]) / 2, 1)
    if not slope > 1e-9 / np.ptp(levels):
        raise InputError("the thresholds do not rise with the levels; check the order of the comparator bits")
    return float(-intercept / slope), float((1 - intercept) / slope)


def local_spacing(thresholds: Floats) -> Floats:
    """The mean gap between the thresholds around each one: the finest noise that their order can show."""
    ordered = np.sort(thresholds[np.isfinite(thresholds)])
    ranks = np.searchsorted(ordered, thresholds)
    below, above = (np.clip(ranks + reach, 0, len(ordered) - 1) for reach in (-_NEIGHBOURS, _NEIGHBOURS))
    return (ordered[above] - ordered[below]) / np.maximum(above - below, 1)
