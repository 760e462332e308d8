"""Your own cocotb bench for a generated core, with stochadc's driver and scoreboard. `run.py` runs it."""

import cocotb
from cocotb.handle import HierarchyObject

from stochadc.hdl.core import Core
from stochadc.model.chip import Chip
from stochadc.model.signals import sine
from stochadc.sim.driver import Driver
from stochadc.sim.scoreboard import Scoreboard
from stochadc.sim.stimulus import replay, stimulus

CORE = Core("16x8")


@cocotb.test()
async def standard_stimulus(dut: HierarchyObject) -> None:
    driver, scoreboard = Driver(dut, CORE), Scoreboard(CORE)
    for inputs in stimulus(CORE, samples=500, seed=1):
        scoreboard.check(inputs, await driver.run(inputs))
    scoreboard.finish()


@cocotb.test()
async def a_sine_on_a_chip_with_dead_comparators(dut: HierarchyObject) -> None:
    driver, scoreboard = Driver(dut, CORE), Scoreboard(CORE)
    words = Chip.draw(CORE.plan, seed=7, stuck=0.05).sample(sine(0.2, 0.75, samples=256, cycles=3))
    for inputs in replay(CORE, [words]):
        scoreboard.check(inputs, await driver.run(inputs))
    scoreboard.finish()
    assert scoreboard.samples == 256
