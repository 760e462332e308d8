"""The cocotb bench of the table port. `CalibratedDriver` does the comparing."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cocotb
import numpy as np
from benches.calibrated_driver import CalibratedDriver, samples_of
from benches.core_benches import bench_spec

from stochadc.hdl.core import Core
from stochadc.model.chip import Chip
from stochadc.model.table_port import table_entries

Strobes = dict[str, int]


@cache
def _core() -> Core:
    return Core(bench_spec())


class _Host:
    """Plays strobes into the port, among random samples and random reads."""

    def __init__(self, dut: Any) -> None:
        self.core, self.rng = _core(), np.random.default_rng(0)
        self.driver, plan = CalibratedDriver(dut, self.core), self.core.plan
        self.entries, margin = plan.comparators + 1, 3 * plan.ladder.decisions.sigma
        volts = self.rng.uniform(plan.ladder.low - margin, plan.ladder.high + margin, 4 * self.entries * plan.lanes)
        self._samples = samples_of(self.core, Chip.draw(plan).sample(volts))

    def load(self, entries: int, *, packed: bool = False) -> Iterator[Strobes]:
        """A load of random entries. When `packed` it has no gaps, and starts and commits in the clocks of writes."""
        values = self.rng.integers(2 << self.core.plan.code_bits, size=entries).tolist()
        if not packed:
            yield {"i_table_start": 1}
        for number, value in enumerate(values):
            ends = {"i_table_start": number == 0, "i_table_commit": number == entries - 1} if packed else {}
            yield {"i_table_write": 1, "i_table_entry": value, **ends}
            yield from [{"i_table_entry": value ^ 1}] * (not packed and self.rng.random() < 0.3)
        if not packed:
            yield {"i_table_commit": 1}

    async def play(self, strobes: Iterator[Strobes] | list[Strobes]) -> None:
        for inputs in strobes:
            pick, index, gap, read = self.rng.integers([len(self._samples), 1 << len(self.core.i_table_index), 8, 2])
            await self.driver.clock(
                self._samples[pick] if gap else None, i_table_read=read, i_table_index=index, **inputs
            )

    async def settle(self) -> None:
        """Let every strobe take effect, then read the whole table and drain."""
        await self.play([{}] * self.core.switch_latency)
        for index in range(self.entries):
            await self.driver.clock(self._samples[index], i_table_read=1, i_table_index=index)
        await self.play([{}] * (self.core.latency + self.core.read_latency))


async def _started(dut: Any) -> _Host:
    host = _Host(dut)
    await host.driver.reset()
    return host


@cocotb.test()
async def the_plans_table_serves_from_the_first_sample(dut: Any) -> None:
    host = await _started(dut)
    await host.settle()
    assert host.driver.switches == 0


@cocotb.test()
async def an_incomplete_or_overlong_load_changes_nothing(dut: Any) -> None:
    host = await _started(dut)
    await host.play([{"i_table_commit": 1}])
    await host.play(list(host.load(host.entries))[1:])
    # The last count would bring a counter that wraps back to exactly one table.
    for entries in (0, host.entries - 1, host.entries + 1, host.entries + (1 << len(host.core.i_table_index))):
        await host.play(host.load(entries))
    await host.play([*list(host.load(host.entries))[:-1], {"i_table_start": 1, "i_table_commit": 1}])
    await host.settle()
    assert host.driver.switches == 0


@cocotb.test()
async def tables_switch_between_two_samples(dut: Any) -> None:
    host = await _started(dut)
    for packed in (False, True, True, True, False):
        await host.play(host.load(host.entries, packed=packed))
    await host.play([{"i_table_commit": 1}] * 2)
    await host.play(host.load(host.entries - 1))
    await host.settle()
    assert host.driver.switches == 5


@cocotb.test()
async def a_reset_at_any_moment_restores_the_plans_table(dut: Any) -> None:
    host = await _started(dut)
    for wait in range(host.core.switch_latency + 2):
        await host.play([*host.load(host.entries, packed=True), *[{}] * wait])
        await host.driver.reset()
        await host.play([{"i_table_commit": 1}] + [{}] * (host.core.latency + host.core.switch_latency))
    strobes = list(host.load(host.entries))
    await host.play(strobes[:2])
    await host.driver.reset()
    await host.play(strobes[2:])
    await host.settle()
    assert host.driver.switches and (host.driver.table == table_entries(host.core.plan)).all()


@cocotb.test()
async def a_revert_at_any_moment_restores_the_plans_table_and_spares_an_open_load(dut: Any) -> None:
    host, revert = await _started(dut), {"i_table_revert": 1}
    for wait in range(3):
        await host.play([*host.load(host.entries, packed=True), *[{}] * wait, revert])
    *strobes, commit = host.load(host.entries)
    await host.play([*strobes, commit | revert])
    await host.settle()
    assert (host.driver.table == table_entries(host.core.plan)).all()
    await host.play([*strobes[:2], revert, *strobes[2:], revert, commit])
    await host.settle()
    assert host.driver.switches == 10
