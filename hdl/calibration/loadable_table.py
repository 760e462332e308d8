# amaranth: UnusedElaboratable=no
"""The output table of a calibrated core."""

from dataclasses import replace

import numpy as np
from amaranth import Cat, Const, Mux, Signal

from stochadc.hdl.logic.delay import flags
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.lookup import logic_lookup
from stochadc.hdl.logic.pipeline import Held, Pipeline, Stage
from stochadc.hdl.logic.ram import Ram
from stochadc.hdl.output_table import OutputTable
from stochadc.model.plan import AbsoluteTable, Plan
from stochadc.model.table_port import table_entries


def stored_entries(plan: Plan) -> int:
    """The words in one bank. The last entry never changes, so `2**k + 1` entries take `2**k`."""
    return min(plan.comparators + 1, 1 << (plan.comparators - 1).bit_length())


class LoadableTable(Stage):
    """One reader's way to the table: the plan's entries as constants, and a read port of the RAM that replaces them.

    `o_address` and `i_word` are that port. The other outputs are not registered, and follow `i_bank` and `i_loaded` by
    `update_latency` clocks.
    """

    i_index: Signal
    i_bank: Signal
    i_loaded: Signal
    i_word: Signal
    o_address: Signal
    o_code: Signal
    o_clipped: Signal

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        pipeline, entries, width = Pipeline(fabric), table_entries(plan), plan.code_bits + 1
        m, i_index, i_word = pipeline.m, Signal(plan.comparators.bit_length()), Signal(width)
        index, (i_bank, i_loaded) = pipeline.hold("index", i_index), flags("i_bank", "i_loaded")
        address_bits, stored = (plan.comparators - 1).bit_length(), slice(stored_entries(plan))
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
        address = Cat(i_bank, pipeline.fetch(index)[:address_bits])
        loaded = pipeline.hold("loaded", i_loaded)
        from_ram = Held("from_ram", pipeline.cycle + Ram.latency, [i_word])

        # Two select bits and two data bits make the last choice a single LUT.
        pipeline.cycle = ready - 1
        bottom, top = pipeline.fetch(ends)
        source = pipeline.hold("source", Cat(bottom | top, top | pipeline.fetch(loaded) & ~bottom))
        pipeline.cycle = ready
        fixed, second = pipeline.fetch(source)
        end = Mux(second, Const(int(entries[-1]), width), Const(int(entries[0]), width))
        entry = pipeline.wire("entry", Mux(fixed, end, Mux(second, pipeline.fetch(from_ram), pipeline.fetch(built_in))))
        inputs = {"i_index": i_index, "i_bank": i_bank, "i_loaded": i_loaded, "i_word": i_word}
        super().__init__(pipeline, inputs, {"o_address": address, "o_code": entry[:-1], "o_clipped": entry[-1]})
