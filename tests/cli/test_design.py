import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import run_cli

from stochadc.exploration.design import Requirement, design
from stochadc.model import golden, signals
from stochadc.model.calibration import apply_calibration, calibrate_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import CheckError, InputError
from stochadc.model.evaluation import evaluate
from stochadc.model.evaluation.chip_figures import chip_enob


def requirement(enob=4, sigma=0.03, noise=0.0, **keys):
    return Requirement(enob=enob, range=keys.pop("range", (0, 1)), offsets={"sigma": sigma, "noise": noise}, **keys)


def test_from_measured_offsets_to_a_spec_that_holds_on_other_chips(tmp_path):
    offsets = Path(shutil.copy(Path(__file__).parents[1] / "inputs" / "offsets_cadence.csv", tmp_path / "mc #1 é.csv"))
    options = ("--offsets", offsets.name, "--column", "vos", "--range", -0.3, 0.3, "--json", "-o", "my spec.toml")
    result = run_cli("design", "--enob", 4.5, *options, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    chosen, plan = json.loads(result.stdout), compile_plan(tmp_path / "my spec.toml")
    assert [chosen[key] for key in ("comparators", "window", "code_bits")] == [
        plan.comparators,
        plan.window,
        plan.code_bits,
    ]
    assert chosen["runners_up"] and all(
        10 * other["comparators"] + other["cells"] >= 10 * plan.comparators + chosen["cells"]
        for other in chosen["runners_up"]
    )
    # Enough, and not wastefully more.
    assert 0.9 <= evaluate(plan, samples=100, chips=1000, seed=77, target_enob=4.5).chip_yield.value < 0.995


def test_a_calibrated_design_holds_under_real_calibration():
    plan = design(requirement(5.5, calibrated=True)).chosen.plan
    assert plan.comparators < requirement(5.5).rough_comparators(calibrated=False) / 3
    enobs = []
    for seed in range(60):
        indices = golden.trace(plan, Chip.draw(plan, seed).sample(signals.ramp(0, 1, 8192))).index
        learned = apply_calibration(plan.spec, calibrate_indices(plan.spec, indices, ramp=(0, 1)))
        enobs.append(chip_enob(Chip.draw(learned, seed)))
    assert np.mean(np.array(enobs) >= 5.5) >= 0.9


def test_stuck_comparators_and_noise_are_paid_for():
    plan = design(requirement(3.5, 0.02, 0.01, stuck=0.05)).chosen.plan
    assert np.mean([chip_enob(Chip.draw(plan, seed, stuck=0.05), samples=1024) >= 3.5 for seed in range(200)]) >= 0.9


@pytest.mark.parametrize(
    ("need", "cause"),
    [
        ({"enob": 12}, "the offsets .* limit it; calibrated, it would need"),
        ({"enob": 12, "noise": 0.01, "calibrated": True}, "noise .* limits it"),
        ({"enob": 20, "sigma": 1e-9}, "the steps between thresholds"),
        ({"enob": 5, "max_comparators": 150}, "up to 150 comparators"),
    ],
)
def test_an_impossible_request_says_what_limits_it(need, cause):
    with pytest.raises(CheckError, match=cause):
        design(requirement(**need))


@pytest.mark.parametrize(
    ("need", "named"),
    [
        ({"enob": np.nan}, "enob"),
        ({"share": 90}, "yield"),
        ({"range": (1, 0)}, "range"),
        ({"sigma": -1}, "sigma"),
        ({"family": "x"}, "family"),
    ],
)
def test_a_bad_request_names_its_fault(need, named):
    with pytest.raises(InputError, match=named):
        requirement(**need)
