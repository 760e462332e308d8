import json
from pathlib import Path

import numpy as np
import pytest
from bench_chip import BenchChip, ramp
from capture_support import EXAMPLE, INPUTS, written
from support import make_spec

from stochadc.model.calibration import apply_calibration, calibrate_indices, load_calibration
from stochadc.model.calibration.indices import index_plan
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec

STORED = Path(__file__).with_name("inputs")
CHIP_SPEC = load_spec(EXAMPLE / "core.toml")
VERSION_1 = INPUTS / "calibration_v1.json"


def test_a_version_1_file_still_loads_and_round_trips(tmp_path):
    calibration = load_calibration(VERSION_1)
    assert (calibration.samples, len(calibration.volts)) == (2048, 129)
    plan = apply_calibration(CHIP_SPEC, VERSION_1)
    assert plan.volts(plan.output.table[20:100]) == pytest.approx(
        calibration.volts[20:100], abs=plan.volts_per_code / 2
    )
    calibration.save(tmp_path / "again.json")
    assert load_calibration(tmp_path / "again.json") == calibration


@pytest.mark.parametrize(
    "changes",
    [
        {"backend.lanes": 2, "backend.family": "ecp5", "backend.calibration": "table", "backend.code_bits": 12},
        {"offsets.sigma": 0.05, "offsets.noise": 0.001, "array.range": [0.2, 0.8]},
        {"array.levels": [round(0.1 + 0.05 * k, 2) for k in range(16)], "array.first": None, "array.spacing": None},
    ],
)
def test_keys_that_leave_the_index_alone_may_change(changes):
    plan = apply_calibration(load_spec(CHIP_SPEC, changes), VERSION_1)
    assert plan.volts(plan.output.table[64]) == pytest.approx(load_calibration(VERSION_1).volts[64], abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backend.window": 6}, "backend.window = 8, and this spec has 6"),
        ({"backend.select": "fold"}, "backend.select"),
        ({"array.inverted": True}, "array.inverted"),
        ({"array.spacing": 0.051}, "level 1 at 0.15 V"),
        ({"array.levels": 8, "array.redundancy": 16}, "16 levels"),
        ({"array.range": [-0.1, 0.9]}, "misses part of the range"),
    ],
)
def test_another_array_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        apply_calibration(load_spec(CHIP_SPEC, changes), VERSION_1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "cut off"),
        (lambda text: "[1, 2]", "not a calibration file"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3; this stochadc reads up to 2"),
        (lambda text: json.dumps(json.loads(text) | {"volts": [0.0]}), "129 volts"),
        (lambda text: json.dumps(json.loads(text) | {"volts": [np.nan] * 129}), "volts.0"),
        (lambda text: json.dumps(json.loads(text) | {"counts": [0] * 129}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"made_for": 5}), "made_for"),
    ],
)
def test_damaged_files(tmp_path, damage, message):
    with pytest.raises(InputError, match=message):
        load_calibration(written(tmp_path, damage(VERSION_1.read_text())))


def test_version_1_gains_the_edges_that_its_histogram_gives():
    stored, calibration = json.loads(VERSION_1.read_text()), load_calibration(VERSION_1)
    assert (calibration.version, calibration.made_for.voters, list(calibration.volts)) == (2, 1, stored["volts"])
    assert np.diff(calibration.edges) == pytest.approx(0.95 * np.array(stored["counts"]) / 2048)


def test_a_stored_spec_without_a_window_keeps_its_calibration():
    """The fingerprint and the volts are those that the first release gave."""
    spec, plan = load_spec(STORED / "sparse.toml"), apply_calibration(STORED / "sparse.toml", STORED / "sparse_v1.json")
    assert index_plan(spec).window > plan.window == plan.spec.backend.window == 2
    assert plan.fingerprint == "f243e493eb29c39d4ee5a57fb72f5f3cd618931a0983357ad82a38fbc8e21209"
    assert plan.volts(plan.output.table[[10, 64, 100]]) == pytest.approx([0.00273973, 0.34246575, 0.58630137], abs=1e-8)


