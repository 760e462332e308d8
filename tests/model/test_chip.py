import numpy as np
import pytest
from scipy.stats import norm
from support import make_plan

from stochadc.model.chip import Chip
from stochadc.model.errors import InputError
from stochadc.model.words import unpack


@pytest.mark.parametrize(
    ("levels", "redundancy", "samples"), [(1, 1, 3000), (9, 7, 50), (9, 7, 5000), (32, 32, 5000), (200, 101, 200)]
)
@pytest.mark.parametrize(("inverted", "reversed"), [(False, False), (True, False), (True, True)])
def test_each_bit_is_its_comparison(levels, redundancy, samples, inverted, reversed):
    plan = make_plan(levels, redundancy, array={"inverted": inverted, "reversed": reversed})
    chip = Chip.draw(plan, 3, stuck=0.1)
    exact = chip.thresholds[np.isfinite(chip.thresholds)][:40]
    spread = np.random.default_rng(0).uniform(-8, levels + 8, samples)
    volts = np.concatenate([spread, exact, np.nextafter(exact, -np.inf), [-1e300, 1e300]])
    expected = (volts[:, None] >= chip.thresholds.ravel()) ^ inverted
    assert np.array_equal(unpack(chip.sample(volts), plan.comparators), expected[:, ::-1] if reversed else expected)


def test_noise_makes_each_comparator_follow_the_normal_law_independently():
    plan, samples = make_plan(3, 5, offsets={"noise": 0.5}, array={"reversed": True}), 40_000
    chip = Chip.draw(plan, 1)
    bits = unpack(chip.sample(np.tile([0.7, 1.9], samples)), 15)[:, ::-1]
    for volts, high in ((0.7, bits[0::2]), (1.9, bits[1::2])):
        chance = norm.cdf((volts - chip.thresholds.ravel()) / 0.5)
        variance = chance * (1 - chance)
        assert (np.abs(high.mean(axis=0) - chance) <= 4 * np.sqrt(variance / samples) + 2 / samples).all()
        assert high.sum(axis=1).var() == pytest.approx(variance.sum(), rel=0.03)


def test_offsets_have_the_spec_sigma_and_follow_the_seed():
    plan = make_plan(40, 100, 0.3)
    assert (Chip.draw(plan, 5).thresholds - np.arange(40)[:, None]).std() == pytest.approx(0.3, rel=0.04)
    assert np.array_equal(Chip.draw(plan, 5).thresholds, Chip.draw(plan, 5).thresholds)
    assert not np.array_equal(Chip.draw(plan, 5).thresholds, Chip.draw(plan, 6).thresholds)


def test_stuck_is_the_share_of_dead_comparators():
    thresholds = Chip.draw(make_plan(20, 10), stuck=0.15).thresholds
    assert np.isinf(thresholds).sum() == 30
    assert {-np.inf, np.inf} <= set(thresholds.ravel())


def test_a_chip_with_no_flaws_keeps_the_thresholds_that_its_seed_has_always_given():
    expected = np.arange(3)[:, None] + 0.3 * norm.ppf(np.random.default_rng(5).uniform(1e-300, 1, (3, 4)))
    np.testing.assert_allclose(Chip.draw(make_plan(3, 4, 0.3), 5).thresholds, expected, atol=1e-14)


def test_a_small_chance_of_being_stuck_is_not_rounded_away():
    plan = make_plan(20, 10, offsets={"stuck": 0.0009})
    dead = np.array([np.isinf(Chip.draw(plan, seed).thresholds).sum() for seed in range(2000)])
    assert np.mean(dead > 0) == pytest.approx(1 - 0.9991**200, abs=0.025)
    assert dead.max() > 1


def test_each_level_has_its_own_noise():
    chip = Chip.draw(make_plan(2, 1, 1e-9, offsets={"noise": [[0, 0.2], [1, 1.0]]}))
    bits = unpack(chip.sample(np.full(40_000, 0.2)), 2)
    assert bits.mean(axis=0) == pytest.approx(norm.cdf([1, -0.8]), abs=0.01)


def test_each_comparator_samples_a_sine_at_its_own_time():
    chip = Chip.draw(make_plan(9, 5, sections={"timing": {"frequency": 1e8, "skew": 5e-11, "level_skew": 5e-11}}))
    # Away from the peaks, where a late comparator may already be on the other slope.
    phases = np.append(np.linspace(-1.3, 1.3, 500), np.pi + np.linspace(-1.3, 1.3, 500))
    seen = 4 + 4 * np.sin(phases[:, None] + 2 * np.pi * 1e8 * chip.delays.ravel())
    assert np.array_equal(unpack(chip.sample_sine(phases), 45), seen >= chip.thresholds.ravel())


def test_bad_arguments_are_refused():
    plan = make_plan(4, 4)
    with pytest.raises(InputError, match=r"stuck = 1\.5"):
        Chip.draw(plan, stuck=1.5)
    with pytest.raises(InputError, match="noise = -1"):
        Chip.draw(plan, noise=-1)
    with pytest.raises(InputError, match="finite"):
        Chip.draw(plan).sample([0.0, np.nan])
