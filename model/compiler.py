"""From a spec to a plan: the window, the integer weights, the tables and every width."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from .arrays import Bools, Floats, Ints
from .bayes import Rule
from .count_posterior import CountPosterior
from .errors import InputError
from .forecast import Forecast
from .information import slope
from .inversion import invert_count, invert_sum
from .ladder import Ladder
from .plan import Plan
from .priors import Alphabet, input_prior
from .spec import MAX_CODE_BITS, Spec
from .spec_file import SpecLike, load_spec

PlanLike = Plan | SpecLike

# Shares of the mean square error. All rounding must stay under 1%; the rest of that is margin for the forecast.
ROUNDING_BUDGET = 0.009
CODE_BUDGET = 0.0065
MAX_TABLE_ENTRIES = 1 << 18


def compile_plan(source: PlanLike) -> Plan:
    """The plan of a spec, a spec file or a preset. A plan is returned as it is."""
    if isinstance(source, Plan):
        return source
    spec = load_spec(source)
    ladder = Ladder.from_spec(spec)
    if spec.backend.estimator not in ("ml", "linear"):
        return _bayesian_plan(spec, ladder)
    forecast = Forecast(ladder, fold=spec.backend.select == "fold")
    if spec.backend.estimator == "linear":
        return _with_ends(_linear_plan(spec, ladder, forecast))
    if _has_likelihood_weights(spec, ladder):
        return _with_ends(_relative_plan(spec, ladder, forecast))
    return _absolute_plan(spec, ladder, forecast, calibrated=spec.backend.calibration != "none")


def calibrated_plan(source: SpecLike, index_volts: Floats | None = None) -> Plan:
    """One chip's plan, whose absolute index `k` stands for `index_volts[k]`; without those, its starting point."""
    spec = load_spec(source)
    if spec.backend.estimator != "ml" or spec.backend.weights == "likelihood" or spec.backend.weight_bits:
        raise InputError('calibration needs backend.estimator = "ml" and backend.weights = "unit", or neither key')
    ladder = Ladder.from_spec(spec)
    plan = _absolute_plan(spec, ladder, Forecast(ladder, fold=spec.backend.select == "fold"), calibrated=True)
    return plan if index_volts is None else with_table(plan, index_volts)


def with_table(plan: Plan, index_volts: Floats) -> Plan:
    """An absolute-index plan whose output table holds these volts, rounded to codes."""
    if plan.spec.backend.output == "index":
        raise InputError('backend.output = "index": this core has no output table to fill; use "code"')
    codes = np.rint((index_volts - plan.volts_at_zero) / plan.volts_per_code)
    # With no comparator high, or none low, the input may be any distance outside the range.
    codes[[0, -1]] = -1, plan.max_code + 1
    table = np.clip(codes, 0, plan.max_code).astype(np.int64)
    return replace(plan, table=table, clips=table != codes)


def belongs_to_one_chip(plan: Plan) -> bool:
    """Whether the plan's table was learned from a chip, and is not the one that its spec gives."""
    backend = plan.spec.backend
    if not plan.absolute or backend.estimator != "ml" or backend.output == "index":
        return False
    return with_table(plan, invert_count(plan.ladder)).fingerprint != plan.fingerprint


def slope_table(ladder: Ladder, window: int) -> Floats:
    """`η′ₖ(x₀)` in 1/V: a row for each window position, or one for all on an even ladder."""
    return slope(ladder.law, _centre_overdrives(ladder, window))


def _centre_overdrives(ladder: Ladder, window: int) -> Floats:
    rows = slice(None if ladder.spacing is None else 1)
    return ladder.centres(window)[rows, None] - np.lib.stride_tricks.sliding_window_view(ladder.levels, window)[rows]


def _has_likelihood_weights(spec: Spec, ladder: Ladder) -> bool:
    backend = spec.backend
    asked = backend.weights == "likelihood" or backend.weight_bits is not None
    if asked and ladder.spacing is None:
        key = 'weights = "likelihood"' if backend.weights else f"weight_bits = {backend.weight_bits}"
        raise InputError(f'backend.{key}: on an uneven ladder use weights = "unit" or estimator = "linear"')
    suits = ladder.spacing and not (ladder.law.bounded or backend.absolute_because)
    return asked or bool(backend.weights is None and suits)


def _smallest_window(
    spec: Spec, ladder: Ladder, error: Callable[[int], float], allowance: Callable[[float], float]
) -> int:
    """The spec's window, or the smallest one that costs little beside a window over every undecided level."""
    if spec.backend.window:
        return spec.backend.window
    widest = min(len(ladder.levels), 2 * ladder.band_size + 2)
    allowed, narrowest = allowance(error(widest)), min(2, widest)
    return narrowest + bisect_left(range(narrowest, widest), True, key=lambda window: error(window) <= allowed)


