"""The default window and code width: the smallest that add little to the error."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from stochadc.model.spec import Spec
from stochadc.model.spec.fields import MAX_CODE_BITS
from stochadc.model.statistics.ladder import Ladder

from .forecast import Forecast

# Shares of the mean square error. All rounding must stay under 1%; the rest of that is margin for the forecast.
ROUNDING_BUDGET = 0.008
CODE_BUDGET = 0.006
# A coarse array gives few distinct estimates, whose rounding errors do not average out as the budget assumes.
_FEWEST_CODE_BITS = 8


def smallest_window(
    spec: Spec, ladder: Ladder, error: Callable[[int], float], allowance: Callable[[float], float]
) -> int:
    """The spec's window, or the smallest one that costs little beside a window over every undecided level."""
    if spec.backend.window:
        return spec.backend.window
    widest = min(len(ladder.levels), 2 * ladder.band_size + 2)
    allowed, narrowest = allowance(error(widest)), min(2, widest)
    return narrowest + bisect_left(range(narrowest, widest), True, key=lambda window: error(window) <= allowed)


def choose_window(spec: Spec, ladder: Ladder, forecast: Forecast, error: Callable[[int], float]) -> int:
    # An array that is already some way above the bound has less to give away.
    return smallest_window(
        spec, ladder, error, lambda best: best * (1 + np.clip(1.028 - best / forecast.bound, 0.002, 0.005))
    )


def choose_code_bits(spec: Spec, ladder: Ladder, error: float) -> int:
    """The spec's code width, or the narrowest whose rounding is within budget beside this mean square error."""
    steps = ladder.span / np.sqrt(12 * CODE_BUDGET * error)
    return spec.backend.code_bits or int(np.clip(np.ceil(np.log2(steps + 1)), _FEWEST_CODE_BITS, MAX_CODE_BITS))


def calibrated_error(ladder: Ladder) -> float:
    """The mean square error of quiet chips whose thresholds are all known: a twelfth of the gap's mean square.

    That is `½ ∫ g P(g) dg`, with `P(g)` the chance that a stretch of length `g` is in range and holds no threshold.
    """
    volts = ladder.spread_inputs(int(np.clip(2000 // ladder.band_size, 21, 233)))
    lengths = ladder.span * np.geomspace(0.02 / len(ladder.levels) / ladder.redundancy, 1, 48)
    # A level beyond these matters only to stretches that a nearer level has already ruled out.
    places = ladder.band_levels(volts)[:, :1] + np.arange(2 * ladder.band_size + 1)
    real, levels = places < len(ladder.levels), np.minimum(places, len(ladder.levels) - 1)
    below, empty = ladder.thresholds.cdf(volts[:, None], levels), np.zeros(len(lengths))
    for place, length in enumerate(lengths):
        inside = real * np.maximum(ladder.thresholds.cdf(volts[:, None] + length, levels) - below, 0)
        empty[place] = np.mean((1 - inside).prod(axis=1) ** ladder.redundancy * (volts + length <= ladder.high))
        if empty[place] * length**2 < 1e-6 * np.max(empty * lengths**2):
            break
    return float(np.trapezoid(empty * lengths**2, np.log(lengths))) / 2
