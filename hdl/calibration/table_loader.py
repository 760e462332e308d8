# amaranth: UnusedElaboratable=no
"""Filling the spare half of the table RAM, and deciding when the halves change places."""

import numpy as np
from amaranth import Cat, Mux, Signal
from amaranth.lib import data

from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import delayed, flags
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.lookup import logic_lookup
from stochadc.hdl.logic.pipeline import Pipeline, Stage
from stochadc.model.plan import Plan


def load_layout(plan: Plan) -> data.StructLayout:
    """One clock of a load. `cancel` closes a load that is open, so that it can no longer be committed."""
    strobes = dict.fromkeys(("start", "write", "commit", "revert", "cancel"), 1)
    return data.StructLayout({**strobes, "entry": plan.code_bits + 1})


def update_layout(plan: Plan) -> data.StructLayout:
    """What every copy of the table is told. Reads go to `bank`, and writes to the `spare` one."""
    index_bits = plan.comparators.bit_length()
    return data.StructLayout(
        {"write": 1, "index": index_bits, "entry": plan.code_bits + 1, "bank": 1, "spare": 1, "loaded": 1}
    )


class TableLoader(Stage):
    """Numbers the entries of a load, and accepts a commit only after exactly one whole table."""

    i_load: Signal
    o_update: Signal
    o_switched: Signal

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        pipeline, load, update = Pipeline(fabric), Signal(load_layout(plan)), Signal(update_layout(plan))
        m, entry = pipeline.m, pipeline.hold("entry", load.entry)
        strobes = delayed(m, "strobes", Cat(load.start, load.write, load.commit, load.revert, load.cancel))
        m.submodules.counter = counter = Counter(len(update.index))
        m.d.comb += [counter.i_clear.eq(load.start), counter.i_count.eq(strobes[1])]
        pipeline.wait_until(2)
        index = pipeline.hold("index", counter.o_value)
        is_last = logic_lookup(pipeline, "last", index, np.arange(1 << len(update.index))[:, None] == plan.comparators)
        pipeline.close_cycle()

        start, write, commit, revert, cancel = delayed(m, "decoded", strobes, pipeline.cycle - 1)
        last, committing = pipeline.fetch(is_last), delayed(m, "committing", commit)
        filling, whole, switched, bank, loaded = flags("filling", "whole", "switched", "bank", "loaded")
        reverting = delayed(m, "reverting", revert, 2)
        spare = Signal(reset_less=True)  # an inverter would slow the way to the RAMs
        m.d.sync += [
            spare.eq(bank == switched),
            filling.eq((filling | start) & ~(write & last) & ~cancel),
            whole.eq(Mux(write, filling & last, whole & ~committing) & ~start & ~cancel),
            switched.eq(committing & whole),
            bank.eq(bank ^ switched),
            loaded.eq((loaded | switched) & ~reverting),
        ]
        pipeline.wait_until(pipeline.cycle + 3)
        m.d.comb += [
            update.write.eq(delayed(m, "write", write, 3)),
            update.index.eq(pipeline.fetch(index)),
            update.entry.eq(pipeline.fetch(entry)),
            update.bank.eq(bank),
            update.spare.eq(spare),
            update.loaded.eq(loaded),
        ]
        super().__init__(
            pipeline,
            {"i_load": load.as_value()},
            {"o_update": update.as_value(), "o_switched": delayed(m, "switched", switched | reverting)},
        )