def _window(spec: Spec, ladder: Ladder, forecast: Forecast, error: Callable[[int], float]) -> int:
    # An array that is already some way above the bound has less to give away.
    return _smallest_window(
        spec, ladder, error, lambda best: best * (1 + np.clip(1.028 - best / forecast.bound, 0.002, 0.005))
    )


def _code_bits(spec: Spec, ladder: Ladder, error: float) -> int:
    steps = ladder.span / np.sqrt(12 * CODE_BUDGET * error)
    return spec.backend.code_bits or int(np.clip(np.ceil(np.log2(steps + 1)), 1, MAX_CODE_BITS))


def _calibrated_error(ladder: Ladder) -> float:
    """With every threshold known: randomly placed thresholds `d` apart on average leave an error of `d² / 2`."""
    volts = ladder.spread_inputs(256)
    density = ladder.redundancy * ladder.offsets.pdf(ladder.band(volts)[1]).sum(axis=1)
    return float(np.mean(0.5 / np.maximum(density, 1 / ladder.span) ** 2))


def _absolute_plan(spec: Spec, ladder: Ladder, forecast: Forecast, *, calibrated: bool) -> Plan:
    window = _window(spec, ladder, forecast, forecast.absolute_error)
    error = forecast.absolute_error(window)
    if calibrated:
        error = min(error, _calibrated_error(ladder))
    volts = forecast.count_table
    plan = Plan(
        spec=spec, ladder=ladder, weights=np.ones((1, window), np.int64), code_bits=_code_bits(spec, ladder, error)
    )
    if spec.backend.output == "index":
        table, clips = np.arange(len(volts)), _outside(ladder, volts)
        return replace(plan, table=table, clips=clips, code_bits=plan.comparators.bit_length())
    return with_table(plan, volts)


def _bayesian_plan(spec: Spec, ladder: Ladder) -> Plan:
    """An absolute-index plan whose table holds the posterior's mean, median, mode or likeliest symbol."""
    estimator = spec.backend.estimator
    if spec.backend.output == "index":
        raise InputError(f'backend.output = "index": estimator = "{estimator}" lives in the output table; use "code"')
    prior = input_prior(spec, ladder)
    forecast = Forecast(ladder, fold=spec.backend.select == "fold", prior=prior)
    posterior = CountPosterior(ladder, prior)
    if isinstance(prior, Alphabet):
        table, code_bits = posterior.decisions(), (len(prior.symbols) - 1).bit_length()
        errors = partial(forecast.symbol_error, decided=prior.symbols[table])
        window = _smallest_window(spec, ladder, errors, lambda best: 1.01 * best + 1e-12)
    else:
        volts = posterior.estimates(cast(Rule, estimator))
        window = _window(spec, ladder, forecast, forecast.absolute_error)
        code_bits = _code_bits(spec, ladder, forecast.absolute_error(window, volts))
        table = np.rint((volts - ladder.low) / ladder.span * ((1 << code_bits) - 1)).astype(np.int64)
    weights, clips = np.ones((1, window), np.int64), _outside(ladder, forecast.count_table)
    return Plan(spec=spec, ladder=ladder, weights=weights, table=table, clips=clips, code_bits=code_bits)


def _outside(ladder: Ladder, index_volts: Floats) -> Bools:
    """The indices at which the input looks out of range."""
    clips = (index_volts < ladder.low) | (index_volts > ladder.high)
    clips[[0, -1]] = True
    return clips


def _relative_window(spec: Spec, ladder: Ladder, forecast: Forecast) -> int:
    if ladder.spacing is None:
        return _window(spec, ladder, forecast, forecast.absolute_error)
    return _window(spec, ladder, forecast, lambda window: forecast.relative_error(np.ones(window)))


def _rounded(slopes: Floats, largest: int) -> Ints:
    weights = np.maximum(1, np.rint(slopes * largest / slopes.max())).astype(np.int64)
    return weights // np.gcd.reduce(weights)


