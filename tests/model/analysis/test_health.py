from pathlib import Path

import numpy as np
import pytest
from capture_support import saved
from support import make_plan

from stochadc.model import signals
from stochadc.model.analysis import analyze
from stochadc.model.chip import Chip
from stochadc.model.fitting import overview
from stochadc.model.words import unpack

PLAN = make_plan(24, 16)
ENDS = (-6.0, 29.0)
INPUTS = {"ramp": signals.ramp(*ENDS, 20_000), "sine": signals.sine(*ENDS, 20_000, 31.4)}


def health(folder, bits, spec=PLAN.spec, **options):
    return analyze(saved(folder, bits), spec=spec, **options).health


@pytest.mark.parametrize("shape", INPUTS)
@pytest.mark.parametrize("held", [1 << 19, 8192])
def test_thresholds_and_dead_comparators(tmp_path, monkeypatch, shape, held):
    monkeypatch.setattr(overview, "OVERVIEW_SAMPLES", held)
    chip = Chip.draw(make_plan(24, 16, array={"inverted": True, "reversed": True}), 1, stuck=0.02)
    found = health(tmp_path, chip.sample(INPUTS[shape]), chip.plan.spec, **{shape: ENDS})
    assert found.thresholds == pytest.approx(chip.thresholds, abs=4 * found.threshold_error)
    assert found.threshold_error < 0.015
    assert (found.dead == np.isinf(chip.thresholds)).all()
    assert not found.noisy.any() and np.nanmax(found.noise) < 1e-3


@pytest.mark.parametrize("shape", INPUTS)
def test_noise_and_a_noisy_comparator(tmp_path, shape):
    chip, volts = Chip.draw(PLAN, 2, noise=0.1), INPUTS[shape]
    bits = unpack(chip.sample(volts), PLAN.comparators).reshape(-1, 24, 16)
    bits[:, 11, 3] = volts + np.random.default_rng(0).normal(0, 1, len(volts)) >= chip.thresholds[11, 3]
    found = health(tmp_path, bits).figures()
    assert found["noisy"].tolist() == [[11, 3]]
    assert [found["noise"][11, 3], found["median_noise"]] == pytest.approx([1, 0.1], rel=0.1)


def test_sigma_is_measured_and_not_taken_from_the_spec(tmp_path):
    chip = Chip.draw(make_plan(24, 16, 2.0), 3)
    found = health(tmp_path, chip.sample(signals.ramp(0, 23, 20_000)))
    assert found.sigma == pytest.approx((chip.thresholds - found.levels[:, None]).std(), rel=0.05)
    assert found.declared_sigma == 1
    assert found.unswept.any() and not found.dead.any()


def test_one_level_needs_the_end_points(tmp_path):
    plan, notes = make_plan(1, 1023), []
    words = Chip.draw(plan, 4).sample(signals.ramp(-1.5, 1.5, 20_000))
    assert health(tmp_path, words, plan.spec, notes=notes) is None
    assert "needs the input's end points" in notes[-1]
    found = health(tmp_path, words, plan.spec, ramp=(-1.5, 1.5))
    assert found.sigma == pytest.approx(1, abs=3 * found.sigma_error)


def test_a_sine_of_few_phases_gives_no_thresholds(tmp_path):
    notes = []
    assert health(tmp_path, Chip.draw(PLAN).sample(signals.sine(*ENDS, 8192, 128, 0.1)), notes=notes) is None
    assert "no report on the array: the sine has too few distinct phases" in notes[-2]


def test_a_ramp_too_short_for_inl_still_reports_the_array():
    folder, notes = Path(__file__).with_name("inputs"), []
    result = analyze(folder / "words-wide-spread.hex", spec=folder / "narrow.toml", ramp=(-0.3, 0.45), notes=notes)
    assert result.health.sigma == pytest.approx(0.0335, abs=0.0005)
    assert result.linearity is None and "no INL or DNL" in notes[0]


def test_the_report_is_in_the_specs_unit(tmp_path):
    plan = make_plan(24, 16, array={"unit": "ps"})
    result = analyze(saved(tmp_path, Chip.draw(plan).sample(INPUTS["ramp"])), spec=plan.spec, ramp=ENDS)
    assert "against 1 ps declared" in result.summary() and "V" not in result.summary()
