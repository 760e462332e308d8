import numpy as np
import pytest
from scipy import stats
from support import make_spec

from stochadc.model.errors import InputError
from stochadc.model.statistics.ladder import Ladder


def test_the_default_range():
    assert (ladder := Ladder.from_spec(make_spec(9, 2))).low == 0 and ladder.high == 8
    single = Ladder.from_spec(make_spec(1, 9, 2.0, offsets={"mean": 1.0}))
    assert (single.low, single.high) == pytest.approx((-2, 4))


def test_a_range_far_from_the_thresholds_is_refused():
    with pytest.raises(InputError, match="must overlap"):
        Ladder.from_spec(make_spec(4, 2, array={"range": [50, 60]}))


def test_an_even_list_counts_as_even():
    assert Ladder.from_spec(make_spec([0.1, 0.2, 0.3, 0.4], 1)).spacing == pytest.approx(0.1)
    assert Ladder.from_spec(make_spec([0.1, 0.2, 0.31], 1)).spacing is None


@pytest.mark.parametrize("name", ["normal", "laplace", "uniform"])
def test_the_band_leaves_out_nothing_that_counts(name):
    levels = np.cumsum(np.random.default_rng(0).uniform(0.2, 2, 200))
    ladder = Ladder.from_spec(make_spec(list(levels), 3, offsets={"distribution": name, "mean": 0.7}))
    volts = np.linspace(-30, 260, 500)
    high = ladder.decisions.typical.cdf(volts[:, None] - levels)
    assert ladder.band_size < 60
    np.testing.assert_allclose(
        ladder.count_moments(volts), [3 * high.sum(1), 3 * (high * (1 - high)).sum(1)], atol=1e-9
    )


def test_centres_are_window_medians():
    ladder = Ladder.from_spec(make_spec([0, 1, 4, 6], 1, offsets={"mean": 0.25}))
    assert ladder.centres(2) == pytest.approx([0.75, 2.75, 5.25])
    assert ladder.centres(3) == pytest.approx([1.25, 4.25])


BY_REFERENCE = {"sigma": [[1, 0.5], [3, 1.5]], "mean": [[0, 0.4], [4, -0.4]], "noise": [[0, 0.0], [4, 0.8]]}
SIGMAS, MEANS, NOISES = np.array([0.5, 0.5, 1, 1.5, 1.5]), 0.4 + 0.8 * np.arange(5), 0.2 * np.arange(5)


def test_each_level_has_the_law_of_its_reference():
    ladder, volts = Ladder.from_spec(make_spec(5, 3, offsets=BY_REFERENCE)), np.linspace(-2, 6, 17)[:, None]
    truth = stats.norm(MEANS, np.hypot(SIGMAS, NOISES))
    np.testing.assert_allclose(ladder.thresholds.cdf(volts), stats.norm.cdf(volts, MEANS, SIGMAS), atol=1e-12)
    np.testing.assert_allclose(ladder.decisions.pdf(volts), truth.pdf(volts), atol=1e-12)
    np.testing.assert_allclose(ladder.decisions.slope(volts), truth.pdf(volts) / truth.cdf(volts) / truth.sf(volts))
    assert ladder.spacing is None


@pytest.mark.parametrize("name", ["normal", "laplace", "uniform"])
def test_drawn_thresholds_have_the_moments_of_their_reference(name):
    ladder = Ladder.from_spec(make_spec(5, 3, offsets=BY_REFERENCE | {"distribution": name}))
    drawn = ladder.thresholds.sample(np.random.default_rng(0), 40_000)
    assert drawn.mean(axis=1) == pytest.approx(MEANS, abs=0.025)
    assert drawn.std(axis=1) == pytest.approx(SIGMAS, rel=0.02)


def test_a_mean_that_is_a_straight_line_leaves_the_ladder_even():
    assert Ladder.from_spec(make_spec(5, 3, offsets={"mean": BY_REFERENCE["mean"]})).spacing == pytest.approx(0.8)


def test_the_band_allows_for_ties_inversions_and_wide_levels():
    levels = np.round(np.arange(200) + np.random.default_rng(0).normal(0, 2, 200))
    ladder = Ladder.from_spec(make_spec(list(levels), 1, [[0, 0.1], [200, 0.9]]))
    volts = np.linspace(-10, 210, 700)
    high = stats.norm.cdf(volts[:, None], levels, np.interp(levels, [0, 200], [0.1, 0.9]))
    assert ladder.band_size < 40 and (ladder.low, ladder.high) == (levels.min(), levels.max())
    np.testing.assert_allclose(ladder.expected_count(volts), high.sum(axis=1), atol=1e-9)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"offsets": {"sigma": 80}}, "offsets.sigma: 80 V rms is absurd beside an array that spans 7 V"),
        ({"offsets": {"noise": 300}}, "offsets.noise: 300 V"),
        ({"array": {"bow": 400, "unit": "ps"}}, "array.bow: 400 ps"),
        ({"offsets": {"mean": 9}}, "offsets.mean: offsets of 9 V put most thresholds outside"),
    ],
)
def test_offsets_that_are_absurd_beside_the_ladder_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Ladder.from_spec(make_spec(8, 2, **keys))
