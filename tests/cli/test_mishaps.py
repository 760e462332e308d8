"""Every command, given the wrong file or interrupted, says why and harms nothing."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import run_cli

import stochadc
from stochadc.cli import main

RAMP = Path(__file__).parents[2] / "examples" / "calibration" / "ramp.hex"
# BAD stands for the unusable file, and OUT for an earlier output.
COMMANDS = [
    "generate BAD -o OUT",
    "generate 16x8 --calibration BAD -o OUT",
    "verify BAD",
    "verify 16x8 --calibration BAD",
    "verify 16x8 --verilog BAD",
    "verify 16x8 --capture BAD",
    "vectors BAD -o OUT",
    "evaluate BAD --report OUT",
    "evaluate 16x8 --calibration BAD",
    "synth BAD",
    "decode 16x8 BAD -o OUT",
    "decode BAD RAMP -o OUT",
    "analyze BAD",
    "calibrate 16x8 BAD --ramp 0 1 -o OUT",
    "design --offsets BAD --enob 4 --range 0 1 -o OUT",
    "sweep BAD --vary array.redundancy=2,3 -o OUT",
    "board build icebreaker --spec BAD -o OUT",
    "board test BAD --port sim://",
    "board upload icebreaker BAD --port sim://",
]
CONTENTS = {
    "missing": None,
    "empty": b"",
    "picture": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "cut off": b"[array]\nlevels = [0.1,",
}


@pytest.fixture
def fails(monkeypatch, capsys, tmp_path):
    """Run a command line in this process, and return its one line of complaint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line, **names):
        monkeypatch.setattr(
            sys, "argv", ["stochadc", *(str({"RAMP": RAMP, **names}.get(word, word)) for word in line.split())]
        )
        with pytest.raises(SystemExit) as stop:
            main()
        complaint = capsys.readouterr().err
        assert (stop.value.code, complaint.count("\n")) == (2, 1), complaint
        return complaint

    return run


@pytest.mark.parametrize("kind", CONTENTS)
@pytest.mark.parametrize("line", COMMANDS)
def test_an_unusable_file_is_named(line, kind, fails, tmp_path):
    bad, earlier = tmp_path / "bad file", tmp_path / "earlier.csv"
    earlier.write_text("earlier")
    if CONTENTS[kind] is not None:
        bad.write_bytes(CONTENTS[kind])
    assert "bad file" in fails(line, BAD=bad, OUT=earlier)
    assert earlier.read_text() == "earlier"
    assert set(tmp_path.iterdir()) <= {bad, earlier}


@pytest.mark.parametrize(
    "line",
    [
        "generate 16x8 -o OUT",
        "vectors 16x8 -o OUT",
        "verify 16x8 --waves OUT",
        "decode 16x8 RAMP -o OUT",
        "calibrate 16x8 RAMP --ramp 0 0.95 -o OUT",
        "design --sigma 0.05 --enob 3 --range 0 1 -o OUT",
        "sweep 16x8 --vary array.redundancy=2 -o OUT",
        "demo -o OUT",
    ],
)
def test_an_unwritable_place_is_named(line, fails, tmp_path):
    (tmp_path / "a file").write_text("")
    assert "a file" in fails(line, OUT=tmp_path / "a file" / "below it.csv")


@pytest.mark.parametrize(
    "line",
    [
        "calibrate 16x8 RAMP --ramp nan 1 -o OUT",
        "analyze RAMP --spec 16x8 --ramp 0 nan",
        "design --sigma nan --enob 3 --range 0 1 -o OUT",
        "design --sigma 0.05 --enob nan --range 0 1 -o OUT",
        "evaluate 16x8 --target-enob nan",
        "board build icebreaker --mhz nan -o OUT",
    ],
)
def test_nan_is_refused(line, fails):
    assert "nan" in fails(line, OUT="out").lower()


def test_a_missing_simulator_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = run_cli("verify", "16x8", "--sim", "icarus")
    assert result.returncode == 2
    assert "install" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_synthesis_leaves_no_process_and_no_file(stop, tmp_path):
    command = [sys.executable, "-m", "stochadc", "synth", "32x32", "--family", "ice40"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not list(tmp_path.glob("*/design.v")):
        assert process.poll() is None
        time.sleep(0.05)
    time.sleep(1)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + stop
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert list(tmp_path.iterdir()) == []


WRITERS = [
    "evaluate SPEC --report OUT",
    "verify SPEC --waves OUT",
    "decode SPEC RAMP -o OUT",
    "calibrate SPEC RAMP --ramp 0 1 -o OUT",
    "board capture SPEC --port sim:// -o OUT",
    "board download SPEC --port sim:// -o OUT",
]


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        *((line, victim) for line in WRITERS for victim in ("adc.toml", "mc.csv", "link.csv", "read-only.csv")),
        ("design --offsets mc.csv --enob 3 --range 0 1 -o OUT", "mc.csv"),
        ("sweep SPEC --vary array.redundancy=2,3 -o OUT", "mc.csv"),
        ("generate OUT -o .", "manifest.json"),
        ("vectors OUT --samples 10 -o .", "stochadc_core_bench.v"),
    ],
)
def test_no_command_writes_over_what_it_reads(line, victim, fails, tmp_path):
    spec = '[array]\nlevels = 4\nspacing = 0.1\nredundancy = 4\n[offsets]\nfile = "mc.csv"\n'
    for name in ("adc.toml", "manifest.json", "stochadc_core_bench.v", "read-only.csv"):
        (tmp_path / name).write_text(spec)
    (tmp_path / "mc.csv").write_text("".join(f"{(number * 7 % 23 - 11) / 200}\n" for number in range(23)))
    (tmp_path / "link.csv").symlink_to("mc.csv")
    (tmp_path / "read-only.csv").chmod(0o444)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    cause = "is read-only" if victim == "read-only.csv" else "would replace an input"
    assert cause in fails(line, SPEC="adc.toml", OUT=victim)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_message_names_the_flag_here_and_the_keyword_in_python(fails):
    assert "--all-columns" in fails("analyze RAMP --all-columns --column 1")
    with pytest.raises(stochadc.InputError, match="`all_columns`"):
        stochadc.analyze(RAMP, all_columns=True, column="1")
