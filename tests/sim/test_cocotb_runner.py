import subprocess
import sys
from pathlib import Path

import pytest

from stochadc.model.errors import CheckError, InputError
from stochadc.sim.cocotb_runner import run_bench

BENCH = """
import os, cocotb
from cocotb.triggers import Timer

@cocotb.test()
async def inverts(dut):
    dut.a.value = 0
    await Timer(1, "ns")
    assert dut.y.value == int(os.environ["EXPECTED"]), "y is wrong"

@cocotb.test()
async def crashes(dut):
    os.abort()
"""


@pytest.fixture
def run(tmp_path):
    (folder := tmp_path / "with space").mkdir()
    (folder / "inverter.v").write_text("module inverter(input a, output y); assign y = ~a; endmodule")
    (folder / "my_bench.py").write_text(BENCH)
    return lambda top="inverter", **options: run_bench([folder / "inverter.v"], top, folder / "my_bench.py", **options)


def test_a_passing_bench(run):
    assert run(tests="inverts", env={"EXPECTED": "1"}).tests == ("inverts",)


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("inverts", "inverts failed.*y is wrong"),
        ("crashes", "stopped before the bench ended"),
        ("none", "no cocotb test"),
    ],
)
def test_anything_short_of_a_pass_raises(run, tests, message):
    with pytest.raises(CheckError, match=message):
        run(tests=tests, env={"EXPECTED": "0"})


def test_a_design_that_does_not_build(run):
    with pytest.raises(InputError, match=r"cannot compile.*absent"):
        run("absent")


def test_the_example_bench(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "cocotb" / "run.py"
    run = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.stdout == "passed: standard_stimulus, a_sine_on_a_chip_with_dead_comparators\n", run.stderr
