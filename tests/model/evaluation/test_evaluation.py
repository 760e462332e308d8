import json

import numpy as np
import pytest
from support import make_spec

from stochadc.model import golden, signals
from stochadc.model.calibration import apply_calibration, calibrate_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import calibrated_plan
from stochadc.model.errors import InputError
from stochadc.model.evaluation import evaluate
from stochadc.model.evaluation.chip_figures import chip_enob

QUICK = {"samples": 2000, "chips": 8}


def test_a_seed_fixes_every_figure():
    first, again, other = (evaluate("16x8", seed=seed, **QUICK).figures() for seed in (1, 1, 2))
    assert first == again == json.loads(json.dumps(first))
    assert first["mse"] != other["mse"]


def test_the_stated_errors_match_the_scatter_over_seeds():
    runs = [evaluate(make_spec(6, 6), samples=1000, chips=2, seed=seed).figures() for seed in range(60)]
    for name in ("mse", "bayes_risk"):
        stated = np.mean([run[f"{name}_error"] for run in runs])
        assert np.std([run[name] for run in runs]) == pytest.approx(stated, rel=0.3)


def test_chips_average_to_the_error_of_fresh_chips():
    result = evaluate(make_spec(24, 8, select="fold", window=4), samples=100_000, chips=400)
    assert np.mean(23**2 / 12 / 4**result.ramp_enob.values) == pytest.approx(result.mse.value, rel=0.05)


def test_bounded_offsets_are_held_against_the_bayes_risk():
    result = evaluate(make_spec(100, 1, 0.05, offsets={"distribution": "uniform"}), samples=50_000, chips=2)
    assert result.crlb is None and "mse_over_crlb" not in result.figures()
    assert result.bayes_risk.value == pytest.approx(1 / 12 + 0.05**2, rel=0.01)
    assert "finite support" in result.summary() and "Blind stretches   99," in result.summary()


def test_yield_counts_calibrated_chips_if_the_spec_calibrates():
    plain, calibrated = (
        evaluate(make_spec(16, 16, calibration=way), target_enob=5.6, **QUICK) for way in ("none", "table")
    )
    assert (plain.figures()["yield"], calibrated.figures()["yield"]) == (0, 1)


def test_one_chips_table_is_scored_on_that_chip_alone():
    spec = make_spec(16, 16)
    chip = Chip.draw(plan := calibrated_plan(spec), 5)
    indices = golden.trace(plan, chip.sample(signals.ramp(0, 15, 50_000))).index
    calibration = calibrate_indices(spec, indices, ramp=(0, 15))
    result = evaluate(spec, calibration=calibration, **QUICK)
    assert result.this_chip_ramp_enob == pytest.approx(chip_enob(chip), abs=0.02)
    assert result.this_chip_calibrated_ramp_enob == pytest.approx(chip_enob(chip, calibrated=True), abs=0.02)
    assert result.mse == evaluate(plan, **QUICK).mse
    with pytest.raises(InputError, match="fits one chip only"):
        evaluate(apply_calibration(spec, calibration))


@pytest.mark.parametrize("array", [(1, 1), (2, 1, 1e-9), (65536, 1), (1, 65536)])
def test_extreme_shapes(array):
    result = evaluate(make_spec(*array, estimator="mmse"), samples=4000, chips=2)
    assert result.mse_over_bayes_risk.value == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("options", [{"samples": 0}, {"chips": 1}, {"samples": 10**12}, {"target_enob": np.nan}])
def test_bad_options(options):
    with pytest.raises(InputError, match="must be"):
        evaluate("16x8", **options)
