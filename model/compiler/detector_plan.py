"""The plans of `detect`, whose code is a symbol: a table of the count, or a slicer of the weighted estimate."""

from functools import partial

import numpy as np

from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.statistics.count_posterior import CountPosterior
from stochadc.model.statistics.priors import Alphabet

from .absolute_plan import counting_plan, unclipped_table
from .forecast import Forecast
from .relative_plan import MAX_TABLE_ENTRIES, Scale, tabulated_plan
from .sizing import choose_window, smallest_window
from .weighted_plans import rounded_weights, slope_row

# The share that a narrow window may add to the symbol error rate, and a rate too low to matter.
_MORE_ERRORS, _NO_ERRORS = 0.01, 1e-12
_SLICER_WEIGHT = 7
# A slicer needs multipliers, so it must cut the error rate to this share: more than the forecast's own error.
_SLICER_GAIN = 0.96
# The slicer's rounding, as a share of the bound. Error rates are steep in the variance, so it is far below the budget.
_SLICER_ROUNDING = 1e-4


def detector_plan(spec: Spec, forecast: Forecast, alphabet: Alphabet) -> Plan:
    """The likeliest symbol for each count, unless a slicer is clearly better."""
    table = CountPosterior(forecast.ladder, alphabet).decisions()
    errors = partial(Forecast.symbol_error, decided=alphabet.symbols[table])
    # A window that seldom misses the input adds little to the mean square error, but may to a low error rate.
    window = max(
        choose_window(spec, forecast, Forecast.absolute_error),
        smallest_window(spec, forecast, errors, lambda best: (1 + _MORE_ERRORS) * best + _NO_ERRORS),
    )
    slicer = _slicer_plan(spec, forecast, alphabet, window, errors(forecast, window))
    code_bits = (len(alphabet.symbols) - 1).bit_length()
    return slicer or counting_plan(spec, forecast.ladder, window, unclipped_table(forecast, table), code_bits)


def _slicer_plan(spec: Spec, forecast: Forecast, alphabet: Alphabet, window: int, count_error: float) -> Plan | None:
    """A PAM detector that rounds the weighted estimate to the nearest symbol, if it clearly beats the count's table.

    A count is a whole number, so a decision boundary can fall right on one and leave it to chance; weights break
    such ties. Rounding suits only 2ᵏ evenly spaced, equally likely symbols.
    """
    ladder = forecast.ladder
    steps, code_bits = np.diff(alphabet.symbols), len(alphabet.symbols).bit_length() - 1
    regular = (
        len(alphabet.symbols) == 1 << code_bits and np.ptp(steps) <= 1e-6 * steps[0] and not np.ptp(alphabet.shares)
    )
    # Unequal weights would cost `vote` its small circuit.
    unit = spec.backend.weights == "unit" or forecast.voters > 1
    if unit or not regular or not ladder.spacing or ladder.decisions.bounded:
        return None
    weights = rounded_weights(slope_row(ladder, window), _SLICER_WEIGHT)
    # Few counts a symbol are not normal, as the forecast takes them to be.
    plentiful = ladder.count_moments(alphabet.symbols)[1].min() >= 1
    if not np.ptp(weights) or not plentiful or weights.sum() * ladder.redundancy > MAX_TABLE_ENTRIES:
        return None
    if forecast.slicing_error(weights.astype(float), alphabet.symbols) > _SLICER_GAIN * count_error:
        return None
    scale = Scale(float(alphabet.symbols[0]), float(steps.mean()), code_bits)
    return tabulated_plan(spec, ladder, weights, scale, _SLICER_ROUNDING * forecast.bound / scale.volts_per_code**2)
