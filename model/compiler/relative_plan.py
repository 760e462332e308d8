"""The plan `x0 + table[S]`: the window's place on an even ladder, plus what its weighted sum adds."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from stochadc.model.arrays import Ints, nearest
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan, RelativeTable
from stochadc.model.spec import Spec
from stochadc.model.statistics.inversion import invert_sum
from stochadc.model.statistics.ladder import Ladder

from .forecast import Forecast
from .sizing import ROUNDING_BUDGET, VOTE, choose_code_bits, spare_rounding
from .weighted_plans import rounded_weights, saturating_plan, slope_row, weighted_window

MAX_TABLE_ENTRIES = 1 << 18
# The largest weights to try, cheapest first. Beyond 31, rounding them costs nothing that can be measured.
_LARGEST_WEIGHTS = (1, 2, 3, 4, 5, 7, 11, 15, 31)
# Of the rounding budget that the code leaves. The rest is for the table and the step.
_WEIGHTS_SHARE = 0.8
# In codes². The code's own rounding is 1/12, so this much more adds only 6% to that.
_TABLE_ROUNDING = 1 / 200
_SHORT_TABLE = 128


class Scale(NamedTuple):
    volts_at_zero: float
    volts_per_code: float
    code_bits: int


def weights_are_needed(spec: Spec, forecast: Forecast) -> bool:
    """Whether a plain count misses the promised error, however wide its window, and weights do clearly better."""
    plain = forecast.absolute_error(forecast.widest)
    if plain <= VOTE.ceiling * forecast.bound:
        return False
    weighted = forecast.relative_error(slope_row(forecast.ladder, weighted_window(spec, forecast)))
    return plain > (1 + ROUNDING_BUDGET) * weighted and weighted <= VOTE.ceiling * forecast.bound


def relative_plan(spec: Spec, forecast: Forecast) -> Plan:
    """With the cheapest weights, table and code that keep within the rounding budget."""
    rounding = cache(partial(_cheapest_rounding, spec, forecast))
    window = weighted_window(
        spec, forecast, own_error=lambda faulty, size: faulty.relative_error(rounding(size)[0].astype(float))
    )
    return tabulated_plan(spec, forecast.ladder, *rounding(window), _TABLE_ROUNDING)


def _cheapest_rounding(spec: Spec, forecast: Forecast, window: int) -> tuple[Ints, Scale, float]:
    """The weights, the code, and the mean square error in codes² that they leave for the table."""
    ladder = forecast.ladder
    slopes = slope_row(ladder, window)
    error = forecast.relative_error(slopes)
    code_bits = choose_code_bits(spec, ladder, error)
    code_volts = ladder.span / ((1 << code_bits) - 1)
    spare = spare_rounding(error, code_volts)

    bits = spec.backend.weight_bits
    most = MAX_TABLE_ENTRIES // (window * ladder.redundancy)
    if bits and rounded_weights(slopes, (1 << bits) - 1).sum() * ladder.redundancy > MAX_TABLE_ENTRIES:
        raise InputError(f"backend.weight_bits = {bits}: the table would pass {MAX_TABLE_ENTRIES} entries; use fewer")
    for largest in [(1 << bits) - 1] if bits else [size for size in _LARGEST_WEIGHTS if size <= most]:
        weights = rounded_weights(slopes, largest)
        loss = forecast.relative_error(weights.astype(float)) - error
        if loss < _WEIGHTS_SHARE * spare:
            break
    spare = max(spare - max(loss, 0), (1 - _WEIGHTS_SHARE) * spare) / code_volts**2
    return weights, Scale(ladder.low, code_volts, code_bits), spare


def tabulated_plan(spec: Spec, ladder: Ladder, weights: Ints, scale: Scale, spare: float, least: float = 0) -> Plan:
    """`x0 + table[S]` in codes. Besides the last rounding, it adds a mean square error of about `spare` codes².

    The table's own rounding is allowed `least` codes², however little is spare.
    """
    window, (zero, code_volts, code_bits) = len(weights), scale
    sums = np.arange(weights.sum() * ladder.redundancy + 1, dtype=float)
    codes = (invert_sum(ladder, weights.astype(float), sums) - zero) / code_volts
    positions = len(ladder.levels) - window + 1
    step = (ladder.spacing or 0.0) / code_volts if positions > 1 else 0.0
    step_bits = _step_bits(step, positions, spare / 3)
    base, drift = _even_base(step, positions, step_bits)
    # Adding a fractional step rounds twice, unless the table keeps some fraction too.
    table_bits = next(bits for bits in range(32) if not step_bits or 4.0**-bits / 12 <= max(spare * 2 / 3, least))
    if step_bits and len(sums) <= _SHORT_TABLE:
        # The rounding errors of so few entries do not average out, and more bits of them cost little.
        table_bits += 2
    fraction_bits = max(step_bits, table_bits)
    # The bias makes the final truncation round to the nearest code.
    bias = (1 - 2.0**-fraction_bits) / 2
    table = nearest((codes + drift + bias) * 2**table_bits) << (fraction_bits - table_bits)
    base = base << (fraction_bits - step_bits)
    # Entries that saturate from every position need no more bits than the first one that does.
    table = np.clip(table, -base[-1] - (1 << fraction_bits), 1 << (code_bits + fraction_bits))
    output = RelativeTable(table=table, base=base, fraction_bits=fraction_bits)
    return saturating_plan(spec, ladder, weights[None], output, code_bits)


def _even_base(step: float, positions: int, bits: int) -> tuple[Ints, float]:
    """`first × step` with the step rounded to `bits` of fraction, and its mean shortfall in codes."""
    rounded = int(nearest(step * 2**bits))
    return rounded * np.arange(positions), (step - rounded / 2**bits) * (positions - 1) / 2


def _step_bits(step: float, positions: int, allowed: float) -> int:
    """The fewest fraction bits that keep the mean square drift along the ladder under `allowed` codes²."""
    return next(bits for bits in range(64) if _even_base(step, positions, bits)[1] ** 2 / 3 <= allowed)
