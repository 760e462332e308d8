"""The default window and code width: the smallest that add little to the error."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stochadc.model.spec import Spec
from stochadc.model.spec.fields import MAX_CODE_BITS
from stochadc.model.statistics.ladder import Ladder

from .forecast import Forecast
from .window_sums import Dead

Error = Callable[[Forecast, int], float]

# The mean square error that the defaults keep to, over the CRLB.
PROMISE = 1.05
# Shares of the mean square error. All rounding must stay under 1%; the rest of that is margin for the forecast.
ROUNDING_BUDGET = 0.008
CODE_BUDGET = 0.006
# A coarse array gives few distinct estimates, whose rounding errors do not average out as the budget assumes.
_FEWEST_CODE_BITS = 8


class Slack(NamedTuple):
    """What a narrow window may add to the error: a share from `least` to `most`, up to `ceiling` times the CRLB."""

    ceiling: float
    least: float
    most: float


# The forecast is good to 0.3% on a dense ladder. `vote` is there to be small, so it leaves only that much of the
# promise unspent. The others are there to be accurate, and leave 1.4%, the forecast's error with few comparators.
# An estimate that stops at the ends of the range, or has a prior, can lie far below the bound: `most` limits it then.
VOTE = Slack(PROMISE - ROUNDING_BUDGET - 0.003, 0.002, 0.04)
_ACCURATE = Slack(PROMISE - ROUNDING_BUDGET - 0.014, 0.002, 0.005)
# Half a bit doubles the mean square error.
_HALF_A_BIT = 2.0
# If moving the window adds less than this share to the mean, then by Markov's inequality few chips can lose half a bit.
_HARMLESS_SLIP = 0.015
# Where no window holds a fault to half a bit, a wider one must cut the error by this factor to be worth its area.
_WORTH_WIDENING = 1.1
# What one dead voter of several may add to the mean square error. That is nothing on most chips and much on a few: at
# this mean, about three simulated chips in a hundred have any voter whose loss would cost half a bit.
_WEAK_VOTE_BUDGET = 0.003


def smallest_window(spec: Spec, forecast: Forecast, error: Error, allowance: Callable[[float], float]) -> int:
    """The spec's window, or the smallest one that costs little beside a window over every undecided level."""
    if spec.backend.window:
        return spec.backend.window
    widest = forecast.widest
    allowed, narrowest = allowance(error(forecast, widest)), min(2, widest)
    return narrowest + bisect_left(range(narrowest, widest), True, key=lambda size: error(forecast, size) <= allowed)


def choose_window(spec: Spec, forecast: Forecast, error: Error, weighted_error: Error | None = None) -> int:
    """The spec's window, or the smallest that keeps the error near the bound, even with a comparator dead.

    A dead comparator costs more where its weight is large, so a plan with weights also gives its `weighted_error`.
    """
    if spec.backend.window:
        return spec.backend.window
    slack = VOTE if spec.backend.select == "vote" else _ACCURATE

    def allowance(best: float) -> float:
        # An array that is already some way above the bound has less to give away.
        return best * (1 + float(np.clip(slack.ceiling - best / forecast.bound, slack.least, slack.most)))

    window = smallest_window(spec, forecast, error, allowance)
    if forecast.voters > 1:
        return _with_room_for_weak_votes(forecast, error, window)
    return _with_room_to_slip(forecast, weighted_error or error, window)


def _with_room_for_weak_votes(forecast: Forecast, error: Error, window: int) -> int:
    """This window, widened if a vote that has lost one of its voters would switch too far from its level."""
    faulty = [forecast.with_dead(Dead(high)) for high in (True, False)]
    allowed = error(forecast, window) * (1 + _WEAK_VOTE_BUDGET * forecast.levels_reached)
    sizes = range(window, forecast.widest)
    return next((size for size in sizes if all(error(weak, size) <= allowed for weak in faulty)), forecast.widest)


def _with_room_to_slip(forecast: Forecast, error: Error, window: int) -> int:
    """This window, widened if a dead voter would cost half a bit. That moves `Q` by one, so two more levels suffice."""
    ladder, healthy = forecast.ladder, error(forecast, window)
    levels = len(ladder.levels)

    def excess(size: int, highest: int, lowest: int) -> float:
        faults = Dead(high=True, level=highest), Dead(high=False, level=lowest)
        return max(0.0, *(error(forecast.with_dead(fault), size) / healthy - 1 for fault in faults))

    # A voter beyond the ladder moves every window, and is counted in none.
    if window == levels or not healthy or excess(window, levels, -1) <= _HARMLESS_SLIP:
        return window

    def unlucky(size: int) -> float:
        """The rise in error that one chip in a hundred reaches, with its worst voter dead."""
        # The worst voters are the outermost that are counted in a whole run of windows.
        mean = excess(size, max(levels - 1 - (size + 1) // 2, size - 1), min(size // 2, levels - size))
        # A miss costs about σ over a stretch of σ, all on one chip. The factors are fitted to simulated chips.
        one_miss = ladder.decisions.sigma**3 / ladder.span / healthy
        return 1 + 2 * mean + 3 * float(np.sqrt(mean * one_miss))

    rises = {size: unlucky(size) for size in range(window, min(window + 2, levels) + 1)}
    allowed = _HALF_A_BIT if min(rises.values()) <= _HALF_A_BIT else _WORTH_WIDENING * min(rises.values())
    return next(size for size, rise in rises.items() if rise <= allowed)


def choose_code_bits(spec: Spec, ladder: Ladder, error: float) -> int:
    """The spec's code width, or the narrowest whose rounding is within budget beside this mean square error."""
    steps = ladder.span / np.sqrt(12 * CODE_BUDGET * error)
    return spec.backend.code_bits or int(np.clip(np.ceil(np.log2(steps + 1)), _FEWEST_CODE_BITS, MAX_CODE_BITS))


def spare_rounding(error: float, code_volts: float) -> float:
    """The rounding budget, in V², that the code's own rounding leaves. A narrow code in the spec leaves the minimum."""
    return max(ROUNDING_BUDGET * error - code_volts**2 / 12, (ROUNDING_BUDGET - CODE_BUDGET) * error)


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
