"""The whole backend."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.model.compiler import PlanLike, compile_plan

from .fabric import fabric_of
from .lane import Lane
from .output_table import OutputTable


class Core(wiring.Component):
    """Turns comparator bits into codes: `lanes` samples every clock, `latency` clocks later, never stalling.

    With several lanes the data ports are concatenated, earliest sample lowest. Reset clears only the valid chain and
    the outputs, and the outputs are zero whenever `o_valid` is low.
    """

    i_valid: Signal
    i_bits: Signal
    o_valid: Signal
    o_code: Signal
    o_clipped: Signal

    def __init__(self, source: PlanLike) -> None:
        self.plan = plan = compile_plan(source)
        self.lanes = [Lane(plan) for _ in range(plan.lanes)]
        fabric = fabric_of(plan.spec.backend)
        self._tables = [OutputTable(fabric, plan, index_bits=len(lane.o_index)) for lane in self.lanes]
        self.latency = self.lanes[0].latency + self._tables[0].latency + 1
        super().__init__(
            {
                "i_valid": In(1),
                "i_bits": In(plan.lanes * plan.comparators),
                "o_valid": Out(1),
                "o_code": Out(plan.lanes * plan.code_bits),
                "o_clipped": Out(plan.lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for number, (lane, table) in enumerate(zip(self.lanes, self._tables, strict=True)):
            m.submodules[f"lane{number}"], m.submodules[f"table{number}"] = lane, table
            m.d.comb += [
                lane.i_bits.eq(self.i_bits.word_select(number, self.plan.comparators)),
                table.i_index.eq(lane.o_index),
                table.i_first.eq(lane.o_first),
            ]
        in_flight = Signal(self.latency - 1)
        valid = Cat(self.i_valid, in_flight)
        m.d.sync += [
            in_flight.eq(valid),
            self.o_valid.eq(valid[-1]),
            # Blanking keeps unknown bits in the unreset datapath from ever reaching the outputs.
            self.o_code.eq(Cat(table.o_code for table in self._tables) & valid[-1].as_signed()),
            self.o_clipped.eq(Cat(table.o_clipped for table in self._tables) & valid[-1].as_signed()),
        ]
        return m
