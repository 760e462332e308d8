# amaranth: UnusedElaboratable=no
"""The output table of a calibrated core."""

from dataclasses import replace

import numpy as np
from amaranth import Cat, Const, Mux, Signal

from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.lookup import logic_lookup
from stochadc.hdl.logic.pipeline import Held, Pipeline, Stage
from stochadc.hdl.logic.ram import Ram
from stochadc.hdl.output_table import OutputTable
from stochadc.model.plan import AbsoluteTable, Plan
from stochadc.model.table_port import table_entries

from .table_loader import update_layout


class LoadableTable(Stage):
    """One reader's copy of the table: the plan's entries as constants, and two banks of RAM that replace them.

    The first and last entries never change, which keeps `2**k + 1` entries in `2**k` words. The outputs are not
    registered, and follow `i_update` by `update_latency` clocks.
    """

    i_index: Signal
    i_update: Signal
    o_code: Signal
    o_clipped: Signal

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        pipeline, update = Pipeline(fabric), Signal(update_layout(plan))
        m, i_index, entries = pipeline.m, Signal.like(update.index, name="i_index"), table_entries(plan)
        index, width = pipeline.hold("index", i_index), len(update.entry)
        address_bits = (plan.comparators - 1).bit_length()
        stored = slice(1 << address_bits)
        shortened = replace(
            plan, output=AbsoluteTable(plan.absolute_table.table[stored], plan.absolute_table.clips[stored])
        )

        indices = np.arange(1 << len(i_index))
        ends = logic_lookup(pipeline, "ends", index, np.column_stack([indices == 0, indices >= plan.comparators]))
        pipeline.close_cycle()
        ends_ready = pipeline.cycle
        # The index has far to go, so it gets a register of its own first.
        pipeline.cycle = 1
        m.submodules.built_in = constants = OutputTable(fabric, shortened, index_bits=address_bits)
        m.d.comb += constants.i_index.eq(pipeline.fetch(index))
        built_in = Held("built_in", pipeline.cycle + constants.latency, [Cat(constants.o_code, constants.o_clipped)])
        # Block RAMs lie all over a chip, so their words get one clock just for travelling.
        self.update_latency = Ram.latency + 1
        pipeline.wait_until(
            max(built_in.cycle + fabric.in_ram(len(entries[stored])), ends_ready, self.update_latency) + 1
        )
        ready = pipeline.cycle

        pipeline.cycle = ready - self.update_latency
        m.submodules.ram = ram = Ram(depth=2 * len(entries[stored]), width=width)
        m.d.comb += [
            ram.i_write.eq(update.write),
            ram.i_write_address.eq(Cat(update.spare, update.index[:address_bits])),
            ram.i_write_data.eq(update.entry),
            ram.i_read_address.eq(Cat(update.bank, pipeline.fetch(index)[:address_bits])),
        ]
        loaded = pipeline.hold("loaded", update.loaded)
        from_ram = Held("from_ram", pipeline.cycle + Ram.latency, [ram.o_read_data])

        # Two select bits and two data bits make the last choice a single LUT.
        pipeline.cycle = ready - 1
        bottom, top = pipeline.fetch(ends)
        source = pipeline.hold("source", Cat(bottom | top, top | pipeline.fetch(loaded) & ~bottom))
        pipeline.cycle = ready
        fixed, second = pipeline.fetch(source)
        end = Mux(second, Const(int(entries[-1]), width), Const(int(entries[0]), width))
        entry = pipeline.wire("entry", Mux(fixed, end, Mux(second, pipeline.fetch(from_ram), pipeline.fetch(built_in))))
        inputs = {"i_index": i_index, "i_update": update.as_value()}
        super().__init__(pipeline, inputs, {"o_code": entry[:-1], "o_clipped": entry[-1]})
