"""Where the window lands for an input, and the mean and spread of its sum `S` there.

`Q`, the number of high votes, is enumerated. For each value of it, `S` is taken as normal. Its moments allow for the
voters being counted in `S` too: the same bits that move the window also move the sum.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats, Ints
from stochadc.model.statistics.ladder import Ladder

# Up to this many undecided levels the law of Q is computed exactly, at a cost that grows with their square.
_EXACT_BAND = 128
_UNLIKELY = 1e-10


class Sums(NamedTuple):
    """A row for each input and each `Q` that it may give."""

    volts: Floats
    chances: Floats
    first: Ints
    mean: Floats
    deviation: Floats


class Dead(NamedTuple):
    """A stuck voter: the only one of this level or, with no level, one of several at every level."""

    high: bool
    level: int | None = None
    copies: int = 1  # for a level beyond the ladder, which only moves Q


class _Cases(NamedTuple):
    """The same rows, before there is a window."""

    inputs: Ints  # places in the list of inputs
    coarse: Ints
    chances: Floats
    votes: Floats  # over the band: the chance that a vote is high, given Q
    spread: Floats  # the variance that Q would have if those votes were independent
    freedom: Floats  # with Q fixed, the share of the votes' degrees of freedom that is left

    @classmethod
    def of(cls, start: Ints, votes: Floats) -> "_Cases":
        rows, ones, chances, given = (_exact_cases if votes.shape[1] <= _EXACT_BAND else _normal_cases)(votes)
        spreads = given * (1 - given)
        spread = np.maximum(spreads.sum(axis=1), 1e-100)
        freedom = np.maximum(1 - ((spreads / spread[:, None]) ** 2).sum(axis=1), 0.5)
        return cls(rows, start[rows] + ones, chances / len(votes), _with_ends(given), spread, freedom)


class WindowSums:
    def __init__(self, ladder: Ladder, inputs: Floats, *, fold: bool, voters: int, dead: Dead | None = None) -> None:
        self._ladder, self._inputs, self._fold, self._voters, self._dead = ladder, inputs, fold, voters, dead
        self._start, high = ladder.band_chances(inputs)
        self._high = _with_ends(high)
        if voters == 1:
            self._votes = high
        elif dead:
            self._votes = special.bdtrc(voters // 2 - dead.high, voters - 1, high)
        else:
            self._votes = special.bdtrc(voters // 2, voters, high)

    @cached_property
    def _cases(self) -> _Cases:
        if not self._dead or self._dead.level is None:
            return _Cases.of(self._start, self._votes)
        place = self._dead.level - self._start
        # Outside the band the vote would have been certain, so Q is off by one if it is stuck the other way.
        slip = 1 * (place >= self._ladder.band_size) if self._dead.high else -1 * (place < 0)
        votes = np.where(np.arange(self._ladder.band_size) == place[:, None], self._dead.high, self._votes)
        return _Cases.of(self._start + slip * self._dead.copies, votes)

    def by_coarse(self, weights: Floats) -> Sums:
        """When `Q` picks the window. There is one row of weights for all positions, or one for each."""
        cases, window = self._cases, weights.shape[-1]
        first = np.clip(cases.coarse - window // 2, 0, len(self._ladder.levels) - window)
        levels, start = first[:, None] + np.arange(window), self._start[cases.inputs, None]
        rows = weights[first] if weights.size > window else weights.ravel()

        def votes(shift: int) -> Floats:
            healthy = _looked_up(cases.votes, levels + shift - start)
            return np.where(levels + shift == self._dead.level, self._dead.high, healthy) if self._dead else healthy

        vote, with_coarse = self._bits(votes, window)
        high = self._bits(lambda shift: _looked_up(self._high[cases.inputs], levels + shift - start), window)[0]
        mean, gain, variance = self._counts(high, vote)
        of_votes = _given_coarse(cases, rows * gain, vote * (1 - vote), with_coarse)
        deviation = np.sqrt(of_votes + np.vecdot(variance, rows**2))
        return Sums(self._inputs[cases.inputs], cases.chances, first, np.vecdot(mean, rows), deviation)

    def by_steps(self, window: int, weight: float) -> Sums:
        """When the votes pick each level: `S = Σ (step[i - n′] - step[i]) T_i`, as steps so far apart keep order."""
        half, last, band = window // 2, len(self._ladder.levels) - window, self._ladder.band_size

        def stepping(levels: Ints, votes: Floats) -> Floats:
            """Only the votes from `half` up to `half + last` are steps. Those below act as high, those above as low."""
            return np.where(levels < half, 1.0, np.where(levels < half + last, votes, 0.0))

        cases = _Cases.of(self._start, stepping(self._start[:, None] + np.arange(band), self._votes))
        first = np.clip(cases.coarse - half, 0, last)
        # Votes further than this from Q are certain, so every live level lies this near the window.
        margin = int(np.abs(self._undecided_votes(cases) - cases.coarse[:, None]).max())
        levels = first[:, None] + np.arange(-margin, window + margin)
        places = levels - self._start[cases.inputs, None]

        def votes(shift: int) -> Floats:
            return stepping(levels + shift, _looked_up(cases.votes, places + shift))

        high, vote = _looked_up(self._high[cases.inputs], places), votes(0)
        mean, gain, variance = self._counts(high, vote)
        steps = (levels >= half) & (levels < half + last)
        mean = np.where(steps, mean, self._ladder.redundancy * high)
        variance = np.where(steps, variance, self._ladder.redundancy * high * (1 - high))
        live = votes(half - window) - votes(half)
        # A vote that turns high makes the level above the window live, in place of the window's lowest.
        columns = np.arange(mean.shape[1]) - half
        swaps = mean.take(columns + window, axis=1, mode="clip") - mean.take(columns, axis=1, mode="clip")
        of_votes = _given_coarse(cases, live * gain + swaps, vote * (1 - vote), vote * (1 - vote))
        deviation = np.sqrt(of_votes + np.vecdot(variance, np.abs(live)))
        return Sums(
            self._inputs[cases.inputs], cases.chances, first, weight * np.vecdot(mean, live), weight * deviation
        )

    def _undecided_votes(self, cases: _Cases) -> Ints:
        """For each row, the lowest level whose vote may be low, and the one above the highest that may be high."""
        weighty = cases.chances[:, None] * len(self._inputs)
        lowest = (weighty * (1 - cases.votes) > _UNLIKELY / 2).argmax(axis=1) - 1
        highest = self._ladder.band_size + 1 - (weighty * cases.votes > _UNLIKELY / 2)[:, ::-1].argmax(axis=1)
        return self._start[cases.inputs, None] + np.stack([lowest, highest], axis=1)

    def _counts(self, high: Floats, vote: Floats) -> tuple[Floats, Floats, Floats]:
        """Of each level's count: the mean, what a high vote adds to a low one, and the variance left by the vote."""
        if self._dead and self._voters > 1:
            # Only the votes are faulty at every level, so the counts are left healthy, and apart from them.
            return self._ladder.redundancy * high, np.zeros(1), self._ladder.redundancy * high * (1 - high)
        voters, others = self._voters, self._ladder.redundancy - self._voters
        (ones, high_spread), (zeros, low_spread) = _majority(high, voters), _majority(1 - high, voters)
        gain = ones - (voters - zeros)
        variance = others * high * (1 - high) + vote * high_spread + (1 - vote) * low_spread
        return others * high + voters - zeros + gain * vote, gain, variance

    def _bits(self, chances: Callable[[int], Floats], window: int) -> tuple[Floats, Floats]:
        """The chance that a bit of each window level is high, and its covariance with the band's total.

        `chances(shift)` is for the levels that lie `shift` above the window's.
        """
        high = chances(0)
        covariance = high * (1 - high)
        if self._fold:
            # A stray bit in the next level of the same bank, a zero below or a one above, flips the folded bit.
            for stray, sign in ((1 - chances(-window), -1), (chances(window), 1)):
                covariance = covariance * (1 - 2 * stray) + sign * stray * (1 - stray) * (1 - 2 * high)
                high = high + stray * (1 - 2 * high)
        return high, covariance


