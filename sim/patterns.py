"""Comparator words that exercise a core: directed cases that can be listed, and random ones that never run out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Bools, Ints
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan, PrunedCount
from stochadc.model.words import Words, pack, reorient, unpack, word_bytes

from .reach import Sums, reachable_entries, reachable_positions

_SUMS_WITHOUT_TABLE = 4096
_RANDOM_PLACES = 4  # tries at a window position where an entry is not clipped
_SAMPLES_PER_CHIP_COMPARATOR = 16  # a chip is used this long, so that drawing it is a small part of the cost


@dataclass(frozen=True)
class Directed:
    """Numbered cases. A short run takes an even spread of them, with both ends."""

    cases: int
    make: Callable[[Ints], Words]
    share: float  # of a run, at most
    passes: int = 1  # over the cases, when they are random in part
    required: bool = False  # a complete run takes all of them


class Patterns:
    """Every method gives words as they appear on `i_bits`, so wired as the spec says."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self._plan, self._rng = plan, rng
        self._size = word_bytes(plan.comparators)
        self._chip: Chip | None = None
        self._chip_samples = 0

    def directed(self) -> list[Directed]:
        plan = self._plan
        targets, places = np.flatnonzero(reachable_entries(plan)), np.flatnonzero(reachable_positions(plan))
        if not plan.table_size:
            targets = np.arange(_SUMS_WITHOUT_TABLE + 1) * plan.max_sum // _SUMS_WITHOUT_TABLE
        return [
            Directed(2, self.constant, 0.02),
            Directed(2 * plan.comparators, self.single_bit, 0.04),
            Directed(plan.levels + 1, self.window_position, 0.1, passes=2),
            Directed(2 * plan.positions, self.extreme_window, 0.08),
            Directed(len(places), lambda case: self.clean_window(places[case]), 0.06, required=True),
            Directed(len(targets), lambda case: self.table_index(targets[case]), 0.45, 4, bool(plan.table_size)),
        ]

    def random(self) -> list[Callable[[int], Words]]:
        return [self.chip, self.arbitrary, self.chip_with_bit_errors, self.any_window]

    def constant(self, ones: Ints) -> Words:
        """All zeros or all ones."""
        return self._all_ones * ones[:, None].astype(np.uint8)

    def single_bit(self, cases: Ints) -> Words:
        """A lone zero or a lone one. The last case is the top bit alone."""
        bit = cases // 2
        words = self.constant(1 - cases % 2)
        words[np.arange(len(words)), bit >> 3] ^= (1 << (bit & 7)).astype(np.uint8)
        return words

    def window_position(self, coarse: Ints) -> Words:
        """Random bits, except that `Q` has the given value."""
        # The leaders that are high start at any level, as no real chip would have them.
        turn = self._rng.integers(self._plan.levels, size=(len(coarse), 1), dtype=np.int32)
        bits = np.zeros((len(coarse), self._plan.levels, self._plan.redundancy), bool)
        high = (np.arange(self._plan.levels, dtype=np.int32) + turn) % self._plan.levels < coarse[:, None]
        bits[..., : self._plan.voters] = high[..., None]
        return self._wired(self._bits(len(coarse)) & ~self._leaders | pack(bits))

    def extreme_window(self, cases: Ints) -> Words:
        """Each window position with all its counts at zero, and with all at `r`."""
        full = np.repeat(cases[:, None] % 2, self._plan.window, axis=1)
        return self._with_window(cases // 2, full * self._plan.redundancy)

    def clean_window(self, first: Ints) -> Words:
        """Random counts in a window whose votes are in order, which puts it at exactly this position."""
        plan, majority = self._plan, self._plan.voters // 2 + 1
        counts = self._rng.integers(plan.redundancy - majority + 1, size=(len(first), plan.window))
        counts[:, : plan.window // 2] += majority
        return self._with_window(first, counts, steered=True)

    def table_index(self, index: Ints) -> Words:
        """Words that reach these table indices, if any word does, and where they can, with a code that is not clipped.

        Each way of aiming is tried on the indices that the golden model says are still missed.
        """
        plan, words, scores = self._plan, np.zeros((len(index), self._size), np.uint8), np.full(len(index), -1)
        for aim in self._aims():
            if not len(rows := np.flatnonzero(scores < 2)):
                break
            tried = aim(index[rows])
            result = golden.estimate(plan, tried)
            # An absolute entry is seen in the code even when it is flagged as clipped.
            score = (result.index == index[rows]) * (1 + (plan.absolute | ~result.clipped))
            better = score > scores[rows]
            words[rows[better]], scores[rows[better]] = tried[better], score[better]
        return words

    def _aims(self) -> Iterator[Callable[[Ints], Words]]:
        """The last ones always succeed: with a clean code round it, a window is in place at one end or the other."""
        plan = self._plan
        if isinstance(plan.output, PrunedCount):
            yield self._masked_count
            return
        yield partial(self._aimed, spread=self._even_counts, place=None, steered=False)
        if plan.table_size:
            for place in [None] * _RANDOM_PLACES + [0, plan.positions - 1] * (not plan.absolute):
                yield partial(self._aimed, spread=self._exact_counts, place=place, steered=True)
        if plan.absolute and plan.selects_by_steps and plan.window == 1:
            yield self._counted_at_top

    def _counted_at_top(self, index: Ints) -> Words:
        """A window of one level cannot hold a count that votes high, except at the top, whose vote moves nothing."""
        plan = self._plan
        below_top = plan.comparators - plan.redundancy
        start, place = (below_top - index // plan.redundancy * plan.redundancy)[:, None], np.arange(plan.comparators)
        return self._wired(pack((place >= start) & (place < start + index[:, None])))

    def _aimed(self, index: Ints, spread: Callable[[Ints, Ints], Ints], place: int | None, steered: bool) -> Words:
        plan = self._plan
        if plan.absolute:
            first = np.clip(index // plan.redundancy - plan.window // 2, 0, plan.positions - 1)
            index = index - first * plan.redundancy
        else:
            first = self._rng.integers(plan.positions, size=len(index)) if place is None else np.full(len(index), place)
        return self._with_window(first, spread(index, first), steered=steered)

    def _even_counts(self, total: Ints, first: Ints) -> Ints:
        """Nearly equal counts. With unequal weights, their sum may fall just short."""
        plan = self._plan
        rows = np.broadcast_to(plan.weights, (plan.positions, plan.window))[first]
        even, rest = np.divmod(total[:, None], np.maximum(1, rows.sum(axis=1, keepdims=True)))
        # Levels in random order take one more each while that fits; one that weighs just what is left ends it.
        order = self._rng.random(rows.shape).argsort(axis=1)
        weights = np.take_along_axis(rows, order, axis=1)
        raised = weights.cumsum(axis=1) <= rest
        fits = ~raised & (weights == rest - (weights * raised).sum(axis=1, keepdims=True))
        counts = np.empty_like(rows)
        np.put_along_axis(counts, order, even + (raised | fits & (fits.cumsum(axis=1) == 1)), axis=1)
        return np.minimum(counts, plan.redundancy)

    def _exact_counts(self, total: Ints, first: Ints) -> Ints:
        return self._sums.counts(total)

    def _masked_count(self, count: Ints) -> Words:
        """This many of the counted comparators high, and the others at random."""
        counted = np.flatnonzero(cast(PrunedCount, self._plan.output).mask)
        bits = unpack(self._bits(len(count)), self._plan.comparators)
        turn = self._rng.integers(len(counted), size=(len(count), 1))
        bits[:, counted] = (np.arange(len(counted)) + turn) % len(counted) < count[:, None]
        return self._wired(pack(bits))

    def chip(self, samples: int) -> Words:
        """A simulated chip, with inputs over the range and a little beyond."""
        ladder = self._plan.ladder
        if self._chip is None or self._chip_samples > _SAMPLES_PER_CHIP_COMPARATOR * self._plan.comparators:
            # Noise is left out: the bit errors and the arbitrary words go further, at a fraction of the cost.
            self._chip = Chip.draw(self._plan, self._rng, stuck=self._rng.choice([0, 0, 0.02]), noise=0)
            self._chip_samples = 0
        self._chip_samples += samples
        margin = 0.05 * ladder.span + ladder.decisions.sigma
        return self._chip.sample(self._rng.uniform(ladder.low - margin, ladder.high + margin, samples))

    def chip_with_bit_errors(self, samples: int) -> Words:
        words = self.chip(samples)
        for _ in range(3):
            bit = self._rng.integers(self._plan.comparators, size=samples)
            words[np.arange(samples), bit >> 3] ^= (1 << (bit & 7)).astype(np.uint8)
        return words

    def arbitrary(self, samples: int) -> Words:
        """Independent bits, of which an eighth to seven eighths are high."""
        words = self._bits(samples)
        for _ in range(2):
            kind = self._rng.integers(3, size=samples)
            words[kind == 0] &= self._bits(int((kind == 0).sum()))
            words[kind == 1] |= self._bits(int((kind == 1).sum()))
        return words

    def any_window(self, samples: int) -> Words:
        """Arbitrary bits round every value of `Q`, which arbitrary words alone would keep near the middle."""
        pool = self.window_position(self._rng.integers(self._plan.levels + 1, size=min(samples, 256)))
        leaders = reorient(
            self._leaders, self._plan.comparators, inverted=False, reversed=self._plan.spec.array.reversed
        )
        return self.arbitrary(samples) & ~leaders | np.resize(pool & leaders, (samples, self._size))

    def _with_window(self, first: Ints, counts: Ints, *, steered: bool = False) -> Words:
        """These counts from level `first` up, amid a thermometer code whose votes bring the window there.

        `steered` gives the lower half's ones to its voters first, and the upper half's to them last.
        """
        plan, samples = self._plan, np.arange(len(first))[:, None]
        level, half = np.arange(plan.levels), plan.window // 2
        below, above = level < first[:, None], level >= first[:, None] + plan.window
        bits = np.repeat(below[..., None], plan.redundancy, axis=2)
        start = self._rng.integers(plan.redundancy, size=counts.shape)
        if steered:
            start = np.where(np.arange(plan.window) < half, 0, plan.redundancy - counts)
        bits[samples, first[:, None] + np.arange(plan.window)] = inside = self._runs_of_ones(start, counts)
        # Votes outside the window make up for those inside, unless they would also change its counts.
        if not (plan.selects_by_steps or (plan.fold and steered)):
            excess = (inside[..., : plan.voters].sum(axis=2) > plan.voters // 2).sum(axis=1, keepdims=True) - half
            # Where Q is clamped, it may as well be further out.
            excess = np.where((excess < 0) & (first[:, None] == 0), 0, excess)
            excess = np.where((excess > 0) & (first[:, None] == plan.positions - 1), 0, excess)
            bits[..., : plan.voters] ^= (below & (level < excess) | above & (level >= plan.levels + excess))[..., None]
        return self._wired(pack(bits))

    def _runs_of_ones(self, start: Ints, counts: Ints) -> Bools:
        """Each count as a run of ones from comparator `start`, going round to the level's first."""
        redundancy = self._plan.redundancy
        place, end = np.arange(redundancy, dtype=np.int32), (start + counts)[..., None].astype(np.int32)
        return (place >= start[..., None].astype(np.int32)) & (place < end) | (place < end - redundancy)

    def _bits(self, samples: int) -> Words:
        size = samples * self._size
        raw = self._rng.bit_generator.random_raw(-(-size // 8)).astype("<u8", copy=False).view(np.uint8)
        words = raw[:size].reshape(samples, self._size)
        words[:, -1] &= self._all_ones[0, -1]
        return words

    def _wired(self, words: Words) -> Words:
        array = self._plan.spec.array
        return reorient(words, self._plan.comparators, inverted=array.inverted, reversed=array.reversed)

    @cached_property
    def _all_ones(self) -> Words:
        return pack(np.ones((1, self._plan.comparators)))

    @cached_property
    def _leaders(self) -> Words:
        """The voters of every level, which `Q` counts."""
        return pack([np.arange(self._plan.comparators) % self._plan.redundancy < self._plan.voters])

    @cached_property
    def _sums(self) -> Sums:
        return Sums(self._plan)
