# amaranth: UnusedElaboratable=no
"""The output tables of a calibrated core, with the ports that load them."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.families import fabric_of
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunRules

from .calibrator import Calibrator
from .loadable_table import LoadableTable
from .ports import CalibrationPorts
from .table_loader import load_layout
from .table_port import TablePort


class LoadableTables(CalibrationPorts, wiring.Component):
    """Takes the place of the lanes' output tables.

    `i_valid` comes with `i_index`. `o_code` and `o_clipped` follow them by `latency` clocks, and are not registered.
    """

    i_valid: Signal
    i_index: data.View
    o_code: Signal
    o_clipped: Signal

    def __init__(self, plan: Plan, *, index_latency: int) -> None:
        self._plan, fabric = plan, fabric_of(plan.spec.backend)
        self._port = port = TablePort(fabric, plan)
        self._calibrator = Calibrator(fabric, plan) if plan.spec.backend.calibration == "on-chip" else None
        self._tables = [LoadableTable(fabric, plan) for _ in range(plan.lanes)]
        self.latency = self._tables[0].latency
        self.latencies = {"switch_latency": port.switch_latency, "read_latency": port.read_latency}
        self.ports = {
            "i_table_start": In(1),
            "i_table_write": In(1),
            "i_table_entry": In(len(port.o_entry)),
            "i_table_commit": In(1),
            "o_table_switched": Out(1),
            "o_table_loaded": Out(1),
            "i_table_read": In(1),
            "i_table_index": In(len(port.i_index)),
            "o_table_valid": Out(1),
            "o_table_entry": Out(len(port.o_entry)),
        }
        if self._calibrator:
            self.latencies["switch_latency"] += 1
            self.latencies["listen_latency"] = self._calibrator.listen_latency - index_latency
            self.latencies["entry_clocks"] = self._calibrator.entry_clocks
            self.ports |= {
                "i_run_start": In(1),
                "i_run_abort": In(1),
                "i_ramp_low": In(self._calibrator.i_ramp_low.shape()),
                "i_ramp_span": In(len(self._calibrator.i_ramp_span)),
                "o_run_status": Out(len(self._calibrator.o_status)),
            }
        self.__dict__.update(self.latencies)
        samples = {
            "i_valid": In(1),
            "i_index": In(data.ArrayLayout(len(port.i_index), plan.lanes)),
            "o_code": Out(plan.lanes * plan.code_bits),
            "o_clipped": Out(plan.lanes),
        }
        super().__init__(samples | self.ports)

    def facts(self) -> dict[str, Any]:
        """The manifest's sections on calibration."""
        entries = self._plan.comparators + 1
        port = {"entries": entries, "switch_latency": self.switch_latency, "read_latency": self.read_latency}
        if not self._calibrator:
            return {"table_port": port}
        rules = RunRules.of(self._plan)
        run = {
            "periods": PERIODS,
            "fewest_samples_a_period": 1 << rules.period_bits,
            "most_samples_a_run": (1 << rules.count_bits) - 1,
            "listen_latency": self.listen_latency,
            "integration_clocks": entries * self.entry_clocks,
        }
        return {"table_port": port, "run": run}

    def elaborate(self, platform: object) -> Module:
        m, port = Module(), self._port
        indices = [self.i_index[lane] for lane in range(self._plan.lanes)]
        for number, (table, index) in enumerate(zip(self._tables, indices, strict=True)):
            m.submodules[f"table{number}"] = table
            m.d.comb += [table.i_index.eq(index), table.i_update.eq(port.o_update)]
        m.submodules.table_port = port
        load = Signal(load_layout(self._plan))
        m.d.comb += [
            self.o_code.eq(Cat(table.o_code for table in self._tables)),
            self.o_clipped.eq(Cat(table.o_clipped for table in self._tables)),
            load.start.eq(self.i_table_start),
            load.write.eq(self.i_table_write),
            load.entry.eq(self.i_table_entry),
            load.commit.eq(self.i_table_commit),
            port.i_load.eq(self._calibrator.o_load if self._calibrator else load),
            port.i_read.eq(self.i_table_read),
            port.i_index.eq(self.i_table_index),
            self.o_table_switched.eq(port.o_switched),
            self.o_table_loaded.eq(port.o_loaded),
            self.o_table_valid.eq(port.o_valid),
            self.o_table_entry.eq(port.o_entry),
        ]
        if calibrator := self._calibrator:
            m.submodules.calibrator = calibrator
            m.d.comb += [
                calibrator.i_valid.eq(self.i_valid),
                calibrator.i_index.eq(indices[0]),
                calibrator.i_start.eq(self.i_run_start),
                calibrator.i_abort.eq(self.i_run_abort),
                calibrator.i_ramp_low.eq(self.i_ramp_low),
                calibrator.i_ramp_span.eq(self.i_ramp_span),
                calibrator.i_load.eq(load),
                calibrator.i_switched.eq(self.o_table_switched),
                self.o_run_status.eq(calibrator.o_status),
            ]
        return m
