"""The default window and code width: the smallest that add little to the error."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from .forecast import Forecast
from .ladder import Ladder
from .spec import MAX_CODE_BITS, Spec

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
    """With every threshold known: randomly placed thresholds `d` apart on average leave an error of `d² / 2`."""
    volts = ladder.spread_inputs(256)
    density = ladder.redundancy * ladder.offsets.pdf(ladder.band(volts)[1]).sum(axis=1)
    return float(np.mean(0.5 / np.maximum(density, 1 / ladder.span) ** 2))
