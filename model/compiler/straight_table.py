"""Rounding an output table so that it is cheap to build: a line of shifts and additions, and a few steps off it."""

import numpy as np

from stochadc.model.arrays import Floats, Ints, nearest

from .shift_line import lines_near

# A shorter table costs no more as it is than the line's adder would.
_FEWEST_ENTRIES = 128
# A bit to add takes about as much logic as this many steps.
_STEPS_PER_SUMMAND = 3
# The error that a step must save, as shares of all that is allowed. The first that keeps within it is used.
_STEP_PRICES = (1 / 16, 1 / 32, 1 / 64, 1 / 128, 1 / 256, 1 / 1024)


def straightened(ideal: Floats, max_code: int, allowed: float) -> Ints:
    """Rising whole codes, not yet saturated, within a mean square of `allowed` codes² of the rising `ideal` ones.

    The mean is over inputs that are spread evenly over the range. Plain rounding is the answer if no line is that near.
    """
    best, least = nearest(np.clip(ideal, -1, max_code + 1)), np.inf
    inside = np.flatnonzero((best >= 0) & (best <= max_code))
    if len(inside) < _FEWEST_ENTRIES:
        return best
    used, entries = slice(int(inside[0]), int(inside[-1]) + 1), len(ideal)
    shares = np.gradient(ideal[used])
    shares = shares / shares.sum()
    for line in sorted(lines_near(ideal[used], entries), key=lambda line: line.summands(entries)):
        adders = _STEPS_PER_SUMMAND * line.summands(entries)
        if adders >= least:
            break
        unrounded, guard = line.values(entries), line.guard_bits
        # The bias that centres the line's truncation errors on a whole number, over the table's straight middle.
        lag = np.median((ideal[used] - unrounded[used] / 2**guard)[len(inside) // 4 : -len(inside) // 4])
        rounded = unrounded + int(nearest(lag * 2**guard + (2**guard - 1) / 2)) >> guard
        gaps = ideal[used] - rounded[used]
        if (gaps - nearest(gaps)) ** 2 @ shares > allowed:
            continue
        for price in _STEP_PRICES:
            steps = _staircase(gaps, shares, used.start, price * allowed)
            cost = adders + _STEPS_PER_SUMMAND * int(np.ptp(steps)).bit_length() + int(np.count_nonzero(np.diff(steps)))
            if cost >= least:
                break
            codes = rounded + np.pad(steps, (used.start, entries - used.stop), mode="edge")
            if (gaps - steps) ** 2 @ shares <= allowed and np.diff(codes).min() >= 0:
                best, least = codes, cost
                break
    return best


def _staircase(values: Floats, shares: Floats, first_index: int, price: float) -> Ints:
    """Whole numbers near the values, which change only where that saves more than `price` in mean square error.

    They are constant over aligned blocks of 2ᵏ indices, since logic can tell those by their upper bits alone.
    """
    size = 1 << (first_index + len(values) - 1).bit_length()
    placed = slice(first_index, first_index + len(values))
    moments = np.zeros((3, size))
    moments[:, placed] = shares, shares * values, shares * values**2
    costs, choices = np.full(size, np.inf), []
    # From single indices up: each block is either one step, or its two halves at the price of one more.
    for _ in range(size.bit_length()):
        share, total, squares = moments
        level = nearest(total / np.maximum(share, np.finfo(float).tiny))
        whole = squares - 2 * level * total + level**2 * share
        choices.append((whole <= costs, level))
        least = np.minimum(whole, costs)
        costs, moments = least[:-1:2] + least[1::2] + price, moments[:, :-1:2] + moments[:, 1::2]
    settled, steps = choices.pop()
    for is_whole, level in reversed(choices):
        settled = settled.repeat(2)
        settled, steps = settled | is_whole, np.where(settled, steps.repeat(2), level)
    return steps[placed]
