"""From a spec to a plan. This picks the kind of plan; each kind has a file of its own."""

from dataclasses import replace
from typing import cast

from stochadc.model.arrays import Floats
from stochadc.model.bayes import Rule
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.file import SpecLike, load_spec
from stochadc.model.statistics.inversion import invert_count
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.priors import Alphabet, Prior, input_prior

from .absolute_plan import absolute_plan, rounded_table
from .bayesian_plan import bayesian_plan
from .detector_plan import detector_plan
from .forecast import Forecast
from .linear_plan import linear_plan
from .pruned_plan import pruned_plan
from .relative_plan import relative_plan, weights_are_needed

PlanLike = Plan | SpecLike


def compile_plan(source: PlanLike) -> Plan:
    """The plan of a spec, a spec file or a preset. A plan is returned as it is."""
    if isinstance(source, Plan):
        return source
    spec = load_spec(source)
    ladder, estimator = Ladder.from_spec(spec), spec.backend.estimator
    if spec.backend.calibration == "prune":
        return pruned_plan(spec, ladder)
    if estimator not in ("ml", "linear"):
        prior = input_prior(spec, ladder)
        if isinstance(prior, Alphabet):
            return detector_plan(spec, _forecast(spec, ladder, prior), prior)
        return bayesian_plan(spec, _forecast(spec, ladder, prior), prior, cast(Rule, estimator))
    forecast = _forecast(spec, ladder)
    if estimator == "linear":
        return linear_plan(spec, forecast)
    if _has_likelihood_weights(spec, forecast):
        return relative_plan(spec, forecast)
    return absolute_plan(spec, forecast, calibrated=spec.backend.calibration != "none")


def calibrated_plan(source: SpecLike, index_volts: Floats | None = None) -> Plan:
    """One chip's plan, whose absolute index `k` stands for `index_volts[k]`; without those, its starting point."""
    spec = load_spec(source)
    if spec.backend.estimator != "ml" or spec.backend.weights == "likelihood" or spec.backend.weight_bits:
        raise InputError('calibration needs backend.estimator = "ml" and backend.weights = "unit", or neither key')
    plan = absolute_plan(spec, _forecast(spec, Ladder.from_spec(spec)), calibrated=True)
    return plan if index_volts is None else with_table(plan, index_volts)


def with_table(plan: PlanLike, index_volts: Floats) -> Plan:
    """An absolute-index plan whose output table holds these volts, rounded to codes."""
    plan = compile_plan(plan)
    if plan.spec.backend.output == "index":
        raise InputError('backend.output = "index": this core has no output table to fill; use "code"')
    return replace(plan, output=rounded_table(plan.ladder, plan.code_bits, index_volts))


def belongs_to_one_chip(plan: Plan) -> bool:
    """Whether the plan's table was learned from a chip, and is not the one that its spec gives."""
    backend = plan.spec.backend
    if backend.calibration == "prune":
        return pruned_plan(plan.spec, plan.ladder).fingerprint != plan.fingerprint
    if not plan.absolute or backend.estimator != "ml" or backend.output == "index":
        return False
    if with_table(plan, invert_count(plan.ladder)).fingerprint == plan.fingerprint:
        return False
    return backend.select != "vote" or compile_plan(plan.spec).fingerprint != plan.fingerprint


def _forecast(spec: Spec, ladder: Ladder, prior: Prior | Alphabet | None = None) -> Forecast:
    return Forecast(ladder, fold=spec.backend.select == "fold", voters=spec.voters, prior=prior)


def _has_likelihood_weights(spec: Spec, forecast: Forecast) -> bool:
    backend, ladder = spec.backend, forecast.ladder
    if backend.weights == "likelihood" or backend.weight_bits:
        if ladder.spacing is None:
            key = 'weights = "likelihood"' if backend.weights else f"weight_bits = {backend.weight_bits}"
            remedy = 'use weights = "unit" or estimator = "linear"'
            raise InputError(f"backend.{key}: on an uneven ladder, or with offsets that vary along it, {remedy}")
        return True
    if backend.weights or backend.absolute_because or not ladder.spacing or ladder.decisions.bounded:
        return False
    # Only equal weights get the small circuit of `vote`.
    return backend.select != "vote" or weights_are_needed(spec, forecast)
