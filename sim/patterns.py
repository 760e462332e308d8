"""Comparator words that exercise a core: directed cases that can be listed, and random ones that never run out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stochadc.model.arrays import Bools, Ints
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.words import Words, pack, reorient, word_bytes

_SUMS_WITHOUT_TABLE = 4096
_SAMPLES_PER_CHIP_COMPARATOR = 16  # a chip is used this long, so that drawing it is a small part of the cost


@dataclass(frozen=True)
class Directed:
    """Numbered cases. A short run takes an even spread of them, with both ends."""

    cases: int
    make: Callable[[Ints], Words]
    share: float  # of a run, at most
    passes: int = 1  # over the cases, when they are random in part


class Patterns:
    """Every method gives words as they appear on `i_bits`, so wired as the spec says."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self._plan, self._rng = plan, rng
        self._size = word_bytes(plan.comparators)
        self._chip: Chip | None = None
        self._chip_samples = 0

    def directed(self) -> list[Directed]:
        plan = self._plan
        top = plan.comparators if plan.absolute else plan.max_sum
        steps = top if plan.table_size else _SUMS_WITHOUT_TABLE
        return [
            Directed(2, self.constant, 0.02),
            Directed(2 * plan.comparators, self.single_bit, 0.04),
            Directed(plan.levels + 1, self.window_position, 0.16, passes=2),
            Directed(2 * plan.positions, self.extreme_window, 0.08),
            Directed(steps + 1, lambda case: self.table_index(case * top // steps), 0.45, passes=4),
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
        bits[..., 0] = (np.arange(self._plan.levels, dtype=np.int32) + turn) % self._plan.levels < coarse[:, None]
        return self._wired(self._bits(len(coarse)) & ~self._leaders | pack(bits))

    def extreme_window(self, cases: Ints) -> Words:
        """Each window position with all its counts at zero, and with all at `r`."""
        full = np.repeat(cases[:, None] % 2, self._plan.window, axis=1)
        return self._with_window(cases // 2, full * self._plan.redundancy)

    def table_index(self, index: Ints) -> Words:
        """Words that aim at these table indices. Unequal weights and the limits on `Q` make some fall just beside."""
        plan, rng = self._plan, self._rng
        if plan.absolute:
            first = np.clip(index // plan.redundancy - plan.window // 2, 0, plan.positions - 1)
            total: Ints = index - first * plan.redundancy
        else:
            total = index
            first = rng.integers(plan.positions, size=len(index))
        rows = np.broadcast_to(plan.weights, (plan.positions, plan.window))[first]
        even, rest = np.divmod(total[:, None], np.maximum(1, rows.sum(axis=1, keepdims=True)))
        # Levels in random order take one more each while that fits; one that weighs just what is left ends it.
        order = rng.random(rows.shape).argsort(axis=1)
        weights = np.take_along_axis(rows, order, axis=1)
        raised = weights.cumsum(axis=1) <= rest
        fits = ~raised & (weights == rest - (weights * raised).sum(axis=1, keepdims=True))
        counts = np.empty_like(rows)
        np.put_along_axis(counts, order, even + (raised | fits & (fits.cumsum(axis=1) == 1)), axis=1)
        return self._with_window(first, np.minimum(counts, plan.redundancy))

    def chip(self, samples: int) -> Words:
        """A simulated chip, with inputs over the range and a little beyond."""
        ladder = self._plan.ladder
        if self._chip is None or self._chip_samples > _SAMPLES_PER_CHIP_COMPARATOR * self._plan.comparators:
            # Noise is left out: the bit errors and the arbitrary words go further, at a fraction of the cost.
            self._chip = Chip.draw(self._plan, self._rng, stuck=self._rng.choice([0, 0, 0.02]), noise=0)
            self._chip_samples = 0
        self._chip_samples += samples
        margin = 0.05 * ladder.span + ladder.law.sigma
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

    def _with_window(self, first: Ints, counts: Ints) -> Words:
        """These counts from level `first` up, amid a thermometer code whose leaders bring the window there."""
        plan, samples = self._plan, np.arange(len(first))[:, None]
        level = np.arange(plan.levels)
        below, above = level < first[:, None], level >= first[:, None] + plan.window
        bits = np.repeat(below[..., None], plan.redundancy, axis=2)
        inside = self._ones_anywhere(counts)
        bits[samples, first[:, None] + np.arange(plan.window)] = inside
        excess = inside[..., 0].sum(axis=1, keepdims=True) - plan.window // 2
        # Where Q is clamped, it may as well be further out.
        excess = np.where((excess < 0) & (first[:, None] == 0), 0, excess)
        excess = np.where((excess > 0) & (first[:, None] == plan.positions - 1), 0, excess)
        bits[..., 0] ^= below & (level < excess) | above & (level >= plan.levels + excess)
        return self._wired(pack(bits))

    def _ones_anywhere(self, counts: Ints) -> Bools:
        """Each count as a run of ones that starts at a random comparator."""
        redundancy = self._plan.redundancy
        start = self._rng.integers(redundancy, size=(*counts.shape, 1), dtype=np.int32)
        place, end = np.arange(redundancy, dtype=np.int32), (start + counts[..., None]).astype(np.int32)
        return (place >= start) & (place < end) | (place < end - redundancy)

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
        """The first comparator of every level, which `Q` counts."""
        return pack([np.arange(self._plan.comparators) % self._plan.redundancy == 0])
