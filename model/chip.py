"""A simulated chip: thresholds drawn once, then comparator words for any input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, Seed, chunks
from .compiler import PlanLike, compile_plan
from .errors import InputError
from .plan import Plan
from .words import Words, pack, word_bytes

_NOISE_SIGMAS = 6
_TABLE_BYTES = 1 << 25
_CELLS_PER_COMPARATOR = 16


@dataclass(frozen=True, eq=False)
class Chip:
    plan: Plan
    thresholds: Floats  # [n, r] in volts; ∓inf for a comparator stuck high or low
    noise: float
    rng: np.random.Generator

    @classmethod
    def draw(cls, source: PlanLike, seed: Seed = 0, *, stuck: float = 0.0, noise: float | None = None) -> Self:
        """A chip of this spec or plan. `stuck` is the share of dead comparators; `noise` overrides the spec's."""
        if not 0 <= stuck <= 1:
            raise InputError(f"stuck = {stuck}: must be a share from 0 to 1")
        if noise is not None and not 0 <= noise < np.inf:
            raise InputError(f"noise = {noise}: must be 0 or more volts")
        plan = compile_plan(source)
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
        words = self._quiet_words(self._thresholds_below(inputs))
        if self.noise:
            self._add_noise(words, inputs)
        return words

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.thresholds, axis=None, kind="stable")

    @cached_property
    def _sorted(self) -> Floats:
        return self.thresholds.ravel()[self._order]

    @cached_property
    def _bits(self) -> Ints:
        """Where each comparator is in the word, lowest threshold first."""
        return self.plan.comparators - 1 - self._order if self.plan.spec.array.reversed else self._order

    def _thresholds_below(self, inputs: Floats) -> Ints:
        """How many thresholds each input has reached. A long run looks most up in a grid, which beats bisection."""
        if len(inputs) < 2 * self.plan.comparators + 1000:
            return np.searchsorted(self._sorted, inputs, side="right")
        ones = np.empty(len(inputs), np.intp)
        for rows in chunks(len(inputs), 1, 1 << 14):
            found = self._grid.take(self._cell(inputs[rows]))
            unsure = np.flatnonzero(found < 0)
            found[unsure] = np.searchsorted(self._sorted, inputs[rows][unsure], side="right")
            ones[rows] = found
        return ones

    def _cell(self, volts: Floats) -> Ints:
        """Never falls as the voltage rises, so a threshold in a lower cell than an input is below that input."""
        ladder, cells = self.plan.ladder, _CELLS_PER_COMPARATOR * self.plan.comparators
        low, high = ladder.levels[0] - 4 * ladder.offsets.sigma, ladder.levels[-1] + 4 * ladder.offsets.sigma
        return ((np.clip(volts, low, high) - low) * (cells / (high - low))).astype(np.intp)

    @cached_property
    def _grid(self) -> Ints:
        """The thresholds below each cell, or -1 for a cell that holds one."""
        held = np.bincount(self._cell(self._sorted), minlength=_CELLS_PER_COMPARATOR * self.plan.comparators + 1)
        return np.where(held, -1, held.cumsum()).astype(np.int32)

    @cached_property
    def _stride(self) -> int:
        return 1 + self.plan.comparators * word_bytes(self.plan.comparators) // _TABLE_BYTES

    @cached_property
    def _table(self) -> Words:
        """Without noise a chip has only `n r + 1` words. This holds all, or every `_stride`-th on a large array."""
        rows = -(-(np.arange(self.plan.comparators) + 1) // self._stride)
        steps = np.zeros((rows[-1] + 1, word_bytes(self.plan.comparators)), np.uint8)
        self._flip(steps, rows, np.arange(self.plan.comparators))
        steps[0] = pack(np.full((1, self.plan.comparators), self.plan.spec.array.inverted))
        return np.bitwise_xor.accumulate(steps, axis=0)

    def _flip(self, words: Words, rows: Ints, ranks: Ints) -> None:
        bits = self._bits[ranks]
        np.bitwise_xor.at(words.reshape(-1), rows * words.shape[1] + (bits >> 3), (1 << (bits & 7)).astype(np.uint8))

    def _quiet_words(self, ones: Ints) -> Words:
        if self._stride == 1:
            return self._table.take(ones, axis=0)
        words = self._table.take(ones // self._stride, axis=0)
        for missing in range(1, self._stride):
            rows = np.flatnonzero(ones % self._stride >= missing)
            self._flip(words, rows, ones[rows] - missing)
        return words

    def _add_noise(self, words: Words, inputs: Floats) -> None:
        """Only comparators near the input can decide otherwise, so only those draw noise."""
        reach = _NOISE_SIGMAS * self.noise
        start = self._thresholds_below(inputs - reach)
        near = self._thresholds_below(inputs + reach) - start
        for rows in chunks(len(inputs), int(near.max(initial=0)), 1 << 16):
            sizes = near[rows]
            sample = np.repeat(np.arange(rows.start, rows.stop), sizes)
            ranks = np.arange(len(sample)) + np.repeat(start[rows] - (sizes.cumsum() - sizes), sizes)
            margin = np.abs(inputs.take(sample) - self._sorted.take(ranks))
            # Noise is symmetric, so it overturns a decision with the same chance on either side of the threshold.
            overturned = np.flatnonzero(self.rng.standard_normal(len(ranks), np.float32) * self.noise > margin)
            self._flip(words, sample[overturned], ranks[overturned])
