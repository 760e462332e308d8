import json
import re
import subprocess

import pyslang
import pytest
from support import OSU_CELLS, make_spec, run_cli

from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog, generate
from stochadc.hdl.tools import run_tool
from stochadc.model.errors import InputError

SPECS = {
    "plain": make_spec(9, 7),
    "folded": make_spec(21, 6, select="fold", family="xc7", lanes=2, weight_bits=3),
    "in_ram": make_spec(6, 20, weights="unit", family="ice40"),
    "uneven": make_spec([0, 1, 1.5, 3, 4, 6], 3, estimator="linear", window=3, family="ecp5"),
    "voting": make_spec(12, 8, select="vote"),
    "in_cells": make_spec(22, 5, select="vote", liberty=OSU_CELLS, mhz=400),
    "learning": make_spec(5, 3, calibration="on-chip", input_stages=2),
    "loading": make_spec(5, 3, calibration="table", family="ecp5", lanes=2),
    "pruned": make_spec(5, 8, calibration="prune", keep=15),
    "single": make_spec(1, 1),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores")
    for top, spec in SPECS.items():
        generate(spec, folder / top, top=top, axi=top == "learning")
    return sorted(folder.glob("*/*.v"))


def test_cores_and_their_examples_compile_together_as_verilog_2005(files, tmp_path):
    result = subprocess.run(["iverilog", "-g2005", "-o", tmp_path / "all", *files], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(files) == 2 * len(SPECS) + 1


@pytest.mark.verilator
@pytest.mark.parametrize("top", SPECS)
def test_verilator_has_no_warning_of_any_kind_and_few_are_waived(files, top):
    own = [file for file in files if file.parent.name == top]
    options = ["--lint-only", "-Wall", "-Wno-MULTITOP", "--default-language", "1364-2005"]
    for macros in ([], ["-DSTOCHADC_PROBES"])[: 1 + (top == "plain")]:
        result = subprocess.run(["verilator", *options, *macros, *own], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
    for file in own:
        waivers = re.findall(r"(.*)\n.*lint_off (\w+)", file.read_text())
        assert {name for _, name in waivers} <= {"DECLFILENAME", *["SYNCASYNCNET"] * file.stem.endswith("_axi")}
        assert all(reason.startswith("// Waived: ") for reason, _ in waivers)


def test_every_module_has_a_header_and_every_name_is_plain(files):
    for file in files:
        text = file.read_text(encoding="ascii")
        assert re.findall(r"\\|\w\$|\b_\d+_|unnamed\w*|always @\*", text) == [], file
        for before, name in re.findall(r"(.*)\n(?:(?:\(\*|`timescale|/\* verilator).*\n)*module (\w+)", text):
            assert name.startswith(file.parent.name)
            assert before.startswith((" */", "//")), name


def test_each_box_is_a_module_and_lanes_share_theirs(files):
    modules = re.findall(r"^module (\w+)", text_of(files, "folded"), re.M)
    assert {f"folded__lane__{box}" for box in ("input_stage", "fold", "counts", "weighted_sum")} <= set(modules)
    assert not any("lane1" in name for name in modules)


def test_generic_has_no_initial_value_and_no_attributes(files):
    assert "(*" not in text_of(files, "plain")
    for name in ("plain", "learning", "learning_axi"):
        assert not re.search(r"^\s*(initial\b|(output )?reg\b[^;,]*=)", text_of(files, name), re.M)
    assert "initial begin" in text_of(files, "folded")


def test_the_timescale_satisfies_slang_and_does_not_leak(files, tmp_path):
    (bench := tmp_path / "bench.v").write_text("`timescale 1us / 1ns\nmodule bench; endmodule\n")
    compilation = pyslang.ast.Compilation()
    for file in [bench, *files]:
        compilation.addSyntaxTree(pyslang.syntax.SyntaxTree.fromFile(str(file)))
    assert [str(problem.code) for problem in compilation.getAllDiagnostics() if problem.isError()] == []

    bench.write_text("module bench; initial $printtimescale; endmodule\n")
    subprocess.run(["iverilog", "-s", "bench", "-o", tmp_path / "run", *files, bench], check=True)
    assert "1s / 1s" in subprocess.run(["vvp", tmp_path / "run"], capture_output=True, text=True).stdout


def test_synchronizers_are_marked_and_do_not_become_shift_registers(files, tmp_path):
    for name, pattern in (("learning", r"bits_q\d"), ("learning_axi", r"stage\d")):
        registers = re.findall(rf"^.*\breg .*\b{pattern};", text_of(files, name), re.M)
        assert len(registers) > 1 and all('ASYNC_REG = "TRUE"' in line for line in registers)
    text = core_verilog(Core(make_spec(1, 3, family="xc7", input_stages=3)), "adc")
    (tmp_path / "marked.v").write_text(text)
    (tmp_path / "bare.v").write_text(re.sub(r"\(\*.*?\*\)", "", text))
    # This pass of synth_xilinx is the one that makes them.
    flow = "proc; techmap; opt_clean; xilinx_srl -fixed -minlen 3; select -assert-{} *input_stage/t:*SHREG*"
    script = f"read_verilog marked.v; {flow.format('none')}; design -reset; read_verilog bare.v; {flow.format('any')}"
    run_tool("yosys", "-q", "-p", script, folder=tmp_path)


def text_of(files, name):
    return next(file for file in files if file.stem == name).read_text()


def test_output_is_identical_between_runs_and_holds_no_path(tmp_path, monkeypatch):
    texts = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        assert run_cli("generate", "16x8", "-o", tmp_path / seed).returncode == 0
        texts.append({file.name: file.read_text() for file in (tmp_path / seed).iterdir()})
    assert texts[0] == texts[1]
    assert not any(re.search(r"\.py\b", text) or str(tmp_path) in text for text in texts[0].values())
    manifest = json.loads(texts[0]["manifest.json"])
    assert manifest["verilog"] in texts[0]
    top_code = manifest["volts_at_zero"] + manifest["volts_per_code"] * (2 ** manifest["code_bits"] - 1)
    assert (manifest["volts_at_zero"], top_code) == pytest.approx((0.1, 0.85))


@pytest.mark.parametrize("top", ["", "1st", "module", "logic", "a b", "a__b", "../up", "x;$finish", "a\n", "µ"])
def test_a_top_that_is_no_identifier_is_refused(top, tmp_path):
    with pytest.raises(InputError, match="top"):
        generate("16x8", tmp_path / "out", top=top)
    assert not (tmp_path / "out").exists()
