"""A fresh chip for every sample, drawn as counts: the cost follows the undecided levels, not the comparators."""

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Floats, Ints, chunks
from stochadc.model.plan import Plan
from stochadc.model.statistics.ladder import Ladder

from .references import Counts


def draw_counts(ladder: Ladder, volts: Floats, rng: np.random.Generator) -> tuple[Counts, Ints]:
    """`T_i` and `Q` for each input."""
    start, high, leaders = _draw_leaders(ladder, volts, rng)
    return Counts(ladder, start, leaders + _draw_others(ladder, high, rng)), start + leaders.sum(axis=1)


def convert_sums(plan: Plan, sums: Ints, first: Ints) -> tuple[Ints, Ints]:
    """The golden model from the weighted sum onwards: the table index and the code."""
    index = golden.table_index(plan, sums, first)
    return index, golden.output_table(plan, index, first)[0]


def convert_counts(plan: Plan, counts: Counts, coarse: Ints) -> Ints:
    """The codes of a core with `select = "exact"`."""
    first = golden.first_level(plan, coarse)
    return convert_sums(plan, golden.weighted_sum(plan, counts.window(first, plan.window), first), first)[1]


def draw_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    """The core's code for each input, with the same law as if each had a chip of its own."""
    draw = _folded_codes if plan.fold else _exact_codes
    blocks = chunks(len(volts), plan.ladder.band_size + plan.window, 1 << 16)
    return np.concatenate([draw(plan, volts[rows], rng) for rows in blocks])


def _draw_leaders(ladder: Ladder, volts: Floats, rng: np.random.Generator) -> tuple[Ints, Floats, Ints]:
    """Each level's first comparator is drawn apart from the others, because `Q` and `T_i` both count it."""
    start, overdrive = ladder.band(volts)
    high = ladder.law.cdf(overdrive)
    return start, high, (rng.random(high.shape) < high).astype(np.int32)


def _draw_others(ladder: Ladder, high: Floats, rng: np.random.Generator) -> Ints | int:
    return rng.binomial(ladder.redundancy - 1, high) if ladder.redundancy > 1 else 0


def _exact_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    return convert_counts(plan, *draw_counts(plan.ladder, volts, rng))


def _folded_codes(plan: Plan, volts: Floats, rng: np.random.Generator) -> Ints:
    start, high, leaders = _draw_leaders(plan.ladder, volts, rng)

    def by_bank(values: np.ndarray) -> np.ndarray:
        padded = np.pad(values, ((0, 0), (0, -values.shape[1] % plan.window)))
        return padded.reshape(len(volts), -1, plan.window)

    # Independent bits that are high with chances p have an odd sum with chance (1 - Π (1 - 2p)) / 2.
    odd = (1 - (1 - 2 * by_bank(high)).prod(axis=1)) / 2
    ones = by_bank(leaders).sum(axis=1).astype(int) % 2 + _draw_others(plan.ladder, odd, rng)
    # Each of the bank's levels below the band is all ones, and inverts the XOR.
    below, bank = np.divmod(start[:, None] + np.arange(plan.window), plan.window)
    counts = np.empty_like(ones)
    np.put_along_axis(counts, bank, np.where(below % 2, plan.redundancy - ones, ones), axis=1)
    return golden.trace_counts(plan, counts, start + leaders.sum(axis=1)).code
