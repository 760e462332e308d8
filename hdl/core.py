# amaranth: UnusedElaboratable=no
"""The whole backend."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.model.compiler import PlanLike, compile_plan

from .calibration import calibration_of
from .calibration.mask import LoadableMask
from .calibration.ports import CalibrationPorts
from .calibration.tables import LoadableTables
from .lane import Lane
from .logic.ports import forward
from .output_table import OutputTable


class Core(CalibrationPorts, wiring.Component):
    """Turns comparator bits into codes: `lanes` samples every clock, `latency` clocks later, never stalling.

    With several lanes the data ports are concatenated, earliest sample lowest. Reset clears only the valid chain and
    the outputs, and the outputs are zero whenever `o_valid` is low. A calibrated core adds `CalibrationPorts`.
    """

    i_valid: Signal
    i_bits: Signal
    o_valid: Signal
    o_code: Signal
    o_clipped: Signal

    def __init__(self, source: PlanLike) -> None:
        self.plan = plan = compile_plan(source)
        self.lanes = [Lane(plan) for _ in range(plan.lanes)]
        index_latency = self.lanes[0].latency
        self.calibration = calibration_of(plan, index_latency=index_latency)
        self._tables: list[OutputTable] = []
        if isinstance(self.calibration, LoadableTables):
            self.latency = index_latency + self.calibration.latency + 1
        else:
            self._tables = [lane.output_table() for lane in self.lanes]
            self.latency = index_latency + self._tables[0].latency + 1
        members = {
            "i_valid": In(1),
            "i_bits": In(plan.lanes * plan.comparators),
            "o_valid": Out(1),
            "o_code": Out(plan.lanes * plan.code_bits),
            "o_clipped": Out(plan.lanes),
        }
        if self.calibration:
            members |= self.calibration.ports
            self.__dict__.update(self.calibration.latencies)
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m, calibration = Module(), self.calibration
        for number, lane in enumerate(self.lanes):
            m.submodules[f"lane{number}"] = lane
            m.d.comb += lane.i_bits.eq(self.i_bits.word_select(number, self.plan.comparators))
            if isinstance(calibration, LoadableMask):
                m.d.comb += lane.i_mask.eq(calibration.o_mask)
        if calibration:
            m.submodules.calibration = calibration
            forward(m, self, calibration, calibration.ports)
        in_flight = Signal(self.latency - 1)
        valid = Cat(self.i_valid, in_flight)
        code, clipped = self._look_up(m, valid[self.lanes[0].latency])
        m.d.sync += [
            in_flight.eq(valid),
            self.o_valid.eq(valid[-1]),
            # Blanking keeps unknown bits in the unreset datapath from ever reaching the outputs.
            self.o_code.eq(code & valid[-1].as_signed()),
            self.o_clipped.eq(clipped & valid[-1].as_signed()),
        ]
        return m

    def _look_up(self, m: Module, index_valid: Value) -> tuple[Value, Value]:
        """The codes and clipped flags of the lanes' indices."""
        if isinstance(calibration := self.calibration, LoadableTables):
            m.d.comb += calibration.i_valid.eq(index_valid)
            m.d.comb += [calibration.i_index[number].eq(lane.o_index) for number, lane in enumerate(self.lanes)]
            return calibration.o_code, calibration.o_clipped
        for number, (lane, table) in enumerate(zip(self.lanes, self._tables, strict=True)):
            m.submodules[f"table{number}"] = table
            m.d.comb += [table.i_index.eq(lane.o_index), table.i_first.eq(lane.o_first)]
        return Cat(table.o_code for table in self._tables), Cat(table.o_clipped for table in self._tables)
