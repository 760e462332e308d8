"""What the plans that weigh the window share: the `η′` weights, their window, and the ends of the range."""

from dataclasses import replace

import numpy as np

from stochadc.model.arrays import Floats, Ints, nearest
from stochadc.model.plan import Linear, Plan, RelativeTable
from stochadc.model.spec import Spec
from stochadc.model.statistics.ladder import Ladder

from .forecast import Forecast
from .sizing import Error, choose_window

# A level with no weight could not be told from an empty one. This is the smallest that 12 bits can give it.
_LEAST_SLOPE = 2**-12


def slope_table(ladder: Ladder, window: int) -> Floats:
    """`η′ₖ(x₀)` in 1/V: a row for each window position, or one for all on an even ladder."""
    return ladder.decisions.slope(*centres_and_levels(ladder, window))


def centres_and_levels(ladder: Ladder, window: int) -> tuple[Floats, Ints]:
    """`x0` as a column, and the window's levels: a row for each position, or only the lowest on an even ladder."""
    centres = ladder.centres(window)[: None if ladder.spacing is None else 1, None]
    return centres, np.arange(len(centres))[:, None] + np.arange(window)


def weighted_window(spec: Spec, forecast: Forecast, *, by_steps: bool = False, own_error: Error | None = None) -> int:
    """The default window, sized for equal weights. `by_steps` says that the plan will have those."""
    if not by_steps:
        forecast = forecast.without_steps()
    if forecast.ladder.spacing is None or by_steps:
        return choose_window(spec, forecast, Forecast.absolute_error, own_error)
    return choose_window(spec, forecast, lambda forecast, window: forecast.relative_error(np.ones(window)), own_error)


def slope_row(ladder: Ladder, window: int) -> Floats:
    """The weights of an even ladder, before rounding."""
    slopes = slope_table(ladder, window)[0]
    return np.maximum(slopes, slopes.max() * _LEAST_SLOPE) if slopes.any() else np.ones(window)


def rounded_weights(slopes: Floats, largest: int) -> Ints:
    weights = np.maximum(1, nearest(slopes * largest / slopes.max()))
    return weights // np.gcd.reduce(weights)


def saturating_plan(spec: Spec, ladder: Ladder, weights: Ints, output: RelativeTable | Linear, code_bits: int) -> Plan:
    """The plan, with extra logic only if the all-zeros and all-ones words would not saturate by themselves."""
    full = int(weights[-1].sum()) * ladder.redundancy
    lowest, highest = (0, full) if isinstance(output, Linear) else output.table[[0, full]]
    saturates = output.base[0] + lowest < 0 and (output.base[-1] + highest) >> output.fraction_bits >= 1 << code_bits
    output = replace(output, force_ends=not saturates)
    return Plan(spec=spec, ladder=ladder, weights=weights, output=output, code_bits=code_bits)
