"""A calibrated core converts with whole tables only."""

from amaranth import Array, Const, Mux, Signal, Value

from stochadc.hdl.core import Core
from stochadc.hdl.logic.delay import delayed
from stochadc.model.compiler import PlanLike
from stochadc.model.table_port import table_entries

from .claim import Claim, Fault
from .datapath import outputs_are
from .plain_core import named, plain_index


def tables_switch_whole(source: PlanLike) -> Claim:
    """Whatever the port does, every code comes from the last whole table that was committed, or the built-in one."""
    core = Core(source)
    plan, initial = core.plan, table_entries(core.plan).tolist()
    faults = [Fault("__loader", "bank", "{} ^ (committing_q1 & ~whole)")]
    claim = Claim(clocks=3 * len(initial) + core.switch_latency + 2, faults=faults, bounded=True)
    m = claim.m
    m.submodules.dut = core
    claim.drive(core, "i_valid", "i_bits", "i_table_start", "i_table_write", "i_table_entry", "i_table_commit")
    claim.drive(core, "i_table_revert")
    closed = len(initial) + 1
    written = Signal(range(closed + 1), init=closed)
    place = named(m, Mux(core.i_table_start, 0, written))
    now_written = named(m, Mux(place == closed, closed, place + core.i_table_write))
    accepted = core.i_table_commit & (now_written == len(initial))
    m.d.sync += written.eq(Mux(accepted, closed, now_written))
    table: list[Value] = [Const(entry, plan.code_bits + 1) for entry in initial]
    for index in range(1, len(initial) - 1):
        spare, change = Signal(plan.code_bits + 1), Signal(plan.code_bits + 1)
        with m.If(core.i_table_write & (place == index)):
            m.d.sync += spare.eq(core.i_table_entry)
        # Held as the difference from the plan's entry, which a reset clears all along the delay.
        with m.If(core.i_table_revert):
            m.d.sync += change.eq(0)
        with m.Elif(accepted):
            m.d.sync += change.eq(spare ^ table[index])
        table[index] ^= delayed(m, "change", change, core.switch_latency - 1)
    words = (core.i_bits.word_select(lane, plan.comparators) for lane in range(plan.lanes))
    indices = (delayed(m, "index", plain_index(m, plan, word)[0], core.latency) for word in words)
    entries = [named(m, Value.cast(Array(table)[index])) for index in indices]
    holds = outputs_are(core, delayed(m, "valid", core.i_valid, core.latency), entries)
    return claim.state(
        [*holds, core.o_table_switched == delayed(m, "switched", accepted | core.i_table_revert, core.switch_latency)]
    )
