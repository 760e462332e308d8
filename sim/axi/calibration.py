"""Calibrating through the wrapper's registers. The core's own ports are checked apart, so this is about the wiring."""

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Ints, chunks
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.mask_port import MaskPort, mask_words
from stochadc.model.plan import Plan
from stochadc.model.run_rules import RunRules, RunStatus
from stochadc.model.self_calibration import self_calibrate
from stochadc.model.table_port import TablePort, table_entries
from stochadc.model.words import pack, to_integers
from stochadc.sim.calibration.sources import in_any_order
from stochadc.sim.calibration.table_model import longest_wait, with_entries
from stochadc.sim.clocks import block_clocks
from stochadc.sim.patterns import Patterns

from .host import Host
from .stream import SETTLING_CLOCKS, Stream

_BEATS = 32
_READS = 16  # of entries at random, beside those that set each bit of the index


def exercise_calibration(host: Host, stream: Stream, patterns: Patterns) -> None:
    backend = host.core.plan.spec.backend
    if backend.calibration == "prune":
        host.doing = "loading a mask"
        _mask(host, stream, patterns)
    if backend.has_loadable_table:
        host.doing = "loading a table"
        _table(host, stream, patterns)
    if backend.calibration == "on-chip":
        host.doing = "calibrating on chip"
        _runs(host, patterns)


def _some_indices(host: Host) -> Ints:
    last = host.core.plan.comparators
    return np.concatenate([[0, last], 1 << np.arange(last.bit_length()), host.rng.integers(last, size=_READS)])


def _read_back(host: Host, **tables: Ints) -> None:
    for index in _some_indices(host):
        host.write(table_index=index)
        host.check(**{field: table[index] for field, table in tables.items()})


def _table(host: Host, stream: Stream, patterns: Patterns) -> None:
    plan, port = host.core.plan, TablePort(host.core.plan)
    _read_back(host, table_read=port.entries)
    host.write(table_start=1)
    host.write(table_commit=1)
    host.check(loaded=0, switched=0)
    port.clock(start=True)
    for entry in host.rng.integers(2 << plan.code_bits, size=len(port.entries)).tolist():
        host.write(table_write=entry)
        port.clock(entry=entry)
    host.write(table_commit=1)
    port.clock(commit=True)
    host.check(loaded=1, switched=1)
    _read_back(host, table_read=port.entries)
    for rows in chunks(len(port.entries), 8, block_clocks(plan)):
        indices = np.repeat(np.arange(rows.start, rows.stop), plan.lanes)
        stream.passes(patterns.table_index(indices), with_entries(plan, port.entries))
    host.write(table_start=1)
    host.check(loaded=1, switched=0)
    host.write(revert=1)
    host.check(loaded=0)
    stream.passes(patterns.any_window(_BEATS * plan.lanes))


def _runs(host: Host, patterns: Patterns) -> None:
    plan, rules = host.core.plan, RunRules.of(host.core.plan)
    host.write(pause=1)
    host.write(on_finished=1)
    host.write(run_start=1)
    host.check(run=RunStatus.RUNNING, finished=0)
    host.write(run_abort=1)
    host.wait(SETTLING_CLOCKS)
    host.check(run=RunStatus.ABORTED)
    wide = -plan.max_code, 3 * plan.max_code
    for hits, gather, trust in ((_BEATS + 1, 1, 0), (rules.fewest_hits, 0, 1)):
        for field, value in (("ramp_low", wide[0]), ("ramp_span", wide[1]), ("run_hits", hits)):
            host.write(**{field: value})
        host.write(gather=gather, trust=trust)
        host.write(run_start=1)
        host.wait(max(0, host.core.listen_latency) + SETTLING_CLOCKS)
        host.expect("irq", host.output("irq"), 0)
        heard = []
        for block in in_any_order(plan, patterns, host.rng, hits):
            host.run(block)
            heard.append(golden.estimate(plan, np.ascontiguousarray(block.words[:, 0])).index)
        host.wait(longest_wait(host.core) + SETTLING_CLOCKS)
        run = self_calibrate(plan, np.concatenate(heard), wide, hits=hits, gather=bool(gather), trust=bool(trust))
        host.expect("irq", host.output("irq"), 1)
        host.check(run=run.status, finished=1, loaded=trust, switched=trust)
        _read_back(host, table_read=table_entries(run.plan), bin_read=run.bins)


def _mask(host: Host, stream: Stream, patterns: Patterns) -> None:
    plan, port = host.core.plan, MaskPort(host.core.plan)

    def shows(shown: Plan) -> None:
        host.check(loaded=port.loaded)
        host.expect("o_enable", host.output("o_enable"), to_integers(pack([port.enable]))[0])
        for index, word in enumerate(mask_words(shown)):
            host.write(mask_index=index)
            host.check(mask_read=word)
        stream.passes(patterns.arbitrary(_BEATS * plan.lanes), shown)

    shows(plan)
    ones = (1 << len(host.core.i_mask_word)) - 1
    for index, word in enumerate((mask_words(plan) ^ ones).tolist()):
        host.write(mask_index=index)
        host.write(mask_write=word)
        port.clock(index=index, word=word)
    shows(with_mask(plan, port.mask))
    host.write(revert=1)
    port.clock(revert=True)
    shows(plan)
