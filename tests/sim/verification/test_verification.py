"""Planted faults are caught, traced to their stage, and can be reproduced."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from planted_faults import after_clocks, plant
from support import make_plan, run_cli

from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog
from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.errors import CheckError, InputError, MissingToolError
from stochadc.model.words import to_integers, unpack
from stochadc.sim.verification import verify

SPEC = "[array]\nlevels = 9\nspacing = 1.0\nredundancy = 5\n[offsets]\nsigma = 1.0\n[backend]\nwindow = 4\nlanes = 2\n"
PLAN = make_plan(9, 5, window=4, lanes=2)
TOP_BIT_STUCK = ("i_bits", "{1'b0, GOOD[88:0]}")
# A run that is refused never elaborates its core.
pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
VERILOG_SIMULATORS = ["icarus", pytest.param("verilator", marks=pytest.mark.verilator)]


@pytest.fixture(scope="module")
def good():
    return core_verilog(Core(PLAN), "my_adc")


@pytest.fixture
def file(tmp_path):
    def write(text, name="the user's core.v"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("simulator", VERILOG_SIMULATORS)
def test_a_stuck_input_is_traced_to_its_count_and_the_command_reproduces_it(good, file, tmp_path, simulator):
    faulty, spec = file(plant(good, *TOP_BIT_STUCK)), file(SPEC, "my spec.toml")
    run = run_cli("verify", spec, "--verilog", faulty, "--sim", simulator, "--samples", 400, "--seed", 3, "--json")
    failure = json.loads(run.stdout)["failure"]
    assert (run.returncode, failure["lane"], failure["departure"]["stage"]) == (1, 1, "counts[8]")
    assert failure["departure"]["actual"] == failure["departure"]["expected"] - 1

    (elsewhere := tmp_path / "elsewhere").mkdir()
    program, *arguments = shlex.split(failure["reproduce"])
    again = run_cli(*arguments, "--json", cwd=elsewhere)
    assert (program, again.returncode, json.loads(again.stdout)["failure"]) == ("stochadc", 1, failure)
    waves = (elsewhere / "mismatch.vcd").read_text()
    assert "probe_counts_8" in waves
    assert f"{int(failure['word'], 16):b}" in waves


@pytest.mark.parametrize(
    ("fault", "port", "stage"),
    [
        (("o_code", "GOOD ^ (&o_clipped)"), "o_code", "the output table"),
        (("i_valid", "was", "reg was = 0; always @(posedge clk) was <= i_valid;"), "o_valid", "the valid chain"),
        (("rst", "GOOD & !late", after_clocks(1)), "o_valid", "the valid chain"),
        (("o_clipped", "o_valid ? GOOD : 2'bx0"), "o_clipped", "the output register"),
    ],
    ids=["wrong code", "one clock late", "second reset ignored", "X while idle"],
)
def test_faults_are_named(good, file, fault, port, stage):
    result = verify(PLAN, verilog=file(plant(good, *fault)), samples=200)
    assert not result.passed
    assert (result.failure.mismatch.port, result.failure.stage[: len(stage)]) == (port, stage)
    assert (f"{port} is X" in result.summary()) == ("x0" in fault[1])


def test_a_fault_that_needs_a_long_history_is_reproduced_from_the_start(good, file, tmp_path, monkeypatch):
    result = verify(PLAN, verilog=file(plant(good, "o_code", "GOOD ^ late", after_clocks(120))), samples=300)
    assert result.failure.mismatch.clock == 120
    advice, _, call = result.failure.reproduce.partition(": ")
    assert advice.startswith("in Python")
    monkeypatch.chdir(tmp_path)
    assert eval(call, {"verify": verify, "spec": PLAN}).failure.mismatch == result.failure.mismatch
    assert "o_code" in Path("mismatch.vcd").read_text()


def test_the_top_bit_of_4096_is_checked(file):
    plan = make_plan(128, 32, window=8, select="fold")
    faulty = plant(core_verilog(Core(plan)), "i_bits", "{1'b0, GOOD[4094:0]}")
    assert verify(plan, verilog=file(faulty), samples=60).failure.departure.stage == "counts[7]"


@pytest.mark.parametrize("stage", ["coarse", "window", "weighted_sum"])
def test_the_first_stage_that_differs_is_found_on_amaranth(stage, monkeypatch, tmp_path):
    """Here the fault is planted in the model, which is the same to the comparison."""
    plan, right = make_plan(9, 5, window=4, select="fold"), getattr(golden, stage)
    monkeypatch.setattr(golden, stage, lambda *arguments: right(*arguments) // 2)
    result = verify(plan, samples=100, waves=tmp_path / "waves.vcd")
    assert result.failure.departure.stage.partition("[")[0] == stage.replace("weighted_sum", "index")
    assert "probe_counts_3" in (tmp_path / "waves.vcd").read_text()


def test_a_wrapped_core_of_another_plan_has_no_probes_and_a_hint(file):
    other = core_verilog(
        Core(replace(PLAN, output=replace(PLAN.output, table=PLAN.output.table + (1 << PLAN.output.fraction_bits)))),
        "inner",
    )
    wrapper = f"""
        module outer #(parameter W = 90) (
            input wire clk, rst, i_valid, /* , */ input wire [W-1:0] i_bits, input wire [3:0] scan,
            output wire o_valid, output wire [{2 * PLAN.code_bits - 1}:0] o_code, output wire [1:0] o_clipped);
            inner core (.clk(clk), .rst(rst), .i_valid(i_valid | (|scan)), .i_bits(i_bits),
                .o_valid(o_valid), .o_code(o_code), .o_clipped(o_clipped));
        endmodule"""
    files = [file(wrapper, "outer.sv"), file(other)]
    failure = verify(PLAN, verilog=files, samples=100).failure
    assert failure.mismatch.actual == failure.mismatch.expected + 1
    assert "does not have the generated core's probe wires" in failure.stage
    assert "another spec" in failure.remark

    file(wrapper.replace("W = 90", "W = 91"), "outer.sv")
    with pytest.raises(InputError, match="port i_bits of module outer has 91 bits, and the spec needs 90"):
        verify(PLAN, verilog=files, samples=100)


@pytest.mark.parametrize("simulator", VERILOG_SIMULATORS)
def test_a_simulator_that_stops_is_a_failure(good, file, simulator):
    crash = after_clocks(50) + 'always @(posedge clk) if (late) $fatal(1, "planted crash");'
    with pytest.raises(CheckError, match=r"stopped early.*planted crash"):
        verify(PLAN, simulator=simulator, verilog=file(plant(good, "o_valid", "GOOD", crash)), samples=400)


def test_finishing_early_is_a_failure_too(good, file):
    early = plant(good, "o_valid", "GOOD", after_clocks(50) + "always @(posedge clk) if (late) $finish;")
    run = run_cli("verify", file(SPEC, "spec.toml"), "--verilog", file(early), "--sim", "icarus")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)


def test_comparing_nothing_is_a_failure():
    with pytest.raises(InputError, match="samples = 0"):
        verify(PLAN, samples=0)
    with pytest.raises(CheckError, match="no sample was compared"):
        verify(PLAN, samples=20, clocks=(10_000, 10_100))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "", "holds no Verilog module"),
        (lambda text: "module other(input a); endmodule", "no module has the ports of a core"),
        (lambda text: text[: len(text) // 2], "cannot compile"),
        (lambda text: text.replace("[89:0] i_bits", "[44:0] i_bits"), "i_bits of module my_adc has 45 bits.*needs 90"),
        (lambda text: text.replace("input  wire rst,", "", 1), "has no input port rst"),
        (lambda text: text + text.replace("my_adc", "twin"), "my_adc and twin could each be the core"),
    ],
    ids=["empty", "another design", "cut off", "narrow port", "missing port", "two cores"],
)
def test_unusable_verilog_is_refused(good, file, edit, message):
    with pytest.raises(InputError, match=message):
        verify(PLAN, verilog=file(edit(good)), samples=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulator": "questa"}, "must be one of amaranth, icarus"),
        ({"simulator": "amaranth", "verilog": "core.v"}, "cannot run a Verilog file"),
        ({"capture": "bits.npy", "samples": 5}, "replayed whole"),
        ({"column": "bits"}, "none is given"),
        ({"clocks": (9, 3)}, "rising"),
    ],
)
def test_options_that_contradict_each_other_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        verify(PLAN, **options)


@pytest.mark.parametrize(
    ("simulator", "line"), [("icarus", "apt-get install iverilog"), ("verilator", "conda install")]
)
def test_a_missing_tool_comes_with_the_line_to_run(good, file, tmp_path, monkeypatch, simulator, line):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match=line):
        verify(PLAN, simulator=simulator, verilog=file(good))


def test_a_capture_is_replayed_and_a_mismatch_names_its_row(good, file, tmp_path):
    words = Chip.draw(PLAN).sample(np.linspace(0, 8, 41))
    np.save(tmp_path / "bits.npy", unpack(words, 45).reshape(-1, 9, 5))
    assert verify(PLAN, capture=tmp_path / "bits.npy", simulator="amaranth").samples == 42

    integers = to_integers(words)
    capture = file("time,bits\n" + "".join(f"{row},0x{word:012x}\n" for row, word in enumerate(integers)), "bits.csv")
    faulty = plant(good, "i_bits", f"GOOD[89:45] == 45'd{integers[21]} ? {{45'd0, GOOD[44:0]}} : GOOD")
    failure = verify(PLAN, capture=capture, column="bits", verilog=file(faulty), simulator="icarus").failure
    assert failure.mismatch.sample == next(row for row in range(1, 41, 2) if integers[row] == integers[21])
    assert "column='bits'" in failure.reproduce


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_no_scratch_and_the_earlier_waveform(good, file, tmp_path, stop):
    (scratch := tmp_path / "scratch").mkdir()
    os.mkfifo(alive := tmp_path / "alive")
    hold_open = f'integer pipe; initial pipe = $fopen("{alive}", "w");'
    arguments = [file(SPEC, "spec.toml"), "--verilog", file(plant(good, "o_valid", "GOOD", hold_open))]
    arguments += ["--sim", "icarus", "--samples", "100000000", "--waves", file("earlier", "waves.vcd")]
    reader = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)

    def simulator_runs():
        try:
            return bool(os.read(reader, 1))
        except BlockingIOError:  # a writer, but no data
            return True

    def wait_until(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen(
        [sys.executable, "-m", "stochadc", "verify", *arguments],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
    ) as process:
        wait_until(lambda: simulator_runs() or process.poll() is not None)
        process.send_signal(stop)
        assert (process.wait(), process.stderr.read()) == (128 + stop, b"")
    wait_until(lambda: not simulator_runs())
    os.close(reader)
    assert (list(scratch.iterdir()), (tmp_path / "waves.vcd").read_text()) == ([], "earlier")


def test_the_waveform_may_not_replace_the_capture(tmp_path):
    capture = tmp_path / "bits.npy"
    np.save(capture, np.zeros((4, PLAN.comparators), bool))
    with pytest.raises(InputError, match="would replace an input"):
        verify(PLAN, capture=capture, waves=capture)
