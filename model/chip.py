"""A simulated chip: thresholds drawn once, then comparator words for any input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, chunks
from .errors import InputError
from .plan import Plan
from .words import Words, reorient, word_bytes

Seed = int | np.random.Generator | np.random.SeedSequence
_NOISE_SIGMAS = 6
_TABLE_BYTES = 1 << 25


@dataclass(frozen=True, eq=False)
class Chip:
    plan: Plan
    thresholds: Floats  # [n, r] in volts; ∓inf for a comparator stuck high or low
    noise: float
    rng: np.random.Generator

    @classmethod
    def draw(cls, plan: Plan, seed: Seed = 0, *, stuck: float = 0.0, noise: float | None = None) -> Self:
        """A chip of the plan's spec. `stuck` is the share of dead comparators; `noise` overrides the spec's."""
        if not 0 <= stuck <= 1:
            raise InputError(f"stuck = {stuck}: must be a share from 0 to 1")
        rng, ladder = np.random.default_rng(seed), plan.ladder
        thresholds = ladder.levels[:, None] + ladder.offsets.sample(rng, (plan.levels, plan.redundancy))
        dead = rng.choice(plan.comparators, round(stuck * plan.comparators), replace=False)
        thresholds.flat[dead] = rng.choice([-np.inf, np.inf], len(dead))
        return cls(plan, thresholds, ladder.noise if noise is None else noise, rng)

    def sample(self, volts: ArrayLike) -> Words:
        """The packed word for each input, wired as the spec says."""
        inputs = np.ravel(np.asarray(volts, dtype=float))
        if not np.isfinite(inputs).all():
            raise InputError("the input voltages must be finite")
        words = self._quiet_words(np.searchsorted(self._sorted, inputs, side="right"))
        if self.noise:
            self._add_noise(words, inputs)
        array = self.plan.spec.array
        return reorient(words, self.plan.comparators, inverted=array.inverted, reversed=array.reversed)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.thresholds, axis=None, kind="stable")

    @cached_property
    def _sorted(self) -> Floats:
        return self.thresholds.ravel()[self._order]

    @cached_property
    def _stride(self) -> int:
        return 1 + self.plan.comparators * word_bytes(self.plan.comparators) // _TABLE_BYTES

    @cached_property
    def _table(self) -> Words:
        """Without noise a chip has only `n r + 1` words. This holds all, or every `_stride`-th on a large array."""
        rows = -(-(np.arange(self.plan.comparators) + 1) // self._stride)
        steps = np.zeros((rows[-1] + 1, word_bytes(self.plan.comparators)), np.uint8)
        self._flip(steps, rows, np.arange(self.plan.comparators))
        return np.bitwise_or.accumulate(steps, axis=0)

    def _flip(self, words: Words, rows: Ints, ranks: Ints) -> None:
        bits = self._order[ranks]
        np.bitwise_xor.at(words.reshape(-1), rows * words.shape[1] + (bits >> 3), (1 << (bits & 7)).astype(np.uint8))

    def _quiet_words(self, ones: Ints) -> Words:
        words = self._table.take(ones // self._stride, axis=0)
        for missing in range(1, self._stride):
            rows = np.flatnonzero(ones % self._stride >= missing)
            self._flip(words, rows, ones[rows] - missing)
        return words

    def _add_noise(self, words: Words, inputs: Floats) -> None:
        """Only comparators near the input can decide otherwise, so only those draw noise."""
        reach = _NOISE_SIGMAS * self.noise
        start = np.searchsorted(self._sorted, inputs - reach)
        near = int((np.searchsorted(self._sorted, inputs + reach) - start).max(initial=0))
        for rows in chunks(len(inputs), near):
            ranks = np.minimum(start[rows], self.plan.comparators - near)[:, None] + np.arange(near)
            overdrive = inputs[rows, None] - self._sorted[ranks]
            noisy = overdrive + self.noise * self.rng.standard_normal(ranks.shape, np.float32)
            sample, place = np.nonzero((noisy >= 0) != (overdrive >= 0))
            self._flip(words[rows], sample, ranks[sample, place])
