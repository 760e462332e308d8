"""From a spec to a plan: which datapath it gets, and the plans whose table index is absolute."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from stochadc.model.arrays import Bools, Floats, nearest
from stochadc.model.bayes import Rule
from stochadc.model.errors import InputError
from stochadc.model.plan import AbsoluteTable, Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.file import SpecLike, load_spec
from stochadc.model.statistics.count_posterior import CountPosterior
from stochadc.model.statistics.inversion import invert_count
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.priors import Alphabet, input_prior

from .forecast import Forecast
from .pruned_plan import pruned_plan
from .sizing import calibrated_error, choose_code_bits, choose_window, smallest_window
from .weighted_plans import linear_plan, relative_plan, slicer_plan

PlanLike = Plan | SpecLike


def compile_plan(source: PlanLike) -> Plan:
    """The plan of a spec, a spec file or a preset. A plan is returned as it is."""
    if isinstance(source, Plan):
        return source
    spec = load_spec(source)
    ladder = Ladder.from_spec(spec)
    if spec.backend.calibration == "prune":
        return pruned_plan(spec, ladder)
    if spec.backend.estimator not in ("ml", "linear"):
        return _bayesian_plan(spec, ladder)
    forecast = Forecast(ladder, fold=spec.backend.select == "fold")
    if spec.backend.estimator == "linear":
        return linear_plan(spec, ladder, forecast)
    if _has_likelihood_weights(spec, ladder):
        return relative_plan(spec, ladder, forecast)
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
    return replace(plan, output=_rounded_table(plan.ladder, plan.code_bits, index_volts))


def _rounded_table(ladder: Ladder, code_bits: int, index_volts: Floats) -> AbsoluteTable:
    max_code = (1 << code_bits) - 1
    codes = nearest((index_volts - ladder.low) / (ladder.span / max_code))
    # With no comparator high, or none low, the input may be any distance outside the range.
    codes[[0, -1]] = -1, max_code + 1
    table = np.clip(codes, 0, max_code).astype(np.int64)
    return AbsoluteTable(table, table != codes)


def belongs_to_one_chip(plan: Plan) -> bool:
    """Whether the plan's table was learned from a chip, and is not the one that its spec gives."""
    backend = plan.spec.backend
    if backend.calibration == "prune":
        return pruned_plan(plan.spec, plan.ladder).fingerprint != plan.fingerprint
    if not plan.absolute or backend.estimator != "ml" or backend.output == "index":
        return False
    return with_table(plan, invert_count(plan.ladder)).fingerprint != plan.fingerprint


def _has_likelihood_weights(spec: Spec, ladder: Ladder) -> bool:
    backend = spec.backend
    asked = backend.weights == "likelihood" or backend.weight_bits is not None
    if asked and ladder.spacing is None:
        key = 'weights = "likelihood"' if backend.weights else f"weight_bits = {backend.weight_bits}"
        raise InputError(f'backend.{key}: on an uneven ladder use weights = "unit" or estimator = "linear"')
    suits = ladder.spacing and not (ladder.decisions.bounded or backend.absolute_because)
    return asked or bool(backend.weights is None and suits)


def _absolute_plan(spec: Spec, ladder: Ladder, forecast: Forecast, *, calibrated: bool) -> Plan:
    window = choose_window(spec, ladder, forecast, forecast.absolute_error)
    error = forecast.absolute_error(window)
    if calibrated:
        error = min(error, calibrated_error(ladder))
    volts = forecast.count_table
    if spec.backend.output == "index":
        output, code_bits = AbsoluteTable(np.arange(len(volts)), _outside(ladder, volts)), (len(volts) - 1).bit_length()
    else:
        code_bits = choose_code_bits(spec, ladder, error)
        output = _rounded_table(ladder, code_bits, volts)
    return Plan(spec=spec, ladder=ladder, weights=np.ones((1, window), np.int64), output=output, code_bits=code_bits)


def _bayesian_plan(spec: Spec, ladder: Ladder) -> Plan:
    """An absolute-index plan whose table holds the posterior's mean, median, mode or likeliest symbol."""
    estimator = spec.backend.estimator
    prior = input_prior(spec, ladder)
    forecast = Forecast(ladder, fold=spec.backend.select == "fold", prior=prior)
    posterior = CountPosterior(ladder, prior)
    window = choose_window(spec, ladder, forecast, forecast.absolute_error)
    if isinstance(prior, Alphabet):
        table, code_bits = posterior.decisions(), (len(prior.symbols) - 1).bit_length()
        errors = partial(forecast.symbol_error, decided=prior.symbols[table])
        # A window that seldom misses the input adds little to the mean square error, but may to a low error rate.
        window = max(window, smallest_window(spec, ladder, errors, lambda best: 1.01 * best + 1e-12))
        if slicer := slicer_plan(spec, ladder, forecast, prior, window, errors(window)):
            return slicer
    else:
        volts = posterior.estimates(cast(Rule, estimator))
        code_bits = choose_code_bits(spec, ladder, forecast.absolute_error(window, volts))
        table = nearest((volts - ladder.low) / ladder.span * ((1 << code_bits) - 1))
    weights, clips = np.ones((1, window), np.int64), _outside(ladder, forecast.count_table)
    return Plan(spec=spec, ladder=ladder, weights=weights, output=AbsoluteTable(table, clips), code_bits=code_bits)


def _outside(ladder: Ladder, index_volts: Floats) -> Bools:
    """The indices at which the input looks out of range."""
    clips = (index_volts < ladder.low) | (index_volts > ladder.high)
    clips[[0, -1]] = True
    return clips
