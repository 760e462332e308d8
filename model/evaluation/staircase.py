"""One chip's transfer curve, and its error over a ramp or a sine.

Without noise the output changes only at a threshold, so the error is integrated step by step, with no sampling error.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from stochadc.model import golden
from stochadc.model.arrays import Floats, Ints, chunks
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.statistics.ladder import spread_shares

from .ensemble import convert_sums

# Past this many window counts a chip, its staircase is sampled.
_MOST_COUNTS = 1 << 20
_NOISE_SCORES = special.ndtri((np.arange(48) + 0.5) / 48)


class _Crossings:
    """A chip's thresholds in the order that a rising input passes them."""

    def __init__(self, chip: Chip) -> None:
        plan = self._plan = chip.plan
        order = np.argsort(chip.thresholds, axis=None)
        self.volts = chip.thresholds.ravel()[order]
        self._levels, column = np.divmod(order, plan.redundancy)
        self.firsts = golden.first_level(plan, np.append(0, np.cumsum(column == 0)))
        counter, steps = self._counter(self._levels), np.ones(len(order), int)
        if plan.fold:
            # The thresholds that share a folded bit set it and clear it in turn.
            bit = counter * plan.redundancy + column
            by_bit = np.argsort(bit, kind="stable")
            steps[by_bit] = 1 - 2 * ((np.arange(len(order)) - np.searchsorted(bit[by_bit], bit[by_bit])) % 2)
        events = np.argsort(counter, kind="stable")
        self._keys, self._running = counter[events] * len(order) + events, np.append(0, np.cumsum(steps[events]))
        self._before = self._running[np.searchsorted(self._keys, np.arange(plan.levels) * len(order))]

    def _counter(self, levels: Ints) -> Ints:
        return levels % self._plan.window if self._plan.fold else levels

    def count(self, levels: Ints, passed: Ints) -> Ints:
        """What the window holds for these levels, once the input has passed this many thresholds."""
        plan, counter = self._plan, self._counter(levels)
        ones = self._running[np.searchsorted(self._keys, counter * plan.comparators + passed)] - self._before[counter]
        return np.where(levels // plan.window % 2, plan.redundancy - ones, ones) if plan.fold else ones

    def plain_sums(self) -> Ints:
        """The window's unweighted sum after each threshold, from its changes: the window's size costs nothing."""
        window, first, passed = self._plan.window, self.firsts[:-1], np.arange(len(self.volts))
        touched = first + (self._levels - first) % window
        changes = self.count(touched, passed + 1) - self.count(touched, passed)
        moves = np.flatnonzero(np.diff(self.firsts))
        changes[moves] += self.count(first[moves] + window, moves + 1) - self.count(first[moves], moves + 1)
        return np.append(0, np.cumsum(changes))


def quiet_outputs(chip: Chip, volts: Floats) -> tuple[Ints, Ints]:
    """The table index and the code of each input without noise, as the golden model gives them, but from no words."""
    plan, crossings = chip.plan, _Crossings(chip)
    passed = np.searchsorted(crossings.volts, volts, side="right")
    first = crossings.firsts[passed]
    if _unweighted(plan):
        return convert_sums(plan, crossings.plain_sums()[passed], first)
    sums = np.empty(len(volts), int)
    for rows in chunks(len(volts), plan.window):
        # Transposed, so that the searches run in rising order.
        window = crossings.count(np.arange(plan.window)[:, None] + first[rows], passed[rows]).T
        sums[rows] = golden.weighted_sum(plan, window, first[rows])
    return convert_sums(plan, sums, first)


def _unweighted(plan: Plan) -> bool:
    return bool((plan.weights == 1).all())


def outputs(chip: Chip, volts: Floats) -> tuple[Ints, Ints]:
    """The table index and the code of each input. A noisy chip goes through words and the whole golden model."""
    if not chip.noise:
        return quiet_outputs(chip, volts)
    index, code = np.empty((2, len(volts)), int)
    for rows in chunks(len(volts), chip.plan.comparators, 1 << 22):
        result = golden.estimate(chip.plan, chip.sample(volts[rows]))
        index[rows], code[rows] = result.index, result.code
    return index, code


@dataclass(frozen=True)
class Staircase:
    """Stretches of the range, and what the core makes of each."""

    volts: Floats  # the middle
    shares: Floats  # of the range
    spreads: Floats  # the input's variance within the stretch
    index: Ints
    code: Ints

    def error(self, estimates: Floats) -> float:
        """The mean square error in V², when each stretch reads as these volts."""
        return float(self.shares @ ((estimates - self.volts) ** 2 + self.spreads))


def staircase(chip: Chip, samples: int | None = None) -> Staircase:
    """The chip over its range: every step, or a sample of inputs if it is noisy or very large."""
    plan = chip.plan
    if not chip.noise and (_unweighted(plan) or plan.comparators * plan.window <= _MOST_COUNTS):
        return _steps(chip)
    volts = plan.ladder.spread_inputs(samples or _samples(chip))
    return Staircase(volts, np.full(len(volts), 1 / len(volts)), np.zeros(len(volts)), *outputs(chip, volts))


def sine_sndr_db(chip: Chip) -> float:
    """The SNDR of a sine that fills the range."""
    ladder = chip.plan.ladder
    volts = ladder.low + ladder.span * (1 - np.cos(np.pi * spread_shares(_samples(chip)))) / 2
    estimates = chip.plan.volts(outputs(chip, volts)[1])
    if not np.ptp(estimates):
        return -np.inf
    # The core has no memory, so the tone in its output is the part that is in proportion to the input.
    tone = np.corrcoef(volts, estimates)[0, 1] ** 2
    return float(10 * np.log10(tone / (1 - tone)))


def ideal_table(chip: Chip) -> Floats:
    """Volts for each absolute index, as a calibration that knew every threshold would set them."""
    steps, ladder = _steps(chip), chip.plan.ladder
    targets = _count_crossings(chip, steps.volts) if chip.noise else steps.volts
    shares = np.bincount(steps.index, steps.shares)
    seen = np.flatnonzero(shares)
    means = np.bincount(steps.index, steps.shares * targets)[seen] / shares[seen]
    return np.interp(np.arange(chip.plan.comparators + 1), seen, means, ladder.low, ladder.high)


def _steps(chip: Chip) -> Staircase:
    ladder = chip.plan.ladder
    edges = np.unique(np.clip(np.append(chip.thresholds, [-np.inf, np.inf]), ladder.low, ladder.high))
    volts, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    return Staircase(volts, widths / ladder.span, widths**2 / 12, *quiet_outputs(chip, volts))


def _count_crossings(chip: Chip, volts: Floats) -> Floats:
    """The inputs at which the noisy chip's mean count equals the quiet chip's count at `volts`."""
    thresholds = np.sort(chip.thresholds, axis=None)
    blurred = np.sort(thresholds[:, None] + chip.noise * _NOISE_SCORES, axis=None)
    blurred = np.clip(np.concatenate([[-np.inf], blurred, [np.inf]]), chip.plan.ladder.low, chip.plan.ladder.high)
    passed = np.searchsorted(thresholds, volts) * len(_NOISE_SCORES)
    return (blurred[passed] + blurred[passed + 1]) / 2


def noisy_work(plan: Plan, noise: float) -> float:
    """What one noisy sample costs, in random draws: every comparator is counted, and those near the input are drawn."""
    return plan.comparators * (1 / 64 + min(1, 12 * noise / plan.ladder.span))


def _samples(chip: Chip) -> int:
    plan = chip.plan
    work = 1.0 if _unweighted(plan) else plan.window
    if chip.noise:
        work = noisy_work(plan, chip.noise) * 2
    return int(np.clip(_MOST_COUNTS // work, 512, 4096))
