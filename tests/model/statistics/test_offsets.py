from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from stochadc.model.spec.array import OffsetsSpec
from stochadc.model.statistics.laws import named_law
from stochadc.model.statistics.mixtures import fitted_law, with_noise
from stochadc.model.statistics.offsets import offset_law

OFFSETS = Path(__file__).parents[2] / "inputs" / "offsets.csv"


def moments(law):
    volts = law.ppf((np.arange(200_000) + 0.5) / 200_000)
    return volts.mean(), volts.std()


@pytest.mark.parametrize("name", [None, "laplace"])
def test_a_file_sets_the_mean_and_the_deviation(name):
    law = offset_law(OffsetsSpec(file=OFFSETS, distribution=name))
    assert moments(law) == pytest.approx((1.022e-3, 17.41e-3), abs=1e-5)
    assert law.cdf(0.02) == pytest.approx(named_law(name or "normal", 1.022e-3, 17.41e-3).cdf(0.02), abs=1e-3)


def test_a_fit_keeps_a_shape_that_the_samples_show():
    rng = np.random.default_rng(0)
    volts = rng.normal(np.repeat([-1, 1], 1500), 0.3)
    law, grid = fitted_law(volts), np.linspace(-2, 2, 41)
    assert moments(law) == pytest.approx((volts.mean(), volts.std()), abs=2e-3)
    assert (law.mean, law.sigma) == pytest.approx((volts.mean(), volts.std(ddof=1)))
    np.testing.assert_allclose(law.cdf(grid), stats.norm.cdf(grid[:, None], [-1, 1], 0.3).mean(axis=1), atol=0.025)


def test_rounded_samples_do_not_become_spikes():
    law = fitted_law(np.rint(np.random.default_rng(0).normal(0, 3, 2000)))
    assert law.pdf(0.5) == pytest.approx(law.pdf(0.0), rel=0.1)


@pytest.mark.parametrize("noise", [0.02, 0.7, 30])
def test_noise_on_a_normal_law_gives_a_normal_law(noise):
    law, sigma = with_noise(replace(named_law("normal", 1, 1), normal=False), noise), np.hypot(1, noise)
    volts = 1 + sigma * np.linspace(-6, 6, 49)
    for curve in ("logcdf", "logsf", "logpdf"):
        np.testing.assert_allclose(getattr(law, curve)(volts), getattr(stats.norm(1, sigma), curve)(volts), atol=2e-3)


@pytest.mark.parametrize("name", ["uniform", "laplace"])
@pytest.mark.parametrize("noise", [0.03, 2])
def test_noise_adds_its_variance(name, noise):
    assert moments(with_noise(named_law(name, 0.5, 1), noise)) == pytest.approx((0.5, np.hypot(1, noise)), abs=2e-3)
