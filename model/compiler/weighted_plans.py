"""The plans that weigh the window by `η′` and add its place on the ladder: `x0 + table[S]`, and `linear`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stochadc.model.arrays import Floats, Ints, nearest
from stochadc.model.errors import InputError
from stochadc.model.plan import Linear, Plan, RelativeTable
from stochadc.model.spec import Spec
from stochadc.model.statistics.inversion import invert_sum
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.priors import Alphabet

from .forecast import Forecast
from .sizing import CODE_BUDGET, ROUNDING_BUDGET, choose_code_bits, choose_window

MAX_TABLE_ENTRIES = 1 << 18
_FINEST_BITS = 24
_SHORT_TABLE = 128
_SLICER_WEIGHT = 7
_SLICER_GAIN = 0.96


class _Scale(NamedTuple):
    volts_at_zero: float
    volts_per_code: float
    code_bits: int


def slope_table(ladder: Ladder, window: int) -> Floats:
    """`η′ₖ(x₀)` in 1/V: a row for each window position, or one for all on an even ladder."""
    return ladder.decisions.slope(*_centres_and_levels(ladder, window))


def _centres_and_levels(ladder: Ladder, window: int) -> tuple[Floats, Ints]:
    rows = slice(None if ladder.spacing is None else 1)
    centres = ladder.centres(window)[rows, None]
    return centres, np.arange(len(centres))[:, None] + np.arange(window)


def _relative_window(spec: Spec, ladder: Ladder, forecast: Forecast) -> int:
    if ladder.spacing is None:
        return choose_window(spec, ladder, forecast, forecast.absolute_error)
    return choose_window(spec, ladder, forecast, lambda window: forecast.relative_error(np.ones(window)))


def _slopes(ladder: Ladder, window: int) -> Floats:
    slopes = slope_table(ladder, window)[0]
    return np.maximum(slopes, slopes.max() / 4096) if slopes.any() else np.ones(window)


def _rounded(slopes: Floats, largest: int) -> Ints:
    weights = np.maximum(1, nearest(slopes * largest / slopes.max()))
    return weights // np.gcd.reduce(weights)


def relative_plan(spec: Spec, ladder: Ladder, forecast: Forecast) -> Plan:
    window = _relative_window(spec, ladder, forecast)
    slopes = _slopes(ladder, window)
    error = forecast.relative_error(slopes)
    code_bits = choose_code_bits(spec, ladder, error)
    code_volts = ladder.span / ((1 << code_bits) - 1)
    # What is left, in V², once the code itself is rounded. A narrow code that the spec asks for leaves the minimum.
    spare = max(ROUNDING_BUDGET * error - code_volts**2 / 12, (ROUNDING_BUDGET - CODE_BUDGET) * error)

    bits = spec.backend.weight_bits
    most = MAX_TABLE_ENTRIES // (window * ladder.redundancy)
    if bits and _rounded(slopes, (1 << bits) - 1).sum() * ladder.redundancy > MAX_TABLE_ENTRIES:
        raise InputError(f"backend.weight_bits = {bits}: the table would pass {MAX_TABLE_ENTRIES} entries; use fewer")
    for largest in [(1 << bits) - 1] if bits else [size for size in (1, 2, 3, 4, 5, 7, 11, 15, 31) if size <= most]:
        weights = _rounded(slopes, largest)
        loss = forecast.relative_error(weights.astype(float)) - error
        if loss < 0.8 * spare:
            break
    spare = max(spare - max(loss, 0), 0.2 * spare) / code_volts**2
    return _tabulated(spec, ladder, weights, _Scale(ladder.low, code_volts, code_bits), spare, 1 / 200)


def slicer_plan(
    spec: Spec, ladder: Ladder, forecast: Forecast, alphabet: Alphabet, window: int, count_error: float
) -> Plan | None:
    """A PAM detector that rounds the weighted estimate to the nearest symbol, if it clearly beats the count's table.

    A count is a whole number, so a decision boundary can fall right on one and leave it to chance; weights break
    such ties. Rounding suits only 2ᵏ evenly spaced, equally likely symbols.
    """
    steps, code_bits = np.diff(alphabet.symbols), len(alphabet.symbols).bit_length() - 1
    regular = (
        len(alphabet.symbols) == 1 << code_bits and np.ptp(steps) <= 1e-6 * steps[0] and not np.ptp(alphabet.shares)
    )
    if not regular or not ladder.spacing or ladder.decisions.bounded or spec.backend.weights == "unit":
        return None
    weights = _rounded(_slopes(ladder, window), _SLICER_WEIGHT)
    # Few counts a symbol are not normal, as the forecast takes them to be.
    plentiful = ladder.count_moments(alphabet.symbols)[1].min() >= 1
    if not np.ptp(weights) or not plentiful or weights.sum() * ladder.redundancy > MAX_TABLE_ENTRIES:
        return None
    if forecast.slicing_error(weights.astype(float), alphabet.symbols) > _SLICER_GAIN * count_error:
        return None
    scale = _Scale(float(alphabet.symbols[0]), float(steps.mean()), code_bits)
    return _tabulated(spec, ladder, weights, scale, 1e-4 * forecast.bound / scale.volts_per_code**2)


def _tabulated(spec: Spec, ladder: Ladder, weights: Ints, scale: _Scale, spare: float, least: float = 0) -> Plan:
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
    return _with_ends(spec, ladder, weights[None], output, code_bits)


def _even_base(step: float, positions: int, bits: int) -> tuple[Ints, float]:
    """`first × step` with the step rounded to `bits` of fraction, and its mean shortfall in codes."""
    rounded = int(nearest(step * 2**bits))
    return rounded * np.arange(positions), (step - rounded / 2**bits) * (positions - 1) / 2


def _step_bits(step: float, positions: int, allowed: float) -> int:
    """The fewest fraction bits that keep the mean square drift along the ladder under `allowed` codes²."""
    return next(bits for bits in range(64) if _even_base(step, positions, bits)[1] ** 2 / 3 <= allowed)


def linear_plan(spec: Spec, ladder: Ladder, forecast: Forecast) -> Plan:
    """`w0 + Σ w_k T_k` (eq. 31), with both in codes."""
    window, redundancy = _relative_window(spec, ladder, forecast), ladder.redundancy
    error = forecast.absolute_error(min(len(ladder.levels), 2 * ladder.band_size + 2))
    code_bits = choose_code_bits(spec, ladder, error)
    code_volts = ladder.span / ((1 << code_bits) - 1)
    laws, (middles, levels) = ladder.decisions, _centres_and_levels(ladder, window)
    unit = spec.backend.weights == "unit" or (spec.backend.weights is None and ladder.decisions.bounded)
    slopes = np.ones(levels.shape) if unit else laws.slope(middles, levels)
    information = redundancy * (slopes * laws.pdf(middles, levels)).sum(axis=1, keepdims=True)
    # Between sparse levels the information vanishes; no level may then move the estimate further than the window sees.
    reach = np.ptp(laws.origins[levels], axis=1, keepdims=True) + 6 * laws.sigma
    gains = np.minimum(slopes / np.maximum(information, 1e-100), reach / redundancy) / code_volts

    centres = (ladder.centres(window) - ladder.low) / code_volts

    def rounded(bits: int) -> tuple[Ints, Ints]:
        # With no weight of zero, only an empty window has an empty sum, so the ends can be told apart.
        weights = np.maximum(1, nearest(gains * 2**bits))
        expected = redundancy * (weights * laws.cdf(middles, levels)).sum(axis=1)
        return weights, nearest(centres * 2**bits - expected + (2**bits - 1) / 2)

    def forecast_error(bits: int) -> float:
        weights, base = rounded(bits)
        volts = code_volts / 2**bits
        return forecast.linear_error(weights * volts, ladder.low + (base - (2**bits - 1) / 2) * volts)

    if weight_bits := spec.backend.weight_bits:
        bits = max(0, int(np.floor(np.log2(((1 << weight_bits) - 1) / max(gains.max(), 1e-9)))))
    else:
        # Rounding that happens to help counts too: it would make this some other estimator than the one asked for.
        ideal, spare = forecast_error(_FINEST_BITS), (ROUNDING_BUDGET - CODE_BUDGET) / 2
        bits = next(bits for bits in range(_FINEST_BITS + 1) if abs(forecast_error(bits) - ideal) <= spare * ideal)
    weights, base = rounded(bits)
    return _with_ends(spec, ladder, weights, Linear(base=base, fraction_bits=bits), code_bits)


def _with_ends(spec: Spec, ladder: Ladder, weights: Ints, output: RelativeTable | Linear, code_bits: int) -> Plan:
    """The plan, with extra logic only if the all-zeros and all-ones words would not saturate by themselves."""
    full = int(weights[-1].sum()) * ladder.redundancy
    lowest, highest = (0, full) if isinstance(output, Linear) else output.table[[0, full]]
    saturates = output.base[0] + lowest < 0 and (output.base[-1] + highest) >> output.fraction_bits >= 1 << code_bits
    output = replace(output, force_ends=not saturates)
    return Plan(spec=spec, ladder=ladder, weights=weights, output=output, code_bits=code_bits)
