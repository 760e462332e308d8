"""Joining the calibration registers to the core's ports. A value too wide for its port is never cut down to fit."""

from typing import Any

from amaranth import Cat, Module, Mux, Value

from stochadc.hdl.core import Core
from stochadc.hdl.logic.delay import any_in_groups, delayed, selected, selection_clocks
from stochadc.model.mask_port import MASK_WORD_BITS
from stochadc.model.run_rules import RunStatus

# From a write until it is known whether the value fits its port.
_JUDGING_CLOCKS = 2


def connect_calibration(m: Module, core: Core, fields: Any, written: Any) -> None:
    """`fields` and `written` are a `RegisterFile`'s, and `m` runs on its clock and reset."""
    backend = core.plan.spec.backend
    if backend.has_loadable_table:
        index = _table(m, core, fields, written)
        if backend.calibration == "on-chip":
            _run(m, core, fields, index)
    elif backend.calibration == "prune":
        _mask(m, core, fields, written)


def settle_clocks(core: Core) -> int:
    """From a write until every register shows its effect."""
    latencies = core.calibration.latencies if core.calibration else {}
    slowest = max(latencies.get(f"{port}_latency", 0) for port in ("switch", "read", "bin"))
    if "mask_latency" in latencies:
        # The samples that the old mask has touched must have left too.
        slowest = core.mask_latency + max(core.latency, selection_clocks(1 << len(core.i_mask_index)))
    # One register leads to the core, and two from it.
    return _JUDGING_CLOCKS + slowest + 3


def _too_wide(m: Module, name: str, value: Value, port: Value) -> Value:
    spare = value[len(port) :]
    if port.shape().signed:
        spare ^= value[len(port) - 1 : -1]
    return delayed(m, f"{name}_too_wide", any_in_groups(m, f"{name}_spare", spare, 4))


def _saturated(m: Module, name: str, value: Value, *, too_wide: Value, width: int) -> Value:
    return delayed(m, name, value[:width] | too_wide.replicate(width))


def _table(m: Module, core: Core, fields: Any, written: Any) -> Value:
    """Returns `table_index` as the core takes it."""
    # Leaving a bad entry out makes the load too short to be committed.
    fits = ~_too_wide(m, "entry", fields.table_write, core.i_table_entry)
    beyond = _too_wide(m, "index", fields.table_index, core.i_table_index)
    index = _saturated(m, "index", fields.table_index, too_wide=beyond, width=len(core.i_table_index))
    restarted = fields.table_start | getattr(fields, "run_start", 0)
    m.d.sync += [
        fields.switched.eq(core.o_table_loaded & (core.o_table_switched | fields.switched & ~restarted)),
        core.i_table_write.eq(delayed(m, "writing", written.table_write, _JUDGING_CLOCKS) & fits),
    ]
    m.d.comb += [
        core.i_table_start.eq(fields.table_start),
        core.i_table_entry.eq(fields.table_write),
        core.i_table_commit.eq(fields.table_commit),
        core.i_table_revert.eq(fields.revert),
        core.i_table_read.eq(1),
        core.i_table_index.eq(index),
        fields.table_read.eq(core.o_table_entry),
        fields.loaded.eq(core.o_table_loaded),
    ]
    return index


def _run(m: Module, core: Core, fields: Any, index: Value) -> None:
    ports = {"ramp_low": core.i_ramp_low, "ramp_span": core.i_ramp_span, "run_hits": core.i_run_hits}
    too_wide = Cat(_too_wide(m, name, getattr(fields, name), port) for name, port in ports.items()).any()
    running = delayed(m, "running", fields.run == RunStatus.RUNNING)
    ended = delayed(m, "was_running", running) & ~running
    m.d.sync += [
        fields.run.eq(core.o_run_status),
        fields.finished.eq(ended | fields.finished & ~fields.clear_flags & ~fields.run_start),
    ]
    m.d.comb += [
        core.i_run_start.eq(fields.run_start),
        core.i_run_abort.eq(fields.run_abort),
        core.i_ramp_low.eq(fields.ramp_low),
        # The core refuses the highest span.
        core.i_ramp_span.eq(_saturated(m, "span", fields.ramp_span, too_wide=too_wide, width=len(core.i_ramp_span))),
        core.i_run_hits.eq(fields.run_hits),
        core.i_run_gather.eq(fields.gather),
        core.i_run_trust.eq(fields.trust),
        core.i_bin_read.eq(1),
        core.i_bin_index.eq(index),
        fields.bin_read.eq(core.o_bin_count),
    ]


def _mask(m: Module, core: Core, fields: Any, written: Any) -> None:
    beyond = _too_wide(m, "index", fields.mask_index, core.i_mask_index)
    starts = range(0, MASK_WORD_BITS << len(core.i_mask_index), MASK_WORD_BITS)
    word = selected(m, "mask", [core.o_enable[low : low + MASK_WORD_BITS] for low in starts], fields.mask_index)
    m.d.comb += [
        core.i_mask_write.eq(written.mask_write & ~beyond),
        core.i_mask_index.eq(fields.mask_index),
        core.i_mask_word.eq(fields.mask_write),
        core.i_mask_revert.eq(fields.revert),
        fields.mask_read.eq(Mux(beyond, 0, word)),
        fields.loaded.eq(core.o_mask_loaded),
    ]
