import json
import subprocess
import sys

import pytest
from support import run_cli

SMALL = "[array]\nlevels = 4\nspacing = 1.0\nredundancy = 4\n[offsets]\nsigma = 1.0\n[backend]\ncalibration = 'table'\n"


def test_upload_and_download_need_no_synthesis_tools(tmp_path):
    without = "import sys; sys.modules.update(amaranth_boards=None, yowasp_runtime=None); import stochadc.__main__"

    def run(*arguments):
        command = [sys.executable, "-c", without, *arguments, "--json"]
        return json.loads(subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout)

    (tmp_path / "small.toml").write_text(SMALL)
    board = ["small.toml", "-p", "sim://"]
    ends = map(str, run("board", "capture", *board, "-o", "ramp.csv")["ends"])
    run("calibrate", "small.toml", "ramp.csv", "--ramp", *ends, "-o", "chip.json")
    assert run("board", "upload", *board, "chip.json") == {"entries": 17}
    assert run("board", "download", *board, "-o", "table.csv") == {"entries": 17, "table": "built-in"}
    assert (tmp_path / "table.csv").read_text().startswith("index,code,clipped\n0,0,1\n")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-p", "sim://small.toml"], 1, "sim://: wrong bitstream"),
        (["-p", "no such port"], 2, "no such port: cannot be opened as a serial port: No such file"),
        (["-p", "small.toml"], 2, "cannot be opened as a serial port"),
        (["-p", "nonsense://"], 2, "cannot be opened as a serial port"),
        (["-p", "sim://", "--calibration", "small.toml"], 2, "not a calibration file"),
    ],
)
def test_a_failure_is_one_line_and_spares_the_last_capture(tmp_path, options, status, message):
    (tmp_path / "small.toml").write_text(SMALL)
    (tmp_path / "old.csv").write_text("earlier")
    result = run_cli("board", "capture", "icebreaker", "-o", "old.csv", *options, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr
    assert (tmp_path / "old.csv").read_text() == "earlier"
