"""Known answers for the likelihood θ exp(−θy) with the prior α exp(−αθ)."""

import numpy as np
import pytest
from scipy import stats

from stochadc.model.bayes import Posterior, Problem

ALPHA = 1.5


def exponential(observations, rates):
    rows = np.reshape(observations, (len(observations), -1))
    return rows.shape[1] * np.log(rates) - rows.sum(axis=1, keepdims=True) * rates


PROBLEM = Problem(exponential, lambda rates: -ALPHA * rates, np.geomspace(1e-7, 40, 4001))
NORMAL = Problem(lambda y, x: stats.norm.logpdf(y[:, None], x), stats.norm(0, 2).logpdf, np.linspace(-16, 16, 1601))


@pytest.mark.parametrize(("rule", "numerator"), [("mmse", 2), ("mmae", 1.6783), ("map", 1)])
def test_one_observation(rule, numerator):
    seen = np.array([0.0, 0.4, 3, 50])
    np.testing.assert_allclose(PROBLEM.estimator(rule)(seen), numerator / (ALPHA + seen), rtol=1e-4)


def test_many_observations():
    seen = np.random.default_rng(0).exponential(1, (5, 12))
    np.testing.assert_allclose(PROBLEM.posterior(seen).mean(), 13 / (ALPHA + seen.sum(axis=1)), rtol=1e-4)
    np.testing.assert_allclose(PROBLEM.posterior(seen).mode(), 12 / (ALPHA + seen.sum(axis=1)), rtol=1e-4)


def test_conditional_and_bayes_risk():
    posterior = PROBLEM.posterior(np.array([2.0]))
    assert posterior.square_risk(posterior.mean()) == pytest.approx(2 / (ALPHA + 2) ** 2, rel=1e-4)
    edges = np.geomspace(1e-6, 1e3, 1001)
    outcomes = (edges[1:] + edges[:-1]) / 2
    risks = {rule: PROBLEM.bayes_risk(PROBLEM.estimator(rule), outcomes, np.diff(edges)) for rule in ("mmse", "map")}
    assert risks == pytest.approx({"mmse": 2 / (3 * ALPHA**2), "map": 1 / ALPHA**2}, rel=1e-3)


def test_absolute_and_hit_or_miss_risks():
    outcomes, deviation = np.linspace(-14, 14, 281), 0.8**0.5
    risk = NORMAL.bayes_risk(NORMAL.estimator("mmae"), outcomes, 0.1, Posterior.absolute_risk)
    assert risk == pytest.approx(deviation * (2 / np.pi) ** 0.5, rel=1e-3)
    posterior = NORMAL.posterior(np.array([1.0]))
    assert posterior.miss_risk(posterior.mode(), deviation) == pytest.approx(2 * stats.norm.sf(1), rel=1e-3)


def test_errors_at_a_fixed_value():
    errors = NORMAL.errors_at(3.0, NORMAL.estimator("mmse"), np.linspace(-6, 12, 181), 0.1)
    assert errors == pytest.approx((-0.6, 0.64, 1.0), rel=1e-4)
