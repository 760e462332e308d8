import re
import subprocess

import pytest
from benches.core_benches import run_with_spec
from support import make_spec
from unknown_state import powered_up_unknown

from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog
from stochadc.model.errors import CheckError, InputError

TOP = "stochadc_core"


def run(spec, bench, tests=None, change=powered_up_unknown, simulator="icarus"):
    verilog = change(core_verilog(Core(spec)))
    return run_with_spec(spec, verilog, TOP, bench, tests=tests, simulator=simulator).tests


@pytest.mark.parametrize(
    "spec",
    [
        make_spec(8, 4, calibration="table", lanes=3),
        make_spec(5, 3, calibration="table", family="ice40", tables="ram", select="fold", logic_depth=1),
        make_spec(6, 2, calibration="on-chip", family="ecp5", lanes=2, input_stages=0),
        make_spec(1, 1, calibration="table", family="xc7"),
    ],
)
def test_table_port_equals_its_model(spec):
    assert len(run(spec, "table_bench")) == 5


def test_on_chip_calibration_equals_its_model():
    spec = make_spec(4, 2, 0.4, calibration="on-chip", lanes=2, code_bits=12)
    assert len(run(spec, "on_chip_bench", "^(?!.*limits)")) == 8


@pytest.mark.parametrize(
    "spec",
    [
        make_spec(7, 2, 0.4, calibration="on-chip", family="ice40", select="fold", logic_depth=1),
        make_spec(1, 15, calibration="on-chip", family="ecp5", logic_depth=8, code_bits=24),
    ],
)
def test_on_chip_calibration_of_other_arrays(spec):
    assert len(run(spec, "on_chip_bench", "triangle")) == 1


@pytest.mark.verilator
def test_on_chip_counters_at_their_limits():
    spec = make_spec(4, 2, 0.4, calibration="on-chip", code_bits=18)
    assert len(run(spec, "on_chip_bench", "limits", simulator="verilator")) == 1


@pytest.mark.parametrize(
    ("bench", "tests", "good", "bad"),
    [
        ("table_bench", "switch", "words[write_address] <=", "words[write_address ^ 1] <="),
        ("on_chip_bench", "triangle", "<= write_data;", "<= write_data | (WIDTH == 16);"),
    ],
)
def test_benches_notice_a_faulty_ram(bench, tests, good, bad):
    spec = make_spec(4, 2, 0.4, calibration="on-chip", code_bits=12)
    with pytest.raises(CheckError, match=r"clock \d+: o_"):
        run(spec, bench, tests, lambda verilog: verilog.replace(good, bad))


def test_generic_verilog_has_no_memory_contents_and_no_primitives():
    verilog = core_verilog(Core(make_spec(8, 8, calibration="on-chip")))
    assert not re.search(r"^\s*initial\b|DP16KD", verilog, flags=re.M)


@pytest.mark.verilator
@pytest.mark.parametrize("family", ["generic", "ecp5"])
def test_verilog_is_clean_under_lint(family, tmp_path):
    (tmp_path / "core.v").write_text(core_verilog(Core(make_spec(5, 3, calibration="on-chip", family=family, lanes=2))))
    command = ["verilator", "--lint-only", "--default-language", "1364-2005", "core.v"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


def test_an_array_too_small_to_follow_a_ramp_is_refused():
    with pytest.raises(InputError, match='use "table"'):
        Core(make_spec(2, 1, calibration="on-chip"))


@pytest.mark.parametrize(("tables", "copies"), [(None, 1), ("ram", 3)])
def test_a_generic_core_stores_two_banks_once_unless_macros_are_wanted(tables, copies):
    verilog = core_verilog(Core(make_spec(7, 3, calibration="table", lanes=2, tables=tables)))
    assert len(re.findall(r"^ +\w+__\w*ram\d* \w+ \(", verilog, flags=re.M)) == copies
    assert set(re.findall(r"\.DEPTH\((\d+)\)", verilog)) == {str(2 * 22)}
