import json
import runpy

import pytest
from capture_support import EXAMPLE, written
from support import run_cli

from stochadc.cli.common import load_plan
from stochadc.model.analysis import analyze
from stochadc.model.calibration import load_calibration

SPEC = EXAMPLE / "chip.toml"


def test_a_table_from_the_ramp_improves_the_sine(tmp_path):
    output = tmp_path / "chip.json"
    figures = json.loads(
        run_cli("calibrate", SPEC, EXAMPLE / "ramp.hex", "--ramp", 0, 0.95, "-o", output, "--json").stdout
    )
    assert figures["enob_after"] > figures["enob_before"] + 1
    before, after = (analyze(EXAMPLE / "sine.csv", spec=SPEC, calibration=table).tone.enob for table in (None, output))
    assert after > before + 1
    plan = load_plan(EXAMPLE / "core.toml", output)
    assert plan.volts(plan.output.table[64]) == pytest.approx(
        load_calibration(output).volts[64], abs=plan.volts_per_code
    )


def test_a_refused_record_leaves_the_old_file(tmp_path):
    output = written(tmp_path, "old", "chip.json")
    result = run_cli("calibrate", SPEC, EXAMPLE / "sine.csv", "--sine", -0.11, 0.84, "-o", output)
    assert (result.returncode, output.read_text()) == (2, "old")
    assert "misses part of the range" in result.stderr


def test_the_example_captures_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLE / "simulate.py"))["simulate"](tmp_path)
    for name in ("ramp.hex", "sine.csv"):
        assert (tmp_path / name).read_text() == (EXAMPLE / name).read_text()
