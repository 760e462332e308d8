import json
import re
import runpy

import numpy as np
import pytest
from bench_chip import BenchChip, live_signal, rc_curve
from capture_support import EXAMPLE, lines, written
from support import run_cli

from stochadc.cli.common import load_plan
from stochadc.model.analysis import analyze
from stochadc.model.calibration import load_calibration
from stochadc.model.golden import convert
from stochadc.model.spec.file import load_spec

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


def calibrate(*arguments):
    result = run_cli("calibrate", *arguments)
    assert result.returncode == 0, result.stderr
    return result


def test_the_correction_is_always_printed_and_end_points_may_be_left_out(tmp_path):
    stated = calibrate(SPEC, EXAMPLE / "ramp.hex", "--ramp", 0, 0.95, "-o", tmp_path / "chip.json").stdout
    assert re.search(r"gain by \S+% and the offset by \S+ mV; comparator offsets explain up to \S+% and \S+ mV", stated)
    bare = json.loads(calibrate(SPEC, "--ramp", EXAMPLE / "ramp.hex", "-o", tmp_path / "chip.json", "--json").stdout)
    assert (bare["low"], bare["high"], bare["correction"]) == (
        pytest.approx(0, abs=0.02),
        pytest.approx(0.95, abs=0.02),
        None,
    )
    half = run_cli("calibrate", SPEC, EXAMPLE / "ramp.hex", "--ramp", -0.1, "-o", tmp_path / "chip.json")
    assert half.returncode == 2 and "two numbers or none" in half.stderr


def test_shifted_records_and_then_a_live_signal(tmp_path):
    chip, files = BenchChip(load_spec("32x32"), 0), {}
    for name, volts in (("a", rc_curve(0.02, 0.9, 16384, 2)), ("b", rc_curve(0.07, 0.95, 16384, 2))):
        files[name] = written(tmp_path, lines(chip.indices(volts), "index"), f"{name}.csv")
    calibrate("32x32", files["a"], "--shifted", files["b"], "-o", old := tmp_path / "old.json")
    assert chip.enob(load_plan("32x32", old), linear=True) > 8.4
    chip.drift(0.0025)
    counts = enumerate(np.bincount(chip.indices(live_signal("noise", 0.1, 0.875, 1 << 19))))
    live = written(tmp_path, lines((f"{index},{count}" for index, count in counts), "index,count"))
    assert "refreshed" in calibrate("32x32", live, "--track", old, "-o", new := tmp_path / "new.json").stderr
    assert chip.enob(load_plan("32x32", new), linear=True) > chip.enob(load_plan("32x32", old), linear=True) + 0.7
    assert "would replace an input" in run_cli("calibrate", "32x32", live, "--track", old, "-o", old).stderr


def test_the_time_to_digital_example(tmp_path):
    folder = EXAMPLE.with_name("tdc")
    script = runpy.run_path(str(folder / "simulate.py"))
    script["simulate"](tmp_path)
    assert (tmp_path / "hits.csv").read_text() == (folder / "hits.csv").read_text()
    options = "--uniform", 0, 1000, "-o", tmp_path / "tdc.json", "--c-array", tmp_path / "2 taps.h"
    printed = calibrate(folder / "tdc.toml", folder / "hits.csv", *options).stdout
    assert " ps; " in printed and "V" not in printed.partition("\n")[2]
    assert "_2_taps[" in (tmp_path / "2 taps.h").read_text()
    times = np.linspace(0, 1000, 5003)
    bits = times[:, None, None] >= script["tap_delays"]()
    plans = (load_plan(folder / "tdc.toml", table) for table in (None, tmp_path / "tdc.json"))
    before, after = (np.sqrt(np.mean((plan.volts(convert(plan, bits)[0]) - times) ** 2)) for plan in plans)
    widths = np.diff(np.sort(script["tap_delays"](), axis=None).clip(0, 1000), prepend=0, append=1000)
    assert before > 15 and after < 1.05 * np.sqrt(np.sum(widths**3) / 12_000)
