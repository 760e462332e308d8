import numpy as np
import pytest
from scipy import stats
from support import make_spec

from stochadc.model import information
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.laws import named_law


@pytest.mark.parametrize(
    ("name", "expected"),
    [("normal", 1.806), ("logistic", np.pi / 3**0.5), ("laplace", 8**0.5 * np.log(2)), ("uniform", np.inf)],
)
def test_the_mean_slope(name, expected):
    assert 0.3 * information.mean_slope(named_law(name, 1, 0.3)) == pytest.approx(expected, abs=5e-4)


def test_a_normal_comparator_peaks_at_its_level():
    values = information.comparator_information(named_law("normal", 0, 0.3), np.linspace(-1, 1, 201))
    assert (values.argmax(), values.max()) == (100, pytest.approx(2 / (np.pi * 0.09)))


def test_slopes_in_the_far_tails():
    assert information.slope(named_law("normal", 0, 1), [-100, 100]) == pytest.approx([100.01, 100.01], abs=1e-3)
    assert information.slope(named_law("logistic", 0, 1), [-900, 0, 900]) == pytest.approx([np.pi / 3**0.5] * 3)
    assert information.slope(named_law("uniform", 0, 1), [-2, 2]).tolist() == [0, 0]


def test_a_level_has_the_variance_of_its_score():
    ladder, ones = Ladder.from_spec(make_spec(3, 7, 0.8)), np.arange(8)
    below, at, above = (stats.binom.logpmf(ones, 7, stats.norm.cdf(x, 1, 0.8)) for x in (1.39999, 1.4, 1.40001))
    assert information.level_information(ladder, 1, 1.4) == pytest.approx(np.exp(at) @ ((above - below) / 2e-5) ** 2)


def test_levels_add_up_to_windows_and_to_the_array():
    ladder, volts = Ladder.from_spec(make_spec(32, 8)), np.array([0.2, 15.3, 31])
    levels = np.array([information.level_information(ladder, level, volts) for level in range(32)])
    np.testing.assert_allclose(information.window_information(ladder, 12, 8, volts), levels[12:20].sum(axis=0))
    np.testing.assert_allclose(information.array_information(ladder, volts), levels.sum(axis=0))


def test_a_dense_ladder_follows_equation_29():
    ladder = Ladder.from_spec(make_spec(32, 8))
    assert information.crlb(ladder, 15.3) == pytest.approx(
        1 / (8 * information.mean_slope(ladder.decisions.typical)), rel=1e-4
    )
    assert information.crlb(ladder, 15.3) == pytest.approx(0.06920, abs=2e-5)


def test_blind_stretches_lie_between_bounded_levels():
    ladder = Ladder.from_spec(make_spec([0, 0.1, 1], 50, 0.2 / 3**0.5, offsets={"distribution": "uniform"}))
    np.testing.assert_allclose(information.blind_stretches(ladder), [[0.3, 0.8]], atol=0.005)
    assert len(information.blind_stretches(Ladder.from_spec(make_spec(8, 8)))) == 0
