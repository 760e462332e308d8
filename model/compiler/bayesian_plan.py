"""The plan of `mmse`, `mmae` and `map`: a table of the posterior's mean, median or mode, given the count."""

from stochadc.model.arrays import nearest
from stochadc.model.bayes import Rule
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.statistics.count_posterior import CountPosterior
from stochadc.model.statistics.priors import Prior

from .absolute_plan import counting_plan, unclipped_table
from .forecast import Forecast
from .sizing import choose_code_bits, choose_window


def bayesian_plan(spec: Spec, forecast: Forecast, prior: Prior, rule: Rule) -> Plan:
    ladder, window = forecast.ladder, choose_window(spec, forecast, Forecast.absolute_error)
    volts = CountPosterior(ladder, prior).estimates(rule)
    code_bits = choose_code_bits(spec, ladder, forecast.absolute_error(window, volts))
    table = nearest((volts - ladder.low) / ladder.span * ((1 << code_bits) - 1))
    return counting_plan(spec, ladder, window, unclipped_table(forecast, table), code_bits)
