import json

import pytest
from capture_support import EXAMPLE, INPUTS, written
from support import run_cli


def test_json_of_a_tone():
    result = run_cli("analyze", INPUTS / "tone_off_bin.csv", "--json")
    figures = json.loads(result.stdout)
    assert (figures["sndr_db"], figures["enob"]) == (pytest.approx(74, abs=0.3), pytest.approx(12, abs=0.05))
    assert result.stderr == f"note: {figures['notes'][0]}\n"


def test_the_report_and_plot_of_an_array(tmp_path):
    capture = written(tmp_path, (EXAMPLE / "ramp.hex").read_text(), r"chip $\one$ <b>.hex")
    result = run_cli("analyze", capture, "--spec", EXAMPLE / "chip.toml", "--plot", tmp_path / "chip.svg")
    assert "Dead    2: 4.4, 6.3" in result.stdout
    picture = (tmp_path / "chip.svg").read_text()
    assert all(label in picture for label in ("DNL (LSB)", "offset (mV)", r"chip $\one$ &lt;b&gt;.hex"))


def test_the_plot_of_a_tone(tmp_path):
    result = run_cli("analyze", EXAMPLE / "sine.csv", "--bits", 8, "--plot", tmp_path / "tone.svg")
    assert "corrected to full scale" in result.stdout
    assert "power (dBc)" in (tmp_path / "tone.svg").read_text()


def test_a_log_of_changes_gives_no_figures():
    result = run_cli("analyze", INPUTS / "changes_only.csv")
    assert (result.returncode, result.stdout) == (2, "")
    assert "time steps are uneven" in result.stderr
