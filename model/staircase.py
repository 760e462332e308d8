"""One chip's transfer curve, and its error over a ramp.

Without noise the output changes only at a threshold, so the error is integrated step by step, with no sampling error.
"""

from dataclasses import dataclass

import numpy as np

from . import golden
from .arrays import Floats, Ints, chunks
from .chip import Chip
from .ensemble import convert_window
from .plan import Plan

# Past this many window counts a chip, its staircase is sampled.
_MOST_COUNTS = 1 << 20
_RAMP_SAMPLES = 4096
_FEWEST_SAMPLES = 256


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


@dataclass(frozen=True)
class Staircase:
    """Stretches of the range, and what the core makes of each."""

    volts: Floats  # the middle
    shares: Floats  # of the range
    spreads: Floats  # the input's variance within the stretch
    index: Ints
    code: Ints

    def error(self, estimates: Floats) -> float:
        return float(self.shares @ ((estimates - self.volts) ** 2 + self.spreads))


def staircase(chip: Chip, *, complete: bool = False) -> Staircase:
    """Every step of the chip without its noise; unless `complete`, an even sample of them if they are very many."""
    plan, ladder = chip.plan, chip.plan.ladder
    if not complete and plan.comparators * plan.window > _MOST_COUNTS:
        volts = ladder.spread_inputs(max(_FEWEST_SAMPLES, _MOST_COUNTS // plan.window))
        return _sampled(volts, *quiet_outputs(chip, volts))
    edges = np.unique(np.clip(np.append(chip.thresholds, [-np.inf, np.inf]), ladder.low, ladder.high))
    volts, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    return Staircase(volts, widths / ladder.span, widths**2 / 12, *quiet_outputs(chip, volts))


def noisy_ramp(chip: Chip, samples: int) -> Staircase:
    """The chip with its noise, through comparator words and the whole golden model."""
    volts = chip.plan.ladder.spread_inputs(samples)
    index, code = np.empty((2, samples), int)
    for rows in chunks(samples, chip.plan.comparators, 1 << 22):
        result = golden.trace(chip.plan, chip.sample(volts[rows]))
        index[rows], code[rows] = result.index, result.code
    return _sampled(volts, index, code)


def _sampled(volts: Floats, index: Ints, code: Ints) -> Staircase:
    return Staircase(volts, np.full(len(volts), 1 / len(volts)), np.zeros(len(volts)), index, code)


def ramp_samples(plan: Plan) -> int:
    return int(np.clip((1 << 24) // plan.comparators, 4 * _FEWEST_SAMPLES, _RAMP_SAMPLES))


def ramp_error(chip: Chip) -> float:
    """The mean square error of the chip's codes over the range, in V²."""
    steps = noisy_ramp(chip, ramp_samples(chip.plan)) if chip.noise else staircase(chip)
    return steps.error(chip.plan.volts(steps.code))