def _majority(chance: Floats, voters: int) -> tuple[Floats, Floats]:
    """The mean and the variance of the winning side's size, when each voter joins that side with this chance."""
    if voters == 1:
        return np.ones(1), np.zeros(1)
    sizes = np.arange(voters // 2 + 1, voters + 1)
    odds = [
        special.comb(voters, size) * chance ** (size - sizes[0]) * (1 - chance) ** (voters - size) for size in sizes
    ]
    total, first, second = (np.tensordot(sizes**power, odds, axes=1) for power in range(3))
    return first / total, np.maximum(second / total - (first / total) ** 2, 0)


def _given_coarse(cases: _Cases, effects: Floats, variances: Floats, with_coarse: Floats) -> Floats:
    """The variance of `Σ effect × vote` once `Q` is known: what the regression on `Q` leaves."""
    explained = np.vecdot(with_coarse, effects) ** 2 / cases.spread
    return np.maximum(np.vecdot(variances, effects**2) - explained, 0) / cases.freedom


def _with_ends(band: Floats) -> Floats:
    """With a level of ones below, and a level of zeros above."""
    return np.pad(band, ((0, 0), (1, 1)), constant_values=((0, 0), (1, 0)))


def _looked_up(band: Floats, places: Ints) -> Floats:
    """From a band that has its ends, which hold for all places beyond."""
    return np.take_along_axis(band, np.clip(places + 1, 0, band.shape[1] - 1), axis=1)


def _exact_cases(high: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Each likely pair of an input and a number of high votes, its chance, and each vote's chance given both."""
    size = high.shape[1]
    chances = np.zeros((len(high), size + 1))
    chances[:, 0] = 1
    for level in high.T[:, :, None]:
        chances = chances * (1 - level) + np.roll(chances, 1, axis=1) * level
    # Dividing one vote out of the total's law is stable upwards if it is mostly low, and downwards if mostly high.
    rare = np.minimum(high, 1 - high)
    upwards, downwards = np.zeros((2, len(high), size + 1, size))
    for ones in range(size):
        upwards[:, ones + 1] = rare * (chances[:, ones, None] - upwards[:, ones]) / (1 - rare)
        downwards[:, -ones - 2] = rare * (chances[:, -ones - 1, None] - downwards[:, -ones - 1]) / (1 - rare)
    rows, totals = np.nonzero(chances > _UNLIKELY)
    chance = chances[rows, totals, None]
    votes = np.where(high[rows] < 0.5, upwards[rows, totals] / chance, 1 - downwards[rows, totals] / chance)
    return rows, totals, chance[:, 0], np.clip(votes, 0, 1)


def _normal_cases(high: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """The same for a wide band, whose total is nearly normal."""
    scores = np.linspace(-5, 5, 21)
    rows = np.repeat(np.arange(len(high)), len(scores))
    deviations = np.sqrt((high * (1 - high)).sum(axis=1, keepdims=True))
    totals = np.rint(high.sum(axis=1, keepdims=True) + deviations * scores).ravel().astype(int)
    # Newton's method finds the one shift of every vote's log odds that gives the total.
    odds = special.logit(high)[rows]
    for _ in range(4):
        votes = special.expit(odds)
        step = (totals - votes.sum(axis=1)) / np.maximum((votes * (1 - votes)).sum(axis=1), 1e-9)
        odds += np.clip(step, -3, 3)[:, None]
    return rows, totals, np.tile(special.softmax(-(scores**2) / 2), len(high)), special.expit(odds)
