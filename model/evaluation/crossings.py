"""What the core makes of a quiet chip, worked out from the order of its thresholds and from no words.

A rising input passes the thresholds one by one. Everything here is counted in thresholds passed, from 0 to `n r`.
"""

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Floats, Ints, chunks
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan, PrunedCount

from .ensemble import convert_sums


def quiet_outputs(chip: Chip, volts: Floats) -> tuple[Ints, Ints]:
    """The table index and the code of each input without noise, as the golden model gives them."""
    order = np.argsort(chip.thresholds, axis=None)
    return outputs_after(chip.plan, order, np.searchsorted(chip.thresholds.ravel()[order], volts, side="right"))


def outputs_after(plan: Plan, order: Ints, passed: Ints) -> tuple[Ints, Ints]:
    """The table index and the code once the first `passed` of the comparators in `order` are high."""
    turns = np.empty((plan.levels, plan.redundancy), np.intp)
    turns.ravel()[order] = np.arange(1, plan.comparators + 1)
    if isinstance(plan.output, PrunedCount):
        turns[~plan.output.mask] = plan.comparators + 1
    votes = np.sort(turns[:, : plan.voters], axis=1)[:, plan.voters // 2]
    # Q does not care which votes are high, only how many.
    steps = (votes if plan.selects_by_steps else np.sort(votes))[plan.step_levels]
    firsts = np.bincount(steps, minlength=plan.comparators + 1).cumsum()
    if plan.fold or np.ptp(plan.weights):
        sums = _weighted_sums(plan, order, firsts, passed)
    else:
        sums = plan.weights[0, 0] * _live_ones(plan, turns, steps)[passed]
    return convert_sums(plan, sums, firsts[passed])


def _live_ones(plan: Plan, turns: Ints, steps: Ints) -> Ints:
    """The ones in the window after each threshold. A bit counts while it is high and its level is live."""
    window, never = plan.window, plan.comparators + 1
    enters, leaves = np.append(np.zeros(window, int), steps), np.append(steps, np.full(window, never))
    starts = np.maximum(turns, enters[:, None])
    ends = np.maximum(starts, leaves[:, None])
    if (leaves < enters).any():
        # Votes out of order leave two levels of a bank live at once, and their OR counts a shared column once.
        spare, banks = ((0, -plan.levels % window), (0, 0)), (-1, window, plan.redundancy)
        starts, ends = (np.pad(times, spare, constant_values=never).reshape(banks) for times in (starts, ends))
        starts.sort(axis=0)
        ends.sort(axis=0)
        starts[1:] = np.maximum(starts[1:], ends[:-1])
    rises, falls = (np.bincount(times.ravel(), minlength=never + 1) for times in (starts, ends))
    return (rises - falls).cumsum()


def _weighted_sums(plan: Plan, order: Ints, firsts: Ints, passed: Ints) -> Ints:
    """The whole window is counted only where it moves. In between, each threshold changes one count by one."""
    window, size = plan.window, plan.comparators
    levels, columns = np.divmod(order, plan.redundancy)
    counters, changes = levels % window if plan.fold else levels, np.ones(size, int)
    if plan.fold:
        # The thresholds that share a folded bit set it and clear it in turn.
        bits = counters * plan.redundancy + columns
        by_bit = _stable_order(bits)
        changes[by_bit] = 1 - 2 * ((np.arange(size) - np.searchsorted(bits[by_bit], bits[by_bit])) % 2)
    events = _stable_order(counters)
    keys, running = counters[events] * size + events, np.append(0, np.cumsum(changes[events]))
    before = running[np.searchsorted(keys, np.arange(plan.levels) * size)]

    def inverted(levels: Ints) -> Ints:
        """A folded bank holds every other one of its levels upside down."""
        return levels // window % 2 if plan.fold else np.zeros_like(levels)

    arrivals = np.searchsorted(firsts, np.arange(plan.positions))
    on_arrival, wanted = np.zeros(plan.positions, int), np.flatnonzero(np.bincount(firsts[passed]))
    for rows in chunks(len(wanted), window):
        first = wanted[rows]
        held = np.arange(window)[:, None] + first  # transposed, so that the searches run in rising order
        counter = held % window if plan.fold else held
        ones = running[np.searchsorted(keys, counter * size + arrivals[first])] - before[counter]
        on_arrival[first] = golden.weighted_sum(plan, np.where(inverted(held), plan.redundancy - ones, ones).T, first)

    lowest = firsts[:-1]
    places = (levels - lowest) % window
    changes *= 1 - 2 * inverted(lowest + places) if plan.fold else lowest + places == levels
    gained = np.append(0, np.cumsum(changes * plan.weights[lowest % len(plan.weights), places]))
    return (on_arrival - gained[arrivals])[firsts[passed]] + gained[passed]


def _stable_order(values: Ints) -> Ints:
    # They are all below 2¹⁶, and NumPy sorts numbers that short by radix, several times faster.
    return np.argsort(values.astype(np.uint16), kind="stable")
