"""What a calibrated core's table port and run port must show, clock by clock."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.arrays import Ints
from stochadc.model.errors import InputError
from stochadc.model.plan import AbsoluteTable, Plan
from stochadc.model.run_rules import RunStatus
from stochadc.model.self_calibration import Run, self_calibrate
from stochadc.model.table_port import TablePort, table_entries
from stochadc.sim.clocks import Inputs, Outputs
from stochadc.sim.coverage import Coverage

_TABLE_OUTPUTS = ("o_table_switched", "o_table_loaded", "o_table_valid", "o_table_entry")
_RUN_OUTPUTS = ("o_run_status", "o_bin_valid", "o_bin_count")
_NO_SAMPLE = -1


def with_entries(plan: Plan, entries: Ints) -> Plan:
    """The plan whose table is these words of the table port."""
    return replace(plan, output=AbsoluteTable(entries & plan.max_code, (entries >> plan.code_bits).astype(bool)))


def longest_wait(core: Core) -> int:
    """Clocks with no sample after which a run that has all its samples must have ended."""
    return core.integration_clocks + core.latency + core.switch_latency + max(0, core.listen_latency)


@dataclass
class _Started:
    heeds_from: int  # a place in the indices heard
    ramp: tuple[int, int]
    options: dict[str, Any]
    waited: int = 0  # clocks since the last sample
    aborted: int = 0  # clocks since the abort
    learned: bool = False


class TableModel:
    """The clock on which an on-chip run ends is taken from the core. Its verdict and its table are the model's."""

    def __init__(self, core: Core, coverage: Coverage) -> None:
        self._core, self._coverage, self._now = core, coverage, 0
        self._on_chip = core.plan.spec.backend.calibration == "on-chip"
        self._reset()

    def _reset(self) -> None:
        self._port, self._plan = TablePort(self._core.plan), self._core.plan
        self._entries, self._bins = self._port.entries, np.zeros_like(self._port.entries)
        self._run: _Started | None = None
        self._status = RunStatus.IDLE
        self._heard = [_NO_SAMPLE] * self._core.latency  # lane 0's index on each clock
        # What is due, by clock: a plan that takes over, the index of an entry to show, and a bin's count.
        self._switches: dict[int, Plan] = {}
        self._reads: dict[int, int] = {}
        self._counts: dict[int, int] = {}

    def follow(self, inputs: Inputs, outputs: Outputs | None) -> tuple[dict[str, Ints], list[tuple[int, Plan]]]:
        """The outputs that are due on these clocks, and the plans that their codes follow, each from some clock on."""
        core, plans, rows = self._core, [(0, self._plan)], []
        driven = {name: values.tolist() for name, values in inputs.ports.items() if values.any()}
        busy = self._run or self._switches or self._reads or self._counts or self._plan is not core.plan
        quiet = not (driven or busy or (self._status and inputs.reset.any()))
        if quiet and inputs.reset.any():
            self._reset()
        # While the ports rest, one clock is like another. Only the last matter, to a run that may start next.
        first = max(0, len(inputs) - core.latency) if quiet else 0
        shown = {name: outputs.ports[name][:, 0].tolist() for name in outputs.ports} if outputs and not quiet else {}
        if "i_run_start" in driven and "o_run_status" not in shown:
            raise InputError("the clock on which an on-chip run ends is the core's: record o_run_status to follow one")
        heard = np.full(len(inputs), _NO_SAMPLE)
        if self._on_chip:
            indices = golden.estimate(core.plan, np.ascontiguousarray(inputs.words[first:, 0])).index
            heard[first:] = np.where(inputs.valid[first:], indices, _NO_SAMPLE)
        for clock, index, reset in zip(
            range(first, len(inputs)), heard[first:].tolist(), inputs.reset[first:], strict=True
        ):
            if self._run:
                self._follow_run(self._run, shown["o_run_status"][clock], shown["o_table_switched"][clock] == 1)
            rows.append(self._outputs())
            if self._plan is not plans[-1][1]:
                plans.append((clock, self._plan))
            self._heard.append(index)
            if reset:
                self._reset()
            else:
                self._take({name: values[clock] for name, values in driven.items() if values[clock]})
            self._now += 1
        if not self._run:
            del self._heard[: -core.latency]
        columns = np.pad(rows, ((first, 0), (0, 0)), mode="edge").T[..., None]
        return dict(zip(_TABLE_OUTPUTS + _RUN_OUTPUTS * self._on_chip, columns, strict=False)), plans

    def _outputs(self) -> tuple[int, ...]:
        """In the order of `_TABLE_OUTPUTS` and `_RUN_OUTPUTS`. A read sees the table of the clock before."""
        index, entry, count = self._reads.pop(self._now, None), 0, self._counts.pop(self._now, None)
        if index is not None:
            entry = self._entries[index]
            self._coverage.mark("read_entries", 2 * index + (self._plan is not self._core.plan))
        if switched := self._switches.pop(self._now, None):
            self._plan, self._entries = switched, table_entries(switched)
        loaded = self._plan is not self._core.plan
        return bool(switched), loaded, index is not None, entry, self._status, count is not None, count or 0

    def _take(self, high: dict[str, int]) -> None:
        """One clock's inputs: those that are not zero."""
        core, last = self._core, len(self._entries) - 1
        if "i_table_read" in high:
            self._reads[self._now + core.read_latency] = min(high.get("i_table_index", 0), last)
        if "i_bin_read" in high:
            self._counts[self._now + core.bin_latency] = self._bins[min(high.get("i_bin_index", 0), last)]
        if run := self._run:
            run.aborted += bool(run.aborted or "i_run_abort" in high)
            run.waited = run.waited + 1 if self._heard[-1] == _NO_SAMPLE else 0
            return
        strobes = {name: f"i_table_{name}" in high for name in ("start", "commit", "revert")}
        if self._port.clock(entry=high.get("i_table_entry", 0) if "i_table_write" in high else None, **strobes):
            plan = with_entries(core.plan, self._port.entries) if self._port.loaded else core.plan
            self._switches[self._now + core.switch_latency] = plan
        if "i_run_start" in high and "i_run_abort" not in high:
            sign = 1 << len(core.i_ramp_low) - 1
            ramp = (high.get("i_ramp_low", 0) ^ sign) - sign, high.get("i_ramp_span", 0)
            options = {name: high.get(f"i_run_{name}", 0) for name in ("hits", "gather", "trust")}
            self._run = _Started(len(self._heard) - 1 + core.listen_latency, ramp, options)
            self._status, self._bins = RunStatus.RUNNING, 0 * self._bins
            self._port.cancel()

    def _follow_run(self, run: _Started, status: int, switched: bool) -> None:
        ended = status != RunStatus.RUNNING or run.waited == longest_wait(self._core)
        if run.aborted and not run.learned and (ended or run.aborted > self._core.latency + self._core.switch_latency):
            self._run, self._status = None, RunStatus.ABORTED
        elif ended or run.learned:
            model = self._modelled(run)
            if model.status != RunStatus.RUNNING:
                self._run, self._status, self._bins = None, model.status, model.bins
            if not run.learned:
                self._switch_to(model, run)
        elif switched and self._now not in self._switches:
            self._switch_to(self._modelled(run), run)

    def _switch_to(self, model: Run, run: _Started) -> None:
        if model.plan is not self._core.plan:
            self._switches[self._now], run.learned = model.plan, True
            self._coverage.mark("runs", int(run.ramp[1] != 0))

    def _modelled(self, run: _Started) -> Run:
        heard = np.array(self._heard[run.heeds_from :], np.int64)
        return self_calibrate(self._core.plan, heard[heard != _NO_SAMPLE], run.ramp, **run.options)
