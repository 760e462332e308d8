import numpy as np
import pytest
from scipy import stats

from stochadc.model.errors import InputError
from stochadc.model.statistics.laws import named_law, scipy_law, spanning_law

ORACLES = {
    "normal": stats.norm(0.2, 0.5),
    "logistic": stats.logistic(0.2, 0.5 * 3**0.5 / np.pi),
    "laplace": stats.laplace(0.2, 0.5 / 2**0.5),
    "uniform": stats.uniform(0.2 - 0.5 * 3**0.5, 3**0.5),
    "arcsine": stats.arcsine(0.2 - 0.5 * 2**0.5, 2**0.5),
}


@pytest.mark.parametrize("name", ORACLES)
def test_named_laws_agree_with_scipy(name):
    law, oracle = named_law(name, 0.2, 0.5), ORACLES[name]
    assert (oracle.mean(), oracle.std()) == pytest.approx((law.mean, law.sigma))
    volts, shares = np.linspace(-4, 4, 161), np.linspace(0.001, 0.999, 41)
    for curve in ("cdf", "logcdf", "logsf", "logpdf"):
        np.testing.assert_allclose(getattr(law, curve)(volts), getattr(oracle, curve)(volts), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(law.ppf(shares), oracle.ppf(shares), atol=1e-12)


@pytest.mark.parametrize("name", ["normal", "logistic", "laplace"])
def test_logs_stay_finite_where_the_cdf_underflows(name):
    law = named_law(name, 0, 1)
    assert -np.inf < law.logcdf(-2000.0) == law.logsf(2000.0) < -2000


@pytest.mark.parametrize("name", ["uniform", "arcsine"])
def test_a_spanning_law_ends_where_told(name):
    assert spanning_law(name, 1, 4).reach == pytest.approx([1, 4])


@pytest.mark.parametrize("oracle", [stats.t(5), stats.triang(0.3), stats.gumbel_r(1, 2), stats.expon()])
def test_a_tabulated_scipy_law_keeps_its_curves(oracle):
    law, volts = scipy_law(oracle), oracle.ppf([1e-9, 1e-4, 0.1, 0.5, 0.77, 1 - 1e-6])
    for curve in ("logcdf", "logsf", "logpdf"):
        np.testing.assert_allclose(getattr(law, curve)(volts), getattr(oracle, curve)(volts), atol=1e-3)


def test_scipy_laws():
    skewed = scipy_law(stats.skewnorm(4, scale=2))
    assert (skewed.sigma, skewed.bounded) == (pytest.approx(stats.skewnorm(4, scale=2).std()), False)
    assert scipy_law(stats.expon()).bounded
    assert 1 < scipy_law(stats.cauchy()).sigma < 2


@pytest.mark.parametrize("distribution", [stats.t, stats.norm(0, -1)])
def test_a_scipy_law_needs_valid_parameters(distribution):
    with pytest.raises(InputError, match="parameters"):
        scipy_law(distribution)
