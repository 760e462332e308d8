# amaranth: UnusedElaboratable=no
"""Choosing the samples of an on-chip calibration run: whole periods of a ramp, or a number of hits."""

import numpy as np
from amaranth import Cat, Mux, Signal

from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import any_in_groups, delayed, flags
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.lookup import logic_lookup
from stochadc.hdl.logic.pipeline import Pipeline, Stage
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunRules, RunStatus

# From counting a sample until it is known whether that was the last hit: two in the counter, and two to compare.
_LOOK_AHEAD = 4


class SampleGate(Stage):
    """Passes `PERIODS` periods, or `i_hits` samples, on to the histogram. Then it raises `o_ended` with a verdict.

    A ramp that is too fast or too slow ends it sooner. It heeds the samples that came `listen_latency` clocks before
    `i_listen` is high, and starts afresh when that falls. Samples of the highest index pulse `o_count_top`.
    """

    i_listen: Signal
    i_count_all: Signal
    i_by_hits: Signal
    i_hits: Signal
    i_valid: Signal
    i_index: Signal
    o_count: Signal
    o_count_top: Signal
    o_index: Signal
    o_total: Signal
    o_ended: Signal
    o_verdict: Signal

    def __init__(self, fabric: Fabric, plan: Plan, rules: RunRules) -> None:
        # The zones' latency costs nothing, so every LUT level gets a register.
        pipeline = Pipeline(fabric.shallowest)
        listen, count_all, by_hits, i_valid = flags("i_listen", "i_count_all", "i_by_hits", "i_valid")
        m, i_index, i_hits = pipeline.m, Signal(plan.comparators.bit_length()), Signal(rules.count_bits)
        index, k = pipeline.hold("index", i_index), np.arange(plan.comparators + 1)
        under, over = k < rules.inside.start, k >= rules.inside.stop
        rows = np.column_stack([k <= rules.low, k >= rules.high, under, over, ~under & ~over, k < plan.comparators])
        pipeline.wait_until(1)
        zones = logic_lookup(pipeline, "zones", index, rows)
        pipeline.spend()
        valid = delayed(m, "valid", i_valid, pipeline.cycle)
        sample = delayed(m, "sample", Cat(pipeline.fetch(zones) & valid.replicate(rows.shape[1]), valid))
        self.listen_latency = pipeline.cycle + 1

        low, high, under_range, over_range, inside, has_bin, valid = sample
        armed, period_ends = flags("armed", "period_ends")
        m.d.sync += [armed.eq(listen & ~by_hits & (low | armed & ~high)), period_ends.eq(listen & armed & high)]

        wanted = Cat(inside | count_all & valid, inside | count_all & has_bin, count_all & valid & ~has_bin)
        for_total, *heard = delayed(m, "heard", Cat(wanted, under_range, over_range))
        ends_seen = Signal(PERIODS + 1, reset_less=True)  # in thermometer code
        counting, too_fast = flags("counting", "too_fast")
        m.submodules.period = period = Counter(rules.period_bits)
        m.submodules.total = total = Counter(rules.count_bits)
        m.d.comb += [period.i_clear.eq(armed & high), period.i_count.eq(inside)]
        m.d.comb += [total.i_clear.eq(~listen), total.i_count.eq(counting & for_total)]
        m.d.sync += [
            counting.eq(listen & (by_hits | period_ends & ~ends_seen[-2] | counting & ~period_ends)),
            too_fast.eq(listen & (too_fast | counting & period_ends & ~period.o_overflow)),
        ]
        with m.If(~listen):
            m.d.sync += ends_seen.eq(0)
        with m.Elif(period_ends):
            m.d.sync += ends_seen.eq(Cat(1, ends_seen))

        # The total runs ahead of the histogram, and past the last hit.
        reached = delayed(m, "reached", ~any_in_groups(m, "differs", total.o_value ^ i_hits, 2))
        for_bin, for_top, below, above = delayed(m, "counted", Mux(counting, Cat(heard), 0), _LOOK_AHEAD)
        full, binned, topped, was_below, was_above = flags("full", "binned", "topped", "was_below", "was_above")
        m.d.sync += [
            full.eq(listen & (full | by_hits & reached)),
            binned.eq(for_bin & ~full),
            topped.eq(for_top & ~full),
            was_below.eq(listen & (was_below | below & ~full)),
            was_above.eq(listen & (was_above | above & ~full)),
        ]

        # The total shows what a sample did to it a clock later than the others do.
        hasty, swept = delayed(m, "judged", Cat(too_fast, ends_seen[-1]), _LOOK_AHEAD + 1)
        slow = delayed(m, "slow", total.o_overflow & ~by_hits, _LOOK_AHEAD)
        ended = Signal()
        verdict = Signal(RunStatus, reset_less=True)
        m.d.sync += ended.eq(listen & (hasty | slow | swept | full))
        with m.If(hasty):
            m.d.sync += verdict.eq(RunStatus.TOO_FAST)
        with m.Elif(slow):
            m.d.sync += verdict.eq(RunStatus.TOO_SLOW)
        with m.Elif(count_all | was_below & was_above):
            m.d.sync += verdict.eq(RunStatus.DONE)
        with m.Else():
            m.d.sync += verdict.eq(RunStatus.NOT_COVERED)

        pipeline.wait_until(self.listen_latency + 2 + _LOOK_AHEAD)
        inputs = {"i_listen": listen, "i_count_all": count_all, "i_by_hits": by_hits, "i_hits": i_hits}
        outputs = {"o_count": binned, "o_count_top": topped, "o_index": pipeline.fetch(index)}
        outputs["o_total"] = delayed(m, "counted_total", Mux(by_hits, i_hits, total.o_value), reset_less=True)
        inputs |= {"i_valid": i_valid, "i_index": i_index}
        super().__init__(pipeline, inputs, outputs | {"o_ended": ended, "o_verdict": verdict})
