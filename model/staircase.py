"""One chip's transfer curve, and its error over a ramp or a sine.

Without noise the output changes only at a threshold, so the error is integrated step by step, with no sampling error.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from . import golden
from .arrays import Floats, Ints, chunks
from .chip import Chip
from .ensemble import convert_window
from .ladder import spread_shares

# Past this many window counts a chip, its staircase is sampled.
_MOST_COUNTS = 1 << 20
_NOISE_SCORES = special.ndtri((np.arange(48) + 0.5) / 48)


def ramp_enob(span: float, mse: Floats | float) -> Floats:
    """`log2(range / (√12 × rms error))`, with no gain or offset removed."""
    return np.log2(span / np.sqrt(12 * mse))


def quiet_outputs(chip: Chip, volts: Floats) -> tuple[Ints, Ints]:
    """The table index and the code of each input without noise, as the golden model gives them, but from no words."""
    plan, total = chip.plan, chip.plan.comparators
    order = np.argsort(chip.thresholds, axis=None)
    level, column = np.divmod(order, plan.redundancy)
    counter, steps = level, np.ones(total, int)
    if plan.fold:
        # The thresholds that share a folded bit set it and clear it in turn.
        counter = level % plan.window
        bit = counter * plan.redundancy + column
        by_bit = np.argsort(bit, kind="stable")
        steps[by_bit] = 1 - 2 * ((np.arange(total) - np.searchsorted(bit[by_bit], bit[by_bit])) % 2)
    events = np.argsort(counter, kind="stable")
    keys, running = counter[events] * total + events, np.append(0, np.cumsum(steps[events]))
    before = running[np.searchsorted(keys, np.arange(plan.levels) * total)]

    passed = np.searchsorted(chip.thresholds.ravel()[order], volts, side="right")
    firsts = golden.first_level(plan, np.append(0, np.cumsum(column == 0))[passed])
    index, code = np.empty((2, len(volts)), int)
    for rows in chunks(len(volts), plan.window):
        first = firsts[rows]
        # Transposed, so that the searches run in rising order.
        counters = np.arange(plan.window)[:, None] + (0 if plan.fold else first)
        counts = (running[np.searchsorted(keys, counters * total + passed[rows])] - before[counters]).T
        index[rows], code[rows] = convert_window(
            plan, golden.window(plan, counts, first) if plan.fold else counts, first
        )
    return index, code


def outputs(chip: Chip, volts: Floats) -> tuple[Ints, Ints]:
    """The table index and the code of each input. A noisy chip goes through words and the whole golden model."""
    if not chip.noise:
        return quiet_outputs(chip, volts)
    index, code = np.empty((2, len(volts)), int)
    for rows in chunks(len(volts), chip.plan.comparators, 1 << 22):
        result = golden.trace(chip.plan, chip.sample(volts[rows]))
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


def staircase(chip: Chip) -> Staircase:
    """The chip over its range: every step, or a sample of inputs if it is noisy or very large."""
    plan = chip.plan
    if not chip.noise and plan.comparators * plan.window <= _MOST_COUNTS:
        return _steps(chip)
    volts = plan.ladder.spread_inputs(_samples(chip))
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


def _samples(chip: Chip) -> int:
    plan = chip.plan
    return int(np.clip((1 << 24) // plan.comparators if chip.noise else _MOST_COUNTS // plan.window, 512, 4096))
