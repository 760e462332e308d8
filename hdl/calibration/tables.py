# amaranth: UnusedElaboratable=no
"""The output tables of a calibrated core, with the ports that load them."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.families import fabric_of
from stochadc.hdl.logic.delay import delayed
from stochadc.hdl.logic.ports import forward
from stochadc.hdl.logic.ram import Ram
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunRules

from .calibrator import Calibrator
from .loadable_table import LoadableTable, stored_entries
from .ports import CalibrationPorts
from .table_loader import TableLoader, load_layout, update_layout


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
        self._loader = TableLoader(fabric, plan)
        self._calibrator = Calibrator(fabric, plan) if plan.spec.backend.calibration == "on-chip" else None
        self._tables = [LoadableTable(fabric, plan) for _ in range(plan.lanes)]
        self._reader = reader = LoadableTable(fabric, plan)
        # Flip-flops can be read from many places at once. A RAM block cannot, so each reader then has a copy.
        self._one_store = plan.spec.backend.family == "generic" and plan.spec.backend.tables != "ram"
        self.latency, index_bits = reader.latency, len(reader.i_index)
        self.latencies = {
            "switch_latency": self._loader.latency + reader.update_latency + 1,
            "read_latency": reader.latency + 2,
        }
        self.ports = {
            "i_table_start": In(1),
            "i_table_write": In(1),
            "i_table_entry": In(plan.code_bits + 1),
            "i_table_commit": In(1),
            "i_table_revert": In(1),
            "o_table_switched": Out(1),
            "o_table_loaded": Out(1),
            "i_table_read": In(1),
            "i_table_index": In(index_bits),
            "o_table_valid": Out(1),
            "o_table_entry": Out(plan.code_bits + 1),
        }
        if calibrator := self._calibrator:
            self.ports |= calibrator.ports
            self.latencies["switch_latency"] += 1
            self.latencies |= {
                "listen_latency": calibrator.listen_latency - index_latency,
                "entry_clocks": calibrator.entry_clocks,
                "integration_clocks": calibrator.integration_clocks,
                "bin_latency": calibrator.bin_latency,
            }
        self.__dict__.update(self.latencies)
        samples = {
            "i_valid": In(1),
            "i_index": In(data.ArrayLayout(index_bits, plan.lanes)),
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
            "integration_clocks": self.integration_clocks,
            "fewest_hits": rules.fewest_hits,
            "bin_latency": self.bin_latency,
        }
        return {"table_port": port, "run": run}

    def elaborate(self, platform: object) -> Module:
        m, reader = Module(), self._reader
        m.submodules.loader, m.submodules.reader = self._loader, reader
        switching = delayed(m, "switching", self._loader.o_switched, reader.update_latency)
        m.d.comb += self._loader.i_load.eq(self._load(m, switching))
        layout = update_layout(self._plan)
        # One more register spares the lanes' write bus the way to the reader.
        update, late_update = layout(self._loader.o_update), layout(delayed(m, "update", self._loader.o_update))
        for number, table in enumerate(self._tables):
            m.submodules[f"table{number}"] = table
            m.d.comb += [table.i_index.eq(self.i_index[number]), *_follow(table, update)]
        m.d.comb += [
            self.o_code.eq(Cat(table.o_code for table in self._tables)),
            self.o_clipped.eq(Cat(table.o_clipped for table in self._tables)),
            reader.i_index.eq(delayed(m, "index", self.i_table_index, reset_less=True)),
            *_follow(reader, late_update),
        ]
        if self._one_store:
            self._store(m, "ram", update, [*self._tables, reader])
        else:
            for number, table in enumerate(self._tables):
                self._store(m, f"ram{number}", update, [table])
            self._store(m, "reader_ram", late_update, [reader])

        answering = delayed(m, "reading", self.i_table_read, self.read_latency - 1)
        m.d.sync += [
            self.o_table_switched.eq(switching),
            self.o_table_loaded.eq(delayed(m, "loaded", update.loaded, reader.update_latency)),
            self.o_table_valid.eq(answering),
            self.o_table_entry.eq(Cat(reader.o_code, reader.o_clipped) & answering.as_signed()),
        ]
        return m

    def _load(self, m: Module, switching: Value) -> Value:
        """What the loader is given: the table port, by way of the calibrator if there is one."""
        load = Signal(load_layout(self._plan))
        m.d.comb += [
            load.start.eq(self.i_table_start),
            load.write.eq(self.i_table_write),
            load.entry.eq(self.i_table_entry),
            load.commit.eq(self.i_table_commit),
            load.revert.eq(self.i_table_revert),
        ]
        if not (calibrator := self._calibrator):
            return load.as_value()
        m.submodules.calibrator = calibrator
        forward(m, self, calibrator, calibrator.ports)
        m.d.comb += [
            calibrator.i_valid.eq(self.i_valid),
            calibrator.i_index.eq(self.i_index[0]),
            calibrator.i_load.eq(load),
            calibrator.i_switching.eq(switching),
        ]
        return calibrator.o_load

    def _store(self, m: Module, name: str, update: data.View, tables: list[LoadableTable]) -> None:
        """Two banks of entries, side by side in one RAM."""
        depth, width = 2 * stored_entries(self._plan), len(update.entry)
        m.submodules[name] = ram = Ram(depth=depth, width=width, readers=len(tables))
        m.d.comb += [
            ram.i_write.eq(update.write),
            ram.i_write_address.eq(Cat(update.spare, update.index)),
            ram.i_write_data.eq(update.entry),
            ram.i_read_address.eq(Cat(table.o_address for table in tables)),
            Cat(table.i_word for table in tables).eq(ram.o_read_data),
        ]


def _follow(table: LoadableTable, update: data.View) -> list[Any]:
    return [table.i_bank.eq(update.bank), table.i_loaded.eq(update.loaded)]
