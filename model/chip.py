"""A simulated chip: thresholds drawn once, then comparator words for any input."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, Seed, chunks
from .compiler import PlanLike, compile_plan
from .errors import InputError
from .plan import Plan
from .spec.array import TimingSpec
from .statistics.ladder import Ladder
from .words import Words, pack, word_bytes

_NOISE_SIGMAS = 6
_TABLE_BYTES = 1 << 25
_CELLS_PER_COMPARATOR = 16


@dataclass(frozen=True, eq=False)
class Chip:
    """One chip's comparators, and the plan of the core that reads them. Get one from `Chip.draw`."""

    plan: Plan
    thresholds: Floats  # [n, r] in volts; ∓inf for a comparator stuck high or low
    noise: float | Floats  # rms; one for each level if they differ
    rng: np.random.Generator
    drift: float = 0.0
    timing: TimingSpec | None = None
    delays: float | Floats = 0.0  # [n, r]: the seconds by which each comparator samples late

    @classmethod
    def draw(
        cls,
        source: PlanLike,
        seed: Seed = 0,
        *,
        stuck: float | None = None,
        noise: float | None = None,
        truth: Ladder | None = None,
    ) -> Self:
        """A chip with every flaw that its spec names or, if the spec is wrong, those of the ladder `truth`.

        `noise` replaces the spec's. `stuck` kills exactly that share of the comparators, in place of the spec's chance.
        """
        if stuck is not None and not 0 <= stuck <= 1:
            raise InputError(f"stuck = {stuck}: must be a share from 0 to 1")
        if noise is not None and not 0 <= noise < np.inf:
            raise InputError(f"noise = {noise}: must be 0 or more")
        plan, rng = compile_plan(source), np.random.default_rng(seed)
        ladder = truth or plan.ladder
        thresholds = ladder.thresholds.sample(rng, plan.redundancy)
        delays: float | Floats = 0.0
        if has_flaws(ladder):
            # All are drawn if any is, so that one seed gives the same chip with a flaw and without it.
            sag, (shared, late) = rng.standard_normal(), rng.standard_normal((2, plan.levels, 1))
            thresholds += ladder.shared * shared - ladder.bow * sag * bow_shape(ladder)[:, None]
            luck, chance = rng.random(thresholds.shape), ladder.stuck if stuck is None else 0
            thresholds[luck < chance] = np.inf
            thresholds[luck < chance / 2] = -np.inf
            if ladder.timing:
                delays = ladder.timing.level_skew * late + ladder.timing.skew * rng.standard_normal(thresholds.shape)
        if stuck:
            dead = rng.choice(plan.comparators, round(stuck * plan.comparators), replace=False)
            thresholds.flat[dead] = rng.choice([-np.inf, np.inf], len(dead))
        own_noise = ladder.noises if np.ptp(ladder.noises) else ladder.noise
        return cls(plan, thresholds, own_noise if noise is None else noise, rng, ladder.drift, ladder.timing, delays)

    def __repr__(self) -> str:
        return f"<Chip {self.plan.levels} x {self.plan.redundancy}, {np.isinf(self.thresholds).sum()} stuck>"

    @cached_property
    def noisy(self) -> bool:
        return bool(np.any(self.noise))

    def sample(self, volts: ArrayLike) -> Words:
        """The packed word for each input, wired as the spec says. The inputs stand still, so timing plays no part."""
        inputs = np.ravel(np.asarray(volts, dtype=float))
        if not np.isfinite(inputs).all():
            raise InputError("the inputs must be finite")
        words = self._quiet_words(self._thresholds_below(inputs))
        if self.noisy:
            self._add_noise(words, inputs)
        return words

    def sample_sine(self, phases: ArrayLike) -> Words:
        """The words for a sine that fills the range, at these phases in radians, with the clock's jitter and skew."""
        ladder, angles = self.plan.ladder, np.ravel(np.asarray(phases, dtype=float))
        if self.timing:
            angles = angles + self.rng.normal(0, 2 * np.pi * self.timing.frequency * self.timing.jitter, len(angles))
        volts, rising = ladder.low + ladder.span * (1 + np.sin(angles)) / 2, np.cos(angles) >= 0
        words = np.empty((len(angles), word_bytes(self.plan.comparators)), np.uint8)
        words[rising], words[~rising] = self.on_slope(1).sample(volts[rising]), self.on_slope(-1).sample(volts[~rising])
        return words

    def on_slope(self, direction: int) -> Self:
        """The chip as the rising (1) or falling (-1) half of that sine finds it: a late comparator turns early."""
        if not self.timing:
            return self
        ladder = self.plan.ladder
        heights = 2 * (self.thresholds - ladder.low) / ladder.span - 1
        phases = np.arcsin(np.clip(heights, -1, 1)) - direction * 2 * np.pi * self.timing.frequency * self.delays
        moved = ladder.low + ladder.span * (1 + np.sin(np.clip(phases, -np.pi / 2, np.pi / 2))) / 2
        return replace(self, thresholds=np.where(np.abs(heights) < 1, moved, self.thresholds), timing=None)

    def drifted(self) -> Self:
        """The chip some time after its calibration."""
        return replace(self, thresholds=self._scattered(self.drift), drift=0.0) if self.drift else self

    def frozen(self) -> Self:
        """A quiet chip that keeps one draw of the noise. At any one input it behaves as the noisy chip does."""
        return replace(self, thresholds=self._scattered(self.noise), noise=0.0) if self.noisy else self

    def _scattered(self, rms: float | Floats) -> Floats:
        return self.thresholds + np.reshape(rms, (-1, 1)) * self.rng.standard_normal(self.thresholds.shape)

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
        laws, cells = self.plan.ladder.thresholds, _CELLS_PER_COMPARATOR * self.plan.comparators
        low, high = laws.medians.min() - 4 * laws.sigma, laws.medians.max() + 4 * laws.sigma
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
        reach = _NOISE_SIGMAS * np.max(self.noise)
        noises = np.take(self.noise, self._order // self.plan.redundancy) if np.ndim(self.noise) else None
        start = self._thresholds_below(inputs - reach)
        near = self._thresholds_below(inputs + reach) - start
        for rows in chunks(len(inputs), int(near.max(initial=0)), 1 << 16):
            sizes = near[rows]
            sample = np.repeat(np.arange(rows.start, rows.stop), sizes)
            ranks = np.arange(len(sample)) + np.repeat(start[rows] - (sizes.cumsum() - sizes), sizes)
            margin = np.abs(inputs.take(sample) - self._sorted.take(ranks))
            # Noise is symmetric, so it overturns a decision with the same chance on either side of the threshold.
            rms = self.noise if noises is None else noises.take(ranks)
            overturned = np.flatnonzero(self.rng.standard_normal(len(ranks), np.float32) * rms > margin)
            self._flip(words, sample[overturned], ranks[overturned])


def has_flaws(ladder: Ladder) -> bool:
    """Whether a new chip is more than independent offsets and noise, which is all that the bounds know of."""
    return bool(ladder.shared or ladder.bow or ladder.stuck or ladder.timing)


def bow_shape(ladder: Ladder) -> Floats:
    """Each level's share of the sag in the middle of the ladder: a parabola that is 0 at both ends."""
    if not (length := np.ptp(ladder.levels)):
        return np.ones(len(ladder.levels))
    along = (ladder.levels - ladder.levels.min()) / length
    return 4 * along * (1 - along)
