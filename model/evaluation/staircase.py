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

from .crossings import quiet_outputs

# Past this many window counts a chip, its staircase is sampled.
_MOST_COUNTS = 1 << 20
_NOISE_SCORES = special.ndtri((np.arange(48) + 0.5) / 48)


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
    if not chip.noise and (_unweighted(plan) or plan.positions * plan.window <= _MOST_COUNTS):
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
