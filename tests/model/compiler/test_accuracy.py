"""What the integer output must reach under the compiler's defaults. `benchmarks/accuracy.py` covers more arrays."""

import numpy as np
import pytest
from scipy import stats
from support import make_plan, make_spec

from stochadc.model.evaluation import evaluate
from stochadc.model.spec.file import load_spec
from stochadc.model.studies import rounding_cost

UNEVEN = list(np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 24)))
NARROW = {"distribution": "normal", "mean": 15.3, "sigma": 0.25}


def figures(source, samples=100_000):
    return evaluate(source, samples=samples, chips=2).figures()


@pytest.mark.parametrize(
    ("levels", "redundancy", "sigma", "window", "bound"),
    [
        (32, 8, 1, 8, 0.0692),
        (32, 32, 1, 8, 0.0173),
        (32, 128, 1, 8, 0.00432),
        (16, 32, 0.5, 4, 0.00865),
        (16, 64, 0.3, 4, 0.00265),
    ],
)
def test_ml_between_the_outermost_window_centres(levels, redundancy, sigma, window, bound):
    prior = {"range": [(window - 1) / 2, levels - (window + 1) / 2]}
    result = figures(make_spec(levels, redundancy, sigma, window=window, sections={"prior": prior}), 200_000)
    assert result["crlb"] == pytest.approx(bound, rel=0.005)
    assert 0.99 < result["mse_over_crlb"] < 1.05


@pytest.mark.parametrize(
    ("array", "keys"),
    [
        ((32, 32), {"offsets": {"distribution": "logistic"}}),
        ((32, 32), {"offsets": {"distribution": "laplace"}}),
        ((UNEVEN, 32), {}),
        ((21, 50, 0.6), {"offsets": {"mean": 0.4, "noise": 0.3}}),
        ((64, 1, 3.0), {"weights": "unit"}),
        ((64, 4, 0.5), {"weights": "unit"}),
        ((50, 12, 1.7), {"select": "fold"}),
        ((20, 20), {"offsets": {"distribution": stats.skewnorm(2), "sigma": None}}),
    ],
)
def test_ml_over_the_whole_range(array, keys):
    assert 0.95 < figures(make_spec(*array, **keys))["mse_over_crlb"] < 1.05


@pytest.mark.parametrize("estimator", ["ml", "linear"])
@pytest.mark.parametrize("array", [(32, 32), (3, 8, 5.0), (9, 66, 0.46), (75, 1, 2.4), (UNEVEN, 6), (1, 300)])
def test_rounding_costs_under_one_percent(array, estimator):
    assert rounding_cost(make_plan(*array, estimator=estimator), 100_000, 0) < 0.01


def test_a_short_table_keeps_enough_fraction():
    assert rounding_cost(make_plan(110, 7, 0.34, offsets={"distribution": "laplace"}), 100_000, 0) < 0.01


def test_the_cost_of_a_narrow_code_is_seen():
    assert rounding_cost(make_plan(32, 32, code_bits=8), 50_000, 0) == pytest.approx(
        (31 / 255) ** 2 / 12 / 0.0177, rel=0.1
    )


@pytest.mark.parametrize(("estimator", "figure"), [("mmse", "mse_over_bayes_risk"), ("mmae", "mae_over_bayes_risk")])
@pytest.mark.parametrize("prior", [{}, NARROW, {"distribution": "arcsine"}])
def test_bayesian_estimators_near_their_risk(estimator, figure, prior):
    assert 0.99 < figures(make_spec(32, 32, estimator=estimator, sections={"prior": prior}))[figure] < 1.05


def test_ml_is_scored_on_the_prior_that_it_ignores():
    assert figures(make_spec(32, 32, sections={"prior": NARROW}))["mse_over_bayes_risk"] > 1.25


def test_a_prior_from_a_file(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "inputs.csv"
    np.savetxt(path, rng.normal(rng.choice([6, 9], 2000), 0.15))
    spec = make_spec(16, 8, sections={"prior": {"file": path}})
    plain, informed = figures(spec), figures(load_spec(spec, {"backend.estimator": "mmse"}))
    assert informed["mse_over_bayes_risk"] < 1.05
    assert informed["mse"] == pytest.approx(1 / (1 / 0.0692 + 1 / 0.15**2), rel=0.15)
    assert informed["mse"] < plain["mse"] / 3


@pytest.mark.parametrize(("symbols", "probabilities"), [(16, None), (4, [0.4, 0.3, 0.2, 0.1])])
def test_detection(symbols, probabilities):
    section = {"symbols": [8.25 + step for step in range(symbols)], "probabilities": probabilities}
    result = figures(make_spec(32, 8, estimator="detect", sections={"detect": section}), 400_000)
    assert 1 < result["symbol_error_rate"] / result["exact_symbol_error_rate"] < 1.08
    if symbols == 16:
        assert result["exact_symbol_error_rate"] == pytest.approx(0.055, abs=0.001)


def test_the_sndr_of_a_stochastic_flash():
    assert evaluate("stochastic", samples=100, chips=200).sine_sndr_db.median.value == pytest.approx(35.8, abs=1)
