import numpy as np
import pytest
from hypothesis import given, settings
from support import make_plan, specs

from stochadc.model import golden, signals
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.enob import ramp_enob
from stochadc.model.evaluation.chip_figures import Spread, chip_enob
from stochadc.model.evaluation.crossings import quiet_outputs
from stochadc.model.evaluation.staircase import sine_sndr_db
from stochadc.model.fitting.spectrum import sndr_db


@settings(max_examples=80)
@given(specs())
def test_quiet_outputs_equal_the_golden_model(spec):
    plan = compile_plan(spec)
    chip, volts = Chip.draw(plan, 1, stuck=0.1), signals.uniform(-6, plan.levels + 6, 300)
    expected = golden.trace(plan, chip.sample(volts))
    np.testing.assert_array_equal(quiet_outputs(chip, volts), [expected.index, expected.code])


@pytest.mark.parametrize("weights", ["unit", "likelihood"])
@pytest.mark.parametrize(
    ("levels", "redundancy", "sigma", "window", "voters"),
    [(24, 8, 1, 6, 3), (23, 5, 3, 3, 5), (17, 1, 2, 2, 1), (9, 4, 2, 1, 3), (6, 3, 1, 6, 3), (12, 3, 2, 5, 1)],
)
def test_quiet_outputs_follow_votes_that_are_out_of_order(levels, redundancy, sigma, window, voters, weights):
    plan = make_plan(levels, redundancy, sigma, select="vote", window=window, voters=voters, weights=weights)
    assert_quiet_outputs_follow_the_model(plan)


@pytest.mark.parametrize(("window", "stride"), [(3, 2), (9, 4), (5, 3)])
def test_and_a_window_that_moves_in_strides(window, stride):
    assert_quiet_outputs_follow_the_model(make_plan(24, 5, 2, select="vote", window=window, stride=stride))


def assert_quiet_outputs_follow_the_model(plan):
    volts = signals.uniform(-9, plan.levels + 9, 500)
    for seed, stuck in enumerate([0, 0, 0.1, 0.3, 0.3, 0.6]):
        chip = Chip.draw(plan, seed, stuck=stuck)
        expected = golden.trace(plan, chip.sample(volts))
        np.testing.assert_array_equal(quiet_outputs(chip, volts), [expected.index, expected.code])


def test_an_ideal_flash_has_its_nominal_bits():
    plan = make_plan(63, 1, 1e-6, array={"range": [-1, 63]}, estimator="mmse", code_bits=16)
    assert chip_enob(Chip.draw(plan)) == pytest.approx(6, abs=1e-3)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_enob_agrees_with_a_long_ramp_and_a_table_learned_from_it(noise):
    plan = make_plan(16, 16, calibration="table", offsets={"noise": noise})
    chip, volts = Chip.draw(plan, 3), signals.ramp(0, 15, 200_000)
    result = golden.trace(plan, chip.sample(volts))
    learned = np.bincount(result.index, volts) / np.maximum(np.bincount(result.index), 1)
    for calibrated, estimates in ((False, plan.volts(result.code)), (True, learned[result.index])):
        expected = ramp_enob(15, np.mean((estimates - volts) ** 2))
        assert chip_enob(chip, calibrated=calibrated) == pytest.approx(expected, abs=0.04 if noise else 0.01)


def test_sndr_agrees_with_a_sine_fit():
    chip = Chip.draw(plan := compile_plan("stochastic"), 2)
    codes = golden.convert(plan, chip.sample(signals.sine(-0.21, 0.21, 8192, 131.3)))[0]
    assert sine_sndr_db(chip) == pytest.approx(sndr_db(codes), abs=0.1)


def test_the_error_of_a_median_and_of_a_yield():
    spread = Spread(np.random.default_rng(0).normal(5, 1, 40_000))
    assert spread.median.error == pytest.approx((np.pi / 2 / 40_000) ** 0.5, rel=0.2)
    assert spread.share_reaching(5) == pytest.approx((0.5, 0.0025), rel=0.02)
    assert spread.share_reaching(-9).error > 0
