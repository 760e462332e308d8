# amaranth: UnusedElaboratable=no
"""The whole backend."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.model.compiler import PlanLike, compile_plan

from .calibration.calibrator import Calibrator
from .calibration.loadable_table import LoadableTable
from .calibration.table_loader import load_layout
from .calibration.table_port import TablePort
from .families import fabric_of
from .lane import Lane
from .output_table import OutputTable


class Core(wiring.Component):
    """Turns comparator bits into codes: `lanes` samples every clock, `latency` clocks later, never stalling.

    With several lanes the data ports are concatenated, earliest sample lowest. Reset clears only the valid chain and
    the outputs, and the outputs are zero whenever `o_valid` is low.

    A calibrated core adds the table port, whose inputs are all idle at zero. Reset puts the plan's own table in
    force. A table is the `n r + 1` words of `model.table_port.table_entries`; its first and last never change.

    - To load, pulse `i_table_start`, give every entry in order on `i_table_entry` with `i_table_write` high, at any
      pace, then pulse `i_table_commit`. Strobes in one clock act in that order. Samples keep flowing meanwhile.
    - `switch_latency` clocks after the commit `o_table_switched` pulses, in the first clock whose codes come from the
      new table, and `o_table_loaded` stays high from then on. A commit after too few or too many entries does nothing.
    - To read the table in force, pulse `i_table_read` with `i_table_index`, as often as every clock. `read_latency`
      clocks later `o_table_valid` pulses with `o_table_entry`.

    With `calibration = "on-chip"`, a pulse on `i_run_start` learns a table from lane 0 while the input is a repeating
    ramp or triangle, and `i_run_abort` gives up. `i_ramp_low` and `i_ramp_span` give the ramp's ends in codes, or are
    zero if those are unknown. `o_run_status` is a `RunStatus`; while it is `RUNNING`, loads are ignored. The run heeds
    the samples that come `listen_latency` clocks after the pulse, and later.
    """

    i_valid: Signal
    i_bits: Signal
    o_valid: Signal
    o_code: Signal
    o_clipped: Signal
    i_table_start: Signal
    i_table_write: Signal
    i_table_entry: Signal
    i_table_commit: Signal
    o_table_switched: Signal
    o_table_loaded: Signal
    i_table_read: Signal
    i_table_index: Signal
    o_table_valid: Signal
    o_table_entry: Signal
    i_run_start: Signal
    i_run_abort: Signal
    i_ramp_low: Signal
    i_ramp_span: Signal
    o_run_status: Signal

    def __init__(self, source: PlanLike) -> None:
        self.plan = plan = compile_plan(source)
        self.lanes = [Lane(plan) for _ in range(plan.lanes)]
        fabric, calibration = fabric_of(plan.spec.backend), plan.spec.backend.calibration
        members = {
            "i_valid": In(1),
            "i_bits": In(plan.lanes * plan.comparators),
            "o_valid": Out(1),
            "o_code": Out(plan.lanes * plan.code_bits),
            "o_clipped": Out(plan.lanes),
        }
        self._port = None if calibration == "none" else TablePort(fabric, plan)
        self._calibrator = Calibrator(fabric, plan) if calibration == "on-chip" else None
        self._tables = [
            LoadableTable(fabric, plan) if self._port else OutputTable(fabric, plan, index_bits=len(lane.o_index))
            for lane in self.lanes
        ]
        self.latency = self.lanes[0].latency + self._tables[0].latency + 1
        if self._port:
            self.switch_latency, self.read_latency = self._port.switch_latency, self._port.read_latency
            members |= {
                "i_table_start": In(1),
                "i_table_write": In(1),
                "i_table_entry": In(len(self._port.o_entry)),
                "i_table_commit": In(1),
                "o_table_switched": Out(1),
                "o_table_loaded": Out(1),
                "i_table_read": In(1),
                "i_table_index": In(len(self._port.i_index)),
                "o_table_valid": Out(1),
                "o_table_entry": Out(len(self._port.o_entry)),
            }
        if self._calibrator:
            self.switch_latency += 1
            self.listen_latency = self._calibrator.listen_latency - self.lanes[0].latency
            self.entry_clocks = self._calibrator.entry_clocks
            members |= {
                "i_run_start": In(1),
                "i_run_abort": In(1),
                "i_ramp_low": In(self._calibrator.i_ramp_low.shape()),
                "i_ramp_span": In(len(self._calibrator.i_ramp_span)),
                "o_run_status": Out(len(self._calibrator.o_status)),
            }
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for number, (lane, table) in enumerate(zip(self.lanes, self._tables, strict=True)):
            m.submodules[f"lane{number}"], m.submodules[f"table{number}"] = lane, table
            m.d.comb += [
                lane.i_bits.eq(self.i_bits.word_select(number, self.plan.comparators)),
                table.i_index.eq(lane.o_index),
            ]
            if isinstance(table, OutputTable):
                m.d.comb += table.i_first.eq(lane.o_first)
            elif self._port:
                m.d.comb += table.i_update.eq(self._port.o_update)
        in_flight = Signal(self.latency - 1)
        valid = Cat(self.i_valid, in_flight)
        m.d.sync += [
            in_flight.eq(valid),
            self.o_valid.eq(valid[-1]),
            # Blanking keeps unknown bits in the unreset datapath from ever reaching the outputs.
            self.o_code.eq(Cat(table.o_code for table in self._tables) & valid[-1].as_signed()),
            self.o_clipped.eq(Cat(table.o_clipped for table in self._tables) & valid[-1].as_signed()),
        ]
        if self._port:
            load = self._load(m)
            if self._calibrator:
                load = self._connect_calibrator(m, self._calibrator, load, valid[self.lanes[0].latency])
            self._connect_port(m, self._port, load)
        return m

    def _load(self, m: Module) -> Value:
        load = Signal(load_layout(self.plan))
        m.d.comb += [
            load.start.eq(self.i_table_start),
            load.write.eq(self.i_table_write),
            load.entry.eq(self.i_table_entry),
            load.commit.eq(self.i_table_commit),
        ]
        return load.as_value()

    def _connect_calibrator(self, m: Module, calibrator: Calibrator, load: Value, index_valid: Value) -> Value:
        m.submodules.calibrator = calibrator
        m.d.comb += [
            calibrator.i_valid.eq(index_valid),
            calibrator.i_index.eq(self.lanes[0].o_index),
            calibrator.i_start.eq(self.i_run_start),
            calibrator.i_abort.eq(self.i_run_abort),
            calibrator.i_ramp_low.eq(self.i_ramp_low),
            calibrator.i_ramp_span.eq(self.i_ramp_span),
            calibrator.i_load.eq(load),
            calibrator.i_switched.eq(self.o_table_switched),
            self.o_run_status.eq(calibrator.o_status),
        ]
        return calibrator.o_load

    def _connect_port(self, m: Module, port: TablePort, load: Value) -> None:
        m.submodules.table_port = port
        m.d.comb += [
            port.i_load.eq(load),
            port.i_read.eq(self.i_table_read),
            port.i_index.eq(self.i_table_index),
            self.o_table_switched.eq(port.o_switched),
            self.o_table_loaded.eq(port.o_loaded),
            self.o_table_valid.eq(port.o_valid),
            self.o_table_entry.eq(port.o_entry),
        ]
