"""A fresh chip for every sample, drawn as counts: the cost follows the undecided levels, not the comparators."""

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Bools, Floats, Ints, chunks
from stochadc.model.plan import Plan, PrunedCount
from stochadc.model.references import Counts
from stochadc.model.statistics.ladder import Ladder


def draw_counts(ladder: Ladder, volts: Floats, rng: np.random.Generator, voters: int = 1) -> tuple[Counts, Ints]:
    """`T_i` and `Q` for each input."""
    start, high, leaders = _draw_voters(ladder, volts, rng, voters)
    ones = leaders.sum(axis=0, dtype=np.int32)
    counts = Counts(ladder, start, ones + _draw_others(ladder, high, rng, voters))
    return counts, start + (ones > voters // 2).sum(axis=1)


def convert_sums(plan: Plan, sums: Ints, first: Ints) -> tuple[Ints, Ints]:
    """The golden model from the weighted sum onwards: the table index and the code."""
    index = golden.table_index(plan, sums, first)
    return index, golden.output_table(plan, index, first)[0]


def convert_counts(plan: Plan, counts: Counts, coarse: Ints) -> Ints:
    """The codes of a core whose window `Q` selects."""
    first = golden.first_level(plan, coarse)
    return convert_sums(plan, golden.weighted_sum(plan, counts.window(first, plan.window), first), first)[1]


def draw_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    """The core's code for each input, as if each had a chip of its own with offsets and noise and no other flaw."""
    draw = _folded_codes if plan.fold else _stepped_codes if plan.selects_by_steps else _exact_codes
    blocks = chunks(len(volts), plan.ladder.band_size + plan.window, 1 << 16)
    return np.concatenate([draw(plan, volts[rows], rng) for rows in blocks])


def _draw_voters(ladder: Ladder, volts: Floats, rng: np.random.Generator, voters: int) -> tuple[Ints, Floats, Bools]:
    """The band's lowest level, each level's chance of a high bit, and the voters' bits, `[voters, samples, band]`.

    The voters are drawn apart from a level's other comparators, because they also place the window.
    """
    start, high = ladder.band_chances(volts)
    return start, high, rng.random((voters, *high.shape)) < high


def _draw_others(ladder: Ladder, high: Floats, rng: np.random.Generator, voters: int) -> Ints | int:
    return rng.binomial(ladder.redundancy - voters, high) if ladder.redundancy > voters else 0


def _by_bank(values: np.ndarray, window: int) -> np.ndarray:
    """The last axis split into rows of `window` levels, so that each bank is a column."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % window)])
    return padded.reshape(*values.shape[:-1], -1, window)


def _exact_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    if isinstance(plan.output, PrunedCount):
        kept, (start, high) = plan.output.mask.sum(axis=1), plan.ladder.band_chances(volts)
        ones = rng.binomial(kept[start[:, None] + np.arange(high.shape[1])], high).sum(axis=1)
        return convert_sums(plan, (kept.cumsum() - kept)[start] + ones, np.zeros_like(start))[1]
    return convert_counts(plan, *draw_counts(plan.ladder, volts, rng, plan.voters))


def _stepped_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    start, high, leaders = _draw_voters(plan.ladder, volts, rng, plan.voters)
    window, last_step = plan.window, plan.positions - 2

    def widened(band: np.ndarray, margin: int) -> np.ndarray:
        """With the certain levels on either side: ones below, and zeros above."""
        below = np.ones((*band.shape[:-1], margin), band.dtype)
        return np.concatenate([below, band, np.zeros_like(below)], axis=-1)

    # A live level lies within a window of the band, and the step that makes it live a window lower still.
    levels = start[:, None] + np.arange(-2 * window, high.shape[1] + window)
    places = np.append(plan.step_levels, 0).take(levels, mode="clip") - levels[:, :1]
    votes = widened(leaders.sum(axis=0) > plan.voters // 2, 2 * window)
    votes = np.take_along_axis(votes, places.clip(0, votes.shape[1] - 1), axis=1)
    steps = (levels < 0) | (votes & (levels <= last_step))
    live = steps[:, :-window] & ~steps[:, window:]
    any_high = 1 - (1 - _by_bank(widened(high, window) * live, window)).prod(axis=1)
    ones = _by_bank(widened(leaders, window) & live, window).any(axis=2).sum(axis=0)
    banks = ones + _draw_others(plan.ladder, any_high, rng, plan.voters)
    first = levels[:, 0] + steps.sum(axis=1)
    # The weights are equal, so the order of the banks does not matter.
    return convert_sums(plan, golden.weighted_sum(plan, banks, first), first)[1]


def _folded_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    start, high, (leaders,) = _draw_voters(plan.ladder, volts, rng, 1)
    # Independent bits that are high with chances p have an odd sum with chance (1 - Π (1 - 2p)) / 2.
    odd = (1 - (1 - 2 * _by_bank(high, plan.window)).prod(axis=1)) / 2
    ones = _by_bank(leaders, plan.window).sum(axis=1) % 2 + _draw_others(plan.ladder, odd, rng, 1)
    # Each of the bank's levels below the band is all ones, and inverts the XOR.
    below, bank = np.divmod(start[:, None] + np.arange(plan.window), plan.window)
    counts = np.empty_like(ones)
    np.put_along_axis(counts, bank, np.where(below % 2, plan.redundancy - ones, ones), axis=1)
    return golden.trace_counts(plan, counts, start + leaders.sum(axis=1)).code
