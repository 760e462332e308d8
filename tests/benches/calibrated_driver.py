"""Driving a calibrated core from cocotb, while every output is compared with the models on every clock."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.arrays import Ints
from stochadc.model.run_rules import RunStatus
from stochadc.model.self_calibration import Run, self_calibrate
from stochadc.model.table_port import TablePort, table_entries
from stochadc.model.words import Words, join_lanes, to_integers
from stochadc.sim.driver import Driver

_PERIOD_NS = 10


@dataclass(frozen=True)
class Sample:
    """One clock's `i_bits`, and the table index of each lane."""

    bits: int
    indices: list[int]


def samples_of(core: Core, words: Words) -> list[Sample]:
    plan = core.plan
    indices = golden.trace(plan, words).index.reshape(-1, plan.lanes).tolist()
    return list(map(Sample, to_integers(join_lanes(words, plan.comparators, plan.lanes)), indices))


@dataclass
class _Started:
    clock: int
    ramp: tuple[int, int]
    options: dict[str, Any]
    aborted: bool = False
    learned: bool = False


@dataclass
class _Expected:
    """What is due on the outputs, by clock."""

    samples: dict[int, Sample] = field(default_factory=dict)
    reads: dict[int, int] = field(default_factory=dict)
    bins: dict[int, int] = field(default_factory=dict)
    tables: dict[int, tuple[Ints, bool]] = field(default_factory=dict)  # with whether it is a loaded one


class CalibratedDriver:
    """The clock on which an on-chip run ends is taken from the core. Its verdict and its table are the model's."""

    def __init__(self, dut: Any, core: Core) -> None:
        self._dut, self._core, self._on_chip = dut, core, core.plan.spec.backend.calibration == "on-chip"
        Driver(dut, core, period_ns=None)
        Clock(dut.clk, _PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        self.now, self.switches = 0, 0
        self._driven: dict[str, int] = {}
        self._heard: list[int] = []  # lane 0's index on each clock, or -1
        self._forget()

    def _forget(self) -> None:
        self._port, self._due = TablePort(self._core.plan), _Expected()
        self._tables = deque([self._port.entries] * 2, 2)  # in force on the clock before, and on this one
        self._run: _Started | None = None
        self._loaded, self.bins = False, np.zeros(len(self._port.entries), int)
        self.status = RunStatus.IDLE

    @property
    def table(self) -> Ints:
        return self._tables[-1]

    async def reset(self, sample: Sample | None = None) -> None:
        """A single clock of reset."""
        await self._drive(sample, {"rst": 1})
        self._heard[-self._core.latency :] = [-1] * min(self._core.latency, self.now)
        self._forget()

    async def clock(self, sample: Sample | None = None, /, **inputs: int) -> None:
        """One clock. `inputs` are the ports that are not zero."""
        now, core = self.now, self._core
        await self._drive(sample, {"rst": 0, **inputs})
        if self._on_chip:
            self._follow_run(now)
        self._compare(now)
        if sample:
            self._due.samples[now + core.latency] = sample
        if inputs.get("i_table_read"):
            self._due.reads[now + core.read_latency] = inputs.get("i_table_index", 0)
        if inputs.get("i_bin_read"):
            self._due.bins[now + core.bin_latency] = self.bins[min(inputs.get("i_bin_index", 0), len(self.bins) - 1)]
        if self._run:
            self._run.aborted |= bool(inputs.get("i_run_abort"))
            return
        entry = inputs.get("i_table_entry", 0) if inputs.get("i_table_write") else None
        strobes = {name: bool(inputs.get(f"i_table_{name}")) for name in ("start", "commit", "revert")}
        if self._port.clock(entry=entry, **strobes):
            self._due.tables[now + core.switch_latency] = self._port.entries, self._port.loaded
        if inputs.get("i_run_start") and not inputs.get("i_run_abort"):
            options = {name: inputs.get(f"i_run_{name}", 0) for name in ("hits", "gather", "trust")}
            self._run = _Started(now, (inputs.get("i_ramp_low", 0), inputs.get("i_ramp_span", 0)), options)
            self.bins = 0 * self.bins
            self._port.cancel()
            self.status = RunStatus.RUNNING

    async def dwell(self, sample: Sample, clocks: int) -> None:
        """Hold one sample, skipping Python and the comparison once the outputs have stopped changing."""
        watched = min(clocks, self._core.latency + 1)
        for _ in range(watched):
            await self.clock(sample)
        if skipped := clocks - watched:
            await Timer(skipped * _PERIOD_NS - 1, "ns")
            await RisingEdge(self._dut.clk)
            self.now += skipped
            self._heard += [sample.indices[0]] * skipped
            self._due.samples = {clock + skipped: due for clock, due in self._due.samples.items()}

    async def _drive(self, sample: Sample | None, inputs: dict[str, int]) -> None:
        inputs |= {"i_valid": 1, "i_bits": sample.bits} if sample else {}
        for name, value in (dict.fromkeys(self._driven, 0) | inputs).items():
            if self._driven.get(name) != value:
                getattr(self._dut, name).value = self._driven[name] = int(value)
        await RisingEdge(self._dut.clk)
        self._heard.append(sample.indices[0] if sample else -1)
        self.now += 1

    def _model(self, run: _Started) -> Run:
        heard = np.array(self._heard[max(0, run.clock + self._core.listen_latency) :])
        return self_calibrate(self._core.plan, heard[heard >= 0], run.ramp, **run.options)

    def _follow_run(self, now: int) -> None:
        status, run = RunStatus(int(self._dut.o_run_status.value)), self._run
        if run and run.aborted and not run.learned and status != RunStatus.RUNNING:
            self._run, self.status = None, RunStatus.ABORTED
        elif run and (run.learned or status != RunStatus.RUNNING):
            model = self._model(run)
            self._run, self.status, self.bins = None, model.status, model.bins
            assert run.learned == (model.plan is not self._core.plan), f"clock {now}: the run left the old table"
        elif run and now not in self._due.tables and self._dut.o_table_switched.value == 1:
            model = self._model(run)
            assert model.plan is not self._core.plan, f"clock {now}: a table from a run that is {model.status.name}"
            self._due.tables[now], run.learned = (table_entries(model.plan), True), True
        assert status == self.status, f"clock {now}: o_run_status is {status.name}, expected {self.status.name}"

    def _compare(self, now: int) -> None:
        code_bits, switched = self._core.plan.code_bits, now in self._due.tables
        table, self._loaded = self._due.tables.pop(now, (self.table, self._loaded))
        self._tables.append(table)
        self.switches += switched
        sample, read = self._due.samples.pop(now, None), self._due.reads.pop(now, None)
        entries = [divmod(int(self.table[index]), 1 << code_bits) for index in sample.indices] if sample else []
        expected = {
            "o_valid": sample is not None,
            "o_code": sum(code << lane * code_bits for lane, (_, code) in enumerate(entries)),
            "o_clipped": sum(clipped << lane for lane, (clipped, _) in enumerate(entries)),
            "o_table_switched": switched,
            "o_table_loaded": self._loaded,
            "o_table_valid": read is not None,
            "o_table_entry": 0 if read is None else self._tables[0][min(read, len(self.table) - 1)],
        }
        if self._on_chip:
            expected |= {"o_bin_valid": now in self._due.bins, "o_bin_count": self._due.bins.pop(now, 0)}
        for name, value in expected.items():
            actual = str(getattr(self._dut, name).value)
            assert actual == f"{value:0{len(actual)}b}", f"clock {now}: {name} is {actual}, expected {value:b}"
