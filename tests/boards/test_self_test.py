from dataclasses import replace

import numpy as np
import pytest
from board_support import random_table, small_plan
from support import make_plan

from stochadc.boards.client import BoardClient
from stochadc.boards.emulation import Emulation
from stochadc.boards.gateware.design import BoardDesign
from stochadc.boards.self_test import self_test
from stochadc.boards.simulated import TOP, SimulatedPort, simulated_design
from stochadc.hdl.synthesis.fpga import netlist_verilog
from stochadc.model.errors import CheckError

CORES = {
    "relative index, wired backwards": lambda: make_plan(5, 3, array={"inverted": True, "reversed": True}),
    "folded, on ECP5": lambda: make_plan(8, 2, window=4, select="fold", weights="unit", family="ecp5"),
    "one level, raw index": lambda: make_plan(1, 15, output="index", input_stages=0),
    "detector": lambda: make_plan(4, 3, estimator="detect", sections={"detect": {"symbols": [0.0, 1.0, 2.0, 3.0]}}),
    "on-chip calibration": lambda: small_plan(calibration="on-chip"),
}


@pytest.mark.parametrize("core", CORES)
def test_any_core_passes_through_a_buffer_shorter_than_the_test(core):
    plan = CORES[core]()
    with SimulatedPort(simulated_design(plan, seed=0xDEADBEEF, buffer_samples=64)) as port:
        result = self_test(BoardClient(plan, port))
    assert (result.samples, result.seed, result.mhz, result.table) == (512, 0xDEADBEEF, None, "built-in")
    assert result.distinct_codes >= 4


def test_synthesized_netlist_passes_and_takes_a_table():
    plan = small_plan(family="ice40", tables="ram")
    design = simulated_design(plan, buffer_samples=256)
    with SimulatedPort(design, netlist=netlist_verilog(design, "ice40", TOP)) as port:
        board = BoardClient(plan, port)
        assert self_test(board).table == "built-in"
        board.upload(random_table(plan, 1))
        assert board.identify().uploaded


def _self_test_of(plan, faulty):
    """The design is built from `faulty`, and claims to be the sound one."""
    with SimulatedPort(BoardDesign(faulty, hertz=2, baud=1, buffer_samples=256)) as port:
        return self_test(BoardClient(plan, port))


def test_one_threshold_that_is_one_step_off_fails():
    sound = Emulation(small_plan())

    class Faulty(Emulation):
        thresholds = sound.thresholds + (np.arange(16) == np.abs(sound.thresholds - 128).argmin())
        digest = sound.digest

    with pytest.raises(CheckError, match=r"1 of 256 ramp samples differ.*board gave code \d+.*golden model code \d+"):
        _self_test_of(sound.plan, Faulty(sound.plan))


def test_one_wrong_entry_of_the_built_in_table_fails():
    plan = small_plan()
    faulty = replace(plan, output=replace(plan.output, table=plan.output.table ^ (np.arange(17) == 8)))
    vars(faulty)["fingerprint"] = plan.fingerprint
    with pytest.raises(CheckError, match="built-in table reads back wrong"):
        _self_test_of(plan, Emulation(faulty))