@pytest.mark.parametrize(
    ("name", "changes", "codes"),
    [("tracked_v2.json", {}, [123, 510, 804]), ("mask_v2.json", {"backend.keep": 31}, [0, 3, 6, 13])],
)
def test_version_2_files_load_and_round_trip(tmp_path, name, changes, codes):
    pruned = {"backend.calibration": "prune", "backend.window": None} if changes else {}
    plan = apply_calibration(load_spec(CHIP_SPEC, changes | pruned), STORED / name)
    assert (np.flatnonzero(plan.output.mask)[:4] if changes else plan.output.table[[20, 64, 100]]).tolist() == codes
    load_calibration(STORED / name).save(tmp_path / name)
    assert json.loads((tmp_path / name).read_text()) == json.loads((STORED / name).read_text())


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tracked_v2.json", {"edges": [0.0] * 130}, "edges must rise"),
        ("tracked_v2.json", {"untracked_edges": [0.0]}, "130 untracked_edges"),
        ("mask_v2.json", {"kept": [3, 128]}, "different numbers below 128"),
    ],
)
def test_damaged_version_2_files(tmp_path, name, damage, message):
    with pytest.raises(InputError, match=message):
        load_calibration(written(tmp_path, json.dumps(json.loads((STORED / name).read_text()) | damage)))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("mask_v2.json", {"backend.calibration": "table"}, "holds a mask"),
        ("tracked_v2.json", {}, "holds a table"),
        ("mask_v2.json", {"backend.keep": 15}, "keep = 31, and this spec has 15"),
        ("mask_v2.json", {"backend.keep": 31, "array.range": [0.2, 0.8]}, r"array.range = \[0.1, 0.85\]"),
    ],
)
def test_tables_and_masks_fit_only_their_own_cores(name, changes, message):
    spec = load_spec(CHIP_SPEC, {"backend.calibration": "prune", "backend.window": None} | changes)
    with pytest.raises(InputError, match=message):
        apply_calibration(spec, STORED / name)


def test_the_stride_belongs_to_the_calibration_and_a_file_without_one_moves_a_level_at_a_time(tmp_path):
    spec = make_spec(40, 4, select="vote")
    calibration = calibrate_indices(spec, BenchChip(spec, 0).indices(ramp(-1, 40, 16384)), ramp=(-1, 40))
    plan = apply_calibration(load_spec(spec, {"backend.window": 9}), calibration)
    assert (plan.window, plan.stride) == (calibration.made_for.window, calibration.made_for.stride) == (9, 4)
    with pytest.raises(InputError, match="stride = 4, and this spec has 2"):
        apply_calibration(load_spec(spec, {"backend.stride": 2}), calibration)
    calibration.save(tmp_path / "new.json")
    stored = json.loads((tmp_path / "new.json").read_text())
    del stored["made_for"]["stride"]
    (tmp_path / "old.json").write_text(json.dumps(stored))
    assert apply_calibration(spec, tmp_path / "old.json").stride == 1


def test_the_voters_belong_to_the_calibration():
    spec = make_spec(8, 8, select="vote", voters=5)
    calibration = calibrate_indices(spec, BenchChip(spec, 0).indices(ramp(-1, 8, 4096)), ramp=(-1, 8))
    assert apply_calibration(load_spec(spec, {"backend.voters": None}), calibration).voters == 5
    with pytest.raises(InputError, match="voters = 5, and this spec has 3"):
        apply_calibration(load_spec(spec, {"backend.voters": 3}), calibration)


def test_a_calibration_shows_itself_briefly_and_draws_its_gain():
    calibration = load_calibration(VERSION_1)
    assert repr(calibration) == "<TableCalibration of a 16 x 8 array, from 2048 samples of a ramp>"
    before, after = (np.std(line.get_ydata()) for line in calibration.plot(CHIP_SPEC).axes[0].lines)
    assert after < before / 2
