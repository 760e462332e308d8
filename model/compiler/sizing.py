"""The default window, stride and code width: the cheapest that add little to the error."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from stochadc.model.spec import Spec
from stochadc.model.spec.backend import MAX_STRIDE
from stochadc.model.spec.fields import MAX_CODE_BITS
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.laws import TAIL_SIGMAS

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


# The forecast is good to 0.5% on a dense ladder. `vote` is there to be small, so it leaves only that much of the
# promise unspent. The others are there to be accurate, and keep a margin of about three times that.
# An estimate that stops at the ends of the range, or has a prior, can lie far below the bound: `most` limits it then.
VOTE = Slack(PROMISE - ROUNDING_BUDGET - 0.005, 0.002, 0.04)
_ACCURATE = Slack(PROMISE - ROUNDING_BUDGET - 0.014, 0.002, 0.005)
# Half a bit doubles the mean square error.
_HALF_A_BIT = 2.0
# The share of chips that may have more dead voters than the window has room for.
_UNLUCKY_SHARE = 0.01
# If moving the window adds less than this share to the mean, then by Markov's inequality few chips can lose half a bit.
_HARMLESS_SLIP = 0.015
# Errors within this factor of each other count as the same, so that the narrower window wins.
_CLEARLY_WORSE = 1.1
# What one dead voter of several may add to the mean square error. That is nothing on most chips and much on a few: at
# this mean, about three simulated chips in a hundred have any voter whose loss would cost half a bit.
_WEAK_VOTE_BUDGET = 0.003
# A vote's majority gate and its adder, in units of the adder that each bit of the window takes.
_VOTE_COST = 1.7


def smallest_window(spec: Spec, forecast: Forecast, error: Error, allowance: Callable[[float], float]) -> int:
    """The spec's window, or the smallest one that costs little beside a window over every undecided level."""
    if given := spec.backend.centred_window:
        return given
    widest = forecast.widest
    allowed, narrowest = allowance(error(forecast, widest)), min(2, widest)
    return narrowest + bisect_left(range(narrowest, widest), True, key=lambda size: error(forecast, size) <= allowed)


def choose_window(spec: Spec, forecast: Forecast, error: Error, own_error: Error | None = None) -> int:
    """The spec's window, or the smallest that keeps the error near the bound, even with a comparator dead.

    `error` is that of a table over a plain count. Weights change what a dead comparator costs, so a plan that has
    them also gives its `own_error`.
    """
    if given := spec.backend.centred_window:
        return given
    slack = VOTE if spec.backend.select == "vote" else _ACCURATE

    def allowance(best: float) -> float:
        # An array that is already some way above the bound has less to give away.
        return best * (1 + float(np.clip(slack.ceiling - best / forecast.bound, slack.least, slack.most)))

    window = smallest_window(spec, forecast, error, allowance)
    error = own_error or error
    if forecast.voters > 1:
        return _with_room_for_weak_votes(forecast, error, window)
    window = _with_room_to_slip(forecast, error, window)
    return _with_room_for_many_dead(forecast, error, window) if forecast.ladder.stuck else window


def _with_room_for_weak_votes(forecast: Forecast, error: Error, window: int) -> int:
    """This window, widened if a vote that has lost one of its voters would switch too far from its level."""
    faulty = [forecast.with_dead(Dead(high)) for high in (True, False)]
    allowed = error(forecast, window) * (1 + _WEAK_VOTE_BUDGET * forecast.levels_reached)
    # A vote that has lost a voter switches about half a σ early or late, so one σ more of window is enough.
    most = 2 + forecast.ladder.band_size // (2 * int(TAIL_SIGMAS))
    sizes = range(window, min(window + most, forecast.widest) + 1)
    return _first_within(allowed, sizes, lambda size: max(error(each, size) for each in faulty))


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

    # A wider window can make `linear` worse on healthy chips, which are most.
    sizes = range(window, min(window + 2, levels) + 1)
    rises = {size: unlucky(size) for size in sizes if error(forecast, size) <= _CLEARLY_WORSE * healthy}
    allowed = _HALF_A_BIT if min(rises.values()) <= _HALF_A_BIT else _CLEARLY_WORSE * min(rises.values())
    return next(size for size, rise in rises.items() if rise <= allowed)


def _with_room_for_many_dead(forecast: Forecast, error: Error, window: int) -> int:
    """This window, widened if the dead voters that the spec expects would together move it too far."""
    levels = len(forecast.ladder.levels)
    # A typical input has half the ladder above it, and half the dead voters there are stuck high.
    most = int(np.ceil(special.pdtrik(1 - _UNLUCKY_SHARE, levels * forecast.ladder.stuck / 4)))
    if most < 2:
        return window
    faulty = [forecast.with_dead(Dead(high, levels if high else -1, most)) for high in (True, False)]
    sizes, allowed = range(window, min(window + 2 * most, levels) + 1), _HALF_A_BIT * error(forecast, window)
    return _first_within(allowed, sizes, lambda size: max(error(each, size) for each in faulty))


def _first_within(allowed: float, sizes: range, error: Callable[[int], float]) -> int:
    """The first size whose error is allowed, or else the best."""
    error = cache(error)
    return next((size for size in sizes if error(size) <= allowed), None) or min(sizes, key=error)


def choose_stride(spec: Spec, window: int) -> int:
    """The spec's stride, or the one with the least logic for a count of this centred window.

    Each level more of stride takes a level more of window, and leaves fewer votes. It is a power of two, so that a
    vote is one bit to add. The window grows by half at most, since a dead comparator counts while it is in there.
    """
    backend, steps = spec.backend, spec.array.level_count - window
    if backend.stride or backend.window or spec.voters == 1:
        return backend.stride or 1
    strides = [1 << bits for bits in range(MAX_STRIDE.bit_length()) if (1 << bits) - 1 <= min(window, steps) // 2]
    return min(strides, key=lambda stride: stride * spec.array.redundancy + _VOTE_COST * (steps + 1) / stride)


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
