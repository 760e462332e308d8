"""`verify` passes only what it checked."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from planted_faults import never_reset, plant
from support import make_plan

from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import InputError
from stochadc.sim.calibration import scenes
from stochadc.sim.clocks import DATA_PORTS
from stochadc.sim.scoreboard import Scoreboard
from stochadc.sim.stimulus import stimulus
from stochadc.sim.verification import verify

PLAIN = make_plan(6, 3, window=3)
TABLE = make_plan(4, 2, 0.4, calibration="table", lanes=2)
PRUNED = make_plan(5, 8, calibration="prune", keep=15, array={"reversed": True}, input_stages=2)
ON_CHIP = make_plan(4, 2, 0.4, calibration="on-chip")


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "core.v").write_text(text)
        return tmp_path / "core.v"

    return write


def added_ports(plan):
    return [name for name in Core(plan).signature.members if name not in DATA_PORTS]


@pytest.mark.parametrize("plan", [PLAIN, TABLE, PRUNED], ids=["plain", "table", "pruned"])
def test_the_default_run_is_complete_and_a_short_one_says_that_it_is_not(plan):
    whole, short = (verify(plan, simulator="amaranth", samples=samples) for samples in (None, 8))
    assert (whole.complete, whole.summary().split()[0], whole.unchecked) == (True, "PASS", ())
    assert (short.passed, short.complete, short.summary().split()[0]) == (True, False, "PARTIAL")
    assert re.search(r"partial check.*\d+ of \d+ table entries", short.summary(), re.S)


def test_a_wrong_code_in_any_one_entry_of_a_long_table_meets_the_default_stimulus():
    plan = compile_plan("stochastic")
    core = Core(plan)
    board = Scoreboard(core)
    for inputs in stimulus(core, 250, complete=True):
        board.expect(inputs)
    assert board.coverage.figures()["table_entries"] == {"hit": plan.table_size, "of": plan.table_size}


def test_a_zeroed_table_entry_fails(file):
    plan = make_plan(1, 200, estimator="mmse", family="ice40")
    short = verify(plan, samples=40)
    table = plan.output.table.copy()
    table[np.flatnonzero(~short.coverage._seen["table_entries"][0] & (table > 0))[7]] = 0
    faulty = file(core_verilog(Core(replace(plan, output=replace(plan.output, table=table)))))
    assert verify(plan, verilog=faulty, samples=40).summary().startswith("PARTIAL")
    assert verify(plan, verilog=faulty, simulator="icarus").failure.mismatch.actual == 0


def test_a_mask_port_that_is_cut_fails(file):
    result = verify(PRUNED, verilog=file(plant(core_verilog(Core(PRUNED)), "i_mask_index", "0")), samples=100)
    assert result.failure.mismatch.port.startswith("o_enable")


@pytest.mark.verilator
def test_an_on_chip_core_is_checked_whole_and_fails_with_any_port_cut(file, tmp_path, monkeypatch):
    """One build serves for all: a file that the Verilog reads at power-up says which port is cut."""
    ports, text, choice = added_ports(ON_CHIP), core_verilog(Core(ON_CHIP)), tmp_path / "cut.hex"
    for number, port in enumerate(ports):
        text = plant(text, port, f"cut[0] == {number} ? 0 : GOOD")
    text = text.replace("\n);\n", '\n);\nreg [7:0] cut [0:0]; initial $readmemh("../../cut.hex", cut);\n', 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for number, port in [(99, None), *enumerate(ports)]:
        choice.write_text(f"{number:x}")
        result = verify(ON_CHIP, verilog=file(text), samples=200_000)
        assert (result.passed, result.complete) == (not port, not port), port


def test_a_core_without_its_table_port_is_refused(file):
    with pytest.raises(InputError, match="has no input port i_table_start"):
        verify(TABLE, verilog=file(core_verilog(Core(TABLE)).replace("i_table_start", "start")), samples=10)


def test_a_port_that_nothing_exercises_makes_the_run_partial(file, monkeypatch):
    scanned = core_verilog(Core(PLAIN)).replace("input  wire rst,", "input wire rst, input wire scan,", 1)
    outside = "module chip(input a); stochadc_core adc(.clk(a)); endmodule"
    result = verify(PLAIN, verilog=file(scanned + outside), samples=400)
    assert result.passed and [gap.split(",")[0] for gap in result.unchecked] == [
        "the ports scan of module stochadc_core",
        "module chip",
    ]
    monkeypatch.setattr(scenes._Scenes, "masks", lambda self: iter(()))
    assert "i_mask_write" in verify(PRUNED, samples=400).unchecked[-1]


@pytest.mark.parametrize("simulator", ["icarus", pytest.param("verilator", marks=pytest.mark.verilator)])
def test_a_flag_that_is_never_reset_fails(file, simulator):
    """This one matters at power-up only: nothing ever sets it."""
    flag = "reg stuck; always @(posedge clk) stuck <= stuck;"
    faulty = file(plant(core_verilog(Core(PLAIN)), "o_clipped", "GOOD | stuck", flag))
    # Seed 1 powers up with zeros, and so needs the other states to be tried.
    failure = verify(PLAIN, verilog=faulty, simulator=simulator, samples=400, seed=1).failure
    assert failure.mismatch.port == "o_clipped"
    assert failure.mismatch.actual is None if simulator == "icarus" else "power up as ones" in failure.remark


def test_a_register_of_the_core_that_loses_its_reset_fails(file):
    assert not verify(PRUNED, verilog=file(never_reset(core_verilog(Core(PRUNED)), "o_mask_loaded")), samples=20).passed


def test_with_no_simulator_installed_the_default_is_amaranths(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = verify(PLAIN)
    assert (result.simulator, result.complete) == ("amaranth", True)


WITHOUT_COCOTB = """
import importlib, pkgutil, sys
sys.modules.update(cocotb=None, cocotb_tools=None)
import stochadc.cli, stochadc.sim
for module in pkgutil.walk_packages(stochadc.sim.__path__, "stochadc.sim."):
    if module.name.rpartition(".")[2] not in ("driver", "cocotb_bench"):
        importlib.import_module(module.name)
stochadc.cli.main()
"""


@pytest.mark.parametrize("simulator", ["amaranth", "icarus", pytest.param("verilator", marks=pytest.mark.verilator)])
def test_only_the_simulators_that_use_cocotb_need_it(simulator, tmp_path):
    (spec := tmp_path / "spec.toml").write_text(
        "[array]\nlevels = 2\nspacing = 1.0\nredundancy = 2\n[offsets]\nsigma = 1.0"
    )
    command = [sys.executable, "-c", WITHOUT_COCOTB, "verify", spec, "--sim", simulator, "--samples", "200"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if simulator == "icarus":
        assert (run.returncode, run.stderr.count("\n"), "needs cocotb" in run.stderr) == (2, 1, True)
    else:
        assert (run.returncode, run.stdout[:4]) == (0, "PASS"), run.stderr