def _relative_plan(spec: Spec, ladder: Ladder, forecast: Forecast) -> Plan:
    window = _relative_window(spec, ladder, forecast)
    slopes = slope_table(ladder, window)[0]
    slopes = np.maximum(slopes, slopes.max() / 4096) if slopes.any() else np.ones(window)
    error = forecast.relative_error(slopes)
    code_bits = _code_bits(spec, ladder, error)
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

    sums = np.arange(weights.sum() * ladder.redundancy + 1, dtype=float)
    codes = (invert_sum(ladder, weights.astype(float), sums) - ladder.low) / code_volts
    positions = len(ladder.levels) - window + 1
    step = (ladder.spacing or 0.0) / code_volts if positions > 1 else 0.0
    step_bits = _step_bits(step, positions, spare / 3)
    base, drift = _even_base(step, positions, step_bits)
    # Adding a fractional step rounds twice, unless the table keeps some fraction too.
    table_bits = next(bits for bits in range(32) if not step_bits or 4.0**-bits / 12 <= max(spare * 2 / 3, 1 / 200))
    fraction_bits = max(step_bits, table_bits)
    # The bias makes the final truncation round to the nearest code.
    bias = (1 - 2.0**-fraction_bits) / 2
    table = np.rint((codes + drift + bias) * 2**table_bits).astype(np.int64) << (fraction_bits - table_bits)
    base = base << (fraction_bits - step_bits)
    # Entries that saturate from every position need no more bits than the first one that does.
    table = np.clip(table, -base[-1] - (1 << fraction_bits), 1 << (code_bits + fraction_bits))
    return Plan(
        spec=spec,
        ladder=ladder,
        weights=weights[None],
        table=table,
        base=base,
        fraction_bits=fraction_bits,
        code_bits=code_bits,
    )


def _even_base(step: float, positions: int, bits: int) -> tuple[Ints, float]:
    """`first × step` with the step rounded to `bits` of fraction, and its mean shortfall in codes."""
    rounded = round(step * 2**bits)
    return rounded * np.arange(positions), (step - rounded / 2**bits) * (positions - 1) / 2


def _step_bits(step: float, positions: int, allowed: float) -> int:
    """The fewest fraction bits that keep the mean square drift along the ladder under `allowed` codes²."""
    return next(bits for bits in range(64) if _even_base(step, positions, bits)[1] ** 2 / 3 <= allowed)


def _linear_plan(spec: Spec, ladder: Ladder, forecast: Forecast) -> Plan:
    """`w0 + Σ w_k T_k` (eq. 31), with both in codes."""
    window, redundancy = _relative_window(spec, ladder, forecast), ladder.redundancy
    error = forecast.absolute_error(min(len(ladder.levels), 2 * ladder.band_size + 2))
    code_bits = _code_bits(spec, ladder, error)
    code_volts = ladder.span / ((1 << code_bits) - 1)
    overdrives = _centre_overdrives(ladder, window)
    unit = spec.backend.weights == "unit" or (spec.backend.weights is None and ladder.law.bounded)
    slopes = np.ones_like(overdrives) if unit else slope(ladder.law, overdrives)
    information = redundancy * (slopes * ladder.law.pdf(overdrives)).sum(axis=1, keepdims=True)
    # Between sparse levels the information vanishes; no level may then move the estimate further than the window sees.
    reach = np.ptp(overdrives, axis=1, keepdims=True) + 6 * ladder.law.sigma
    gains = np.minimum(slopes / np.maximum(information, 1e-100), reach / redundancy) / code_volts

    allowed = (ROUNDING_BUDGET - CODE_BUDGET) * error / code_volts**2 / 4
    if weight_bits := spec.backend.weight_bits:
        bits = max(0, int(np.floor(np.log2(((1 << weight_bits) - 1) / max(gains.max(), 1e-9)))))
    else:
        # A count may lie half its scale from its mean, and that much of each weight's rounding reaches the estimate.
        bits = max(0, int(np.ceil(np.log2(window * redundancy**2 / 48 / allowed) / 2)))
    weights = np.rint(gains * 2**bits).astype(np.int64)
    expected = redundancy * (weights * ladder.law.cdf(overdrives)).sum(axis=1)
    centres = (ladder.centres(window) - ladder.low) / code_volts
    base = np.rint(centres * 2**bits - expected + (2**bits - 1) / 2).astype(np.int64)
    return Plan(spec=spec, ladder=ladder, weights=weights, base=base, fraction_bits=bits, code_bits=code_bits)


def _with_ends(plan: Plan) -> Plan:
    """Ask for extra logic only if the all-zeros and all-ones words would not saturate by themselves."""
    assert plan.base is not None
    full = int(plan.weights[-1].sum()) * plan.redundancy
    lowest, highest = (0, full) if plan.table is None else plan.table[[0, full]]
    saturates = plan.base[0] + lowest < 0 and (plan.base[-1] + highest) >> plan.fraction_bits > plan.max_code
    return replace(plan, force_ends=not saturates)
