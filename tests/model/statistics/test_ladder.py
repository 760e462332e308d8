import numpy as np
import pytest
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
    high = ladder.law.cdf(volts[:, None] - levels)
    assert ladder.band_size < 60
    np.testing.assert_allclose(
        ladder.count_moments(volts), [3 * high.sum(1), 3 * (high * (1 - high)).sum(1)], atol=1e-9
    )


def test_centres_are_window_medians():
    ladder = Ladder.from_spec(make_spec([0, 1, 4, 6], 1, offsets={"mean": 0.25}))
    assert ladder.centres(2) == pytest.approx([0.75, 2.75, 5.25])
    assert ladder.centres(3) == pytest.approx([1.25, 4.25])
