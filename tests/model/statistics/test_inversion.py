import numpy as np
import pytest
from scipy import stats
from support import make_spec

from stochadc.model.statistics.inversion import invert_count, invert_sum
from stochadc.model.statistics.ladder import Ladder


def test_one_level_gives_the_quantile_function():
    volts = invert_count(Ladder.from_spec(make_spec(1, 2047, 0.5)))
    np.testing.assert_allclose(volts[1:-1], stats.norm.ppf(np.arange(1, 2047) / 2047, 0, 0.5), atol=1e-4)


@pytest.mark.parametrize(("levels", "redundancy", "sigma"), [(20, 30, 0.4), (3000, 2, 40.0), (16384, 4, 0.5)])
def test_each_entry_has_its_index_as_its_mean_count(levels, redundancy, sigma):
    ladder = Ladder.from_spec(make_spec(levels, redundancy, sigma))
    counts = np.arange(1, levels * redundancy, 37)
    np.testing.assert_allclose(ladder.expected_count(invert_count(ladder)[counts]), counts, atol=0.01)


@pytest.mark.parametrize("name", ["normal", "uniform"])
def test_a_sparse_ladder_reads_the_middle_of_each_gap(name):
    volts = invert_count(Ladder.from_spec(make_spec([0, 1, 3, 8], 5, 0.01, offsets={"distribution": name})))
    assert volts[[5, 10, 15]] == pytest.approx([0.5, 2, 5.5], abs=1e-3)
    assert np.isfinite(volts).all() and (np.diff(volts) > 0).all()


def test_a_weighted_sum_is_inverted():
    ladder, weights, volts = Ladder.from_spec(make_spec(9, 6)), np.array([3.0, 2, 2, 3]), np.linspace(-0.5, 3.5, 17)
    sums = 6 * stats.norm.cdf(volts[:, None] - np.arange(4)) @ weights
    np.testing.assert_allclose(invert_sum(ladder, weights, sums), volts, atol=1e-4)
