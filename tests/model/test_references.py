import numpy as np
import pytest
from scipy import special, stats
from support import make_spec

from stochadc.model.bayes import Problem
from stochadc.model.errors import InputError
from stochadc.model.evaluation.ensemble import draw_counts
from stochadc.model.references import (
    Counts,
    exact_posteriors,
    linear_estimate,
    log_likelihood,
    maximum_likelihood,
    plain_count,
)
from stochadc.model.statistics.count_posterior import CountPosterior
from stochadc.model.statistics.inversion import invert_count
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.priors import input_prior


def drawn(spec, samples=40):
    ladder = Ladder.from_spec(spec)
    return ladder, draw_counts(ladder, ladder.spread_inputs(samples), np.random.default_rng(0))[0]


def test_the_likelihood_is_binomial_even_far_from_the_input():
    ladder, counts = drawn(make_spec(40, 6))
    ones, volts = counts.window(0, 40)[:, None], np.linspace(0, 39, 14)
    overdrives = volts[:, None] - np.arange(40)
    expected = (ones * stats.norm.logcdf(overdrives) + (6 - ones) * stats.norm.logsf(overdrives)).sum(axis=2)
    np.testing.assert_allclose(log_likelihood(counts, volts), expected, rtol=1e-9)
    np.testing.assert_allclose(log_likelihood(Counts.of(ladder, ones[:, 0]), volts), expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["normal", "laplace", "uniform"])
@pytest.mark.parametrize("prior", [{}, {"distribution": "normal", "sigma": 0.8}, {"distribution": "arcsine"}])
def test_exact_estimates_match_a_search_of_the_whole_range(name, prior):
    spec = make_spec([0, 1, 2.5, 3, 4.2, 5], 12, 0.6, offsets={"distribution": name}, sections={"prior": prior})
    ladder, counts = drawn(spec)
    density = input_prior(spec, ladder)
    problem = Problem(log_likelihood, density.law.logpdf, np.linspace(0, 5, 20001))
    whole = problem.posterior(counts)
    for rows, posterior in exact_posteriors(counts, density):
        np.testing.assert_allclose(posterior.mean(), whole.mean()[rows], atol=0.005)
        np.testing.assert_allclose(posterior.median(), whole.median()[rows], atol=0.005)
        if not prior and name == "normal":
            np.testing.assert_allclose(maximum_likelihood(counts)[rows], whole.mode()[rows], atol=0.005)


def test_logistic_ml_depends_on_the_total_count_alone():
    ladder, counts = drawn(make_spec(12, 9, offsets={"distribution": "logistic"}), 400)
    assert len(np.unique(counts.totals())) < len(np.unique(counts.values, axis=0)) / 3
    by_total = invert_count(ladder)[counts.totals()]
    inside = (by_total > 0.1) & (by_total < 10.9)
    np.testing.assert_allclose(maximum_likelihood(counts)[inside], by_total[inside], atol=1e-3)


@pytest.mark.parametrize("rule", ["mmse", "mmae", "map"])
@pytest.mark.parametrize(
    ("array", "name", "tolerance"),
    [((1, 40, 1.0), "normal", 0.01), ((6, 5, 0.7), "logistic", 0.01), ((6, 5, 0.7), "normal", 0.06)],
)
def test_the_count_posterior_against_the_counts_exact_law(array, name, tolerance, rule):
    """The tolerance is in standard deviations of the posterior. The first two laws are exact but for quadrature."""
    spec = make_spec(*array, offsets={"distribution": name}, sections={"prior": {"distribution": "normal", "sigma": 1}})
    ladder, total = Ladder.from_spec(spec), array[0] * array[1]
    prior = input_prior(spec, ladder)

    def count_law(counts, volts):
        logs = np.zeros((1, len(volts)))
        for level in np.repeat(ladder.levels, ladder.redundancy):
            low, high = (
                logs + ladder.decisions.typical.logsf(volts - level),
                logs + ladder.decisions.typical.logcdf(volts - level),
            )
            logs = np.vstack([low[:1], np.logaddexp(low[1:], high[:-1]), high[-1:]])
        return logs[counts]

    exact = Problem(count_law, prior.law.logpdf, np.linspace(prior.low, prior.high, 3001)).posterior(
        np.arange(total + 1)
    )
    errors = (CountPosterior(ladder, prior).estimates(rule) - exact.estimate(rule)) / exact.square_risk(
        exact.mean()
    ) ** 0.5
    chances = np.exp(special.logsumexp(exact.log_weights, axis=1))
    assert (chances @ errors**2) ** 0.5 < tolerance


def test_the_linear_estimate_is_one_newton_step():
    ladder = Ladder.from_spec(make_spec(8, 1000))
    counts = Counts.of(ladder, np.rint(1000 * stats.norm.cdf(3.55 - np.arange(8))))
    assert linear_estimate(counts, np.array([0]), 8) == pytest.approx(3.55, abs=1e-3)
    assert plain_count(counts) == pytest.approx(3.55, abs=2e-3)


@pytest.mark.parametrize("counts", [[1, 2], [0, 0, 5], [0.5, 0, 0], [np.nan, 0, 0]])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(InputError, match="counts must be"):
        Counts.of(Ladder.from_spec(make_spec(3, 4)), counts)
