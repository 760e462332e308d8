import json

import numpy as np
import pytest
from capture_support import EXAMPLE, INPUTS, hex_text, written
from support import run_cli

from stochadc.model import golden, signals
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.decoding import decode
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec

PLAN = compile_plan("16x8")
WORDS = Chip.draw(PLAN).sample(signals.ramp(-0.2, 1.2, 40_000))


def test_codes_and_volts_are_the_golden_models(tmp_path):
    capture, output = written(tmp_path, hex_text(WORDS), "my chip.hex"), tmp_path / "new folder" / "codes.csv"
    result = run_cli("decode", "16x8", capture, "-o", output, "--json")
    codes, clipped = golden.convert(PLAN, WORDS)
    assert json.loads(result.stdout) == {
        "samples": 40_000,
        "clipped": clipped.sum(),
        "output": str(output),
        "notes": [],
    }
    assert output.read_text().startswith("code,volts\n0,0.1")
    table = np.loadtxt(output, delimiter=",", skiprows=1)
    assert (table[:, 0] == codes).all()
    assert np.abs(table[:, 1] - PLAN.volts(codes)).max() < PLAN.volts_per_code / 1000


def test_a_fault_late_in_the_capture_leaves_the_old_output(tmp_path):
    capture, output = written(tmp_path, hex_text(WORDS)[:-9], "cut.hex"), written(tmp_path, "old", "codes.csv")
    result = run_cli("decode", "16x8", capture, "-o", output)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "line 40000" in result.stderr
    assert output.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [output, capture]


def test_the_capture_is_never_overwritten(tmp_path):
    capture = written(tmp_path, hex_text(WORDS[:9]))
    (tmp_path / "link.csv").symlink_to(capture)
    with pytest.raises(InputError, match="would replace an input"):
        decode("16x8", capture, tmp_path / "link.csv")


def test_bits_and_their_raw_index_decode_alike_with_a_calibration(tmp_path):
    spec, calibration = load_spec(EXAMPLE / "chip.toml"), INPUTS / "calibration_v1.json"
    decode(spec, EXAMPLE / "ramp.hex", tmp_path / "index.csv")
    decode(spec, EXAMPLE / "ramp.hex", tmp_path / "one.csv", calibration=calibration)
    decode(spec, tmp_path / "index.csv", tmp_path / "other.csv", calibration=calibration)
    assert (tmp_path / "one.csv").read_text() == (tmp_path / "other.csv").read_text()
    errors = np.loadtxt(tmp_path / "one.csv", delimiter=",", skiprows=1)[:, 1] - np.clip(
        signals.ramp(0, 0.95, 2048), 0.1, 0.85
    )
    assert np.sqrt(np.mean(errors**2)) < 0.005


def test_codes_are_not_decoded_twice(tmp_path):
    with pytest.raises(InputError, match="holds codes already"):
        decode("16x8", INPUTS / "ramp_missing_code.csv", tmp_path / "codes.csv")
