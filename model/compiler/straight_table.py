"""Rounding an output table so that it is cheap to build: a line of shifts and additions, and a few steps off it."""

import numpy as np

from stochadc.model.arrays import Floats, Ints, nearest
from stochadc.model.shift_line import lines_near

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
        biased = (line.values(entries) + np.arange(1 << line.guard_bits)[:, None]) >> line.guard_bits
        gaps = ideal[used] - biased[:, used]
        rounding = (gaps - nearest(gaps)) ** 2 @ shares
        if rounding.min() > allowed:
            continue
        bias = np.argmin(((gaps - nearest(np.median(gaps, axis=1, keepdims=True))) ** 2).clip(max=1) @ shares)
        for price in _STEP_PRICES:
            steps = _staircase(gaps[bias], shares, used.start, price * allowed)
            codes = biased[bias] + np.pad(steps, (used.start, entries - used.stop), mode="edge")
            if (gaps[bias] - steps) ** 2 @ shares <= allowed and np.diff(codes).min() >= 0:
                cost = (
                    adders
                    + _STEPS_PER_SUMMAND * int(np.ptp(steps)).bit_length()
                    + int(np.count_nonzero(np.diff(steps)))
                )
                best, least = (codes, cost) if cost < least else (best, least)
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
    steps, costs, block = np.zeros(size, np.int64), np.full(size, np.inf), 1
    while True:
        share, total, squares = moments
        level = nearest(total / np.maximum(share, np.finfo(float).tiny))
        whole = squares - 2 * level * total + level**2 * share
        steps = np.where(np.repeat(whole <= costs, block), np.repeat(level, block), steps)
        if block == size:
            return steps[placed]
        costs = np.minimum(whole, costs).reshape(-1, 2).sum(axis=1) + price
        moments, block = moments.reshape(3, -1, 2).sum(axis=2), 2 * block
