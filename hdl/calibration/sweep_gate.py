"""Choosing the samples of an on-chip calibration run: whole periods of the ramp, if they are fit to learn from."""

from dataclasses import replace

import numpy as np
from amaranth import Cat, Signal

from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import delayed, flags
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.lookup import logic_lookup
from stochadc.hdl.logic.pipeline import Pipeline, Stage
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunRules, RunStatus


class SweepGate(Stage):
    """Passes `PERIODS` periods on to the histogram, then raises `o_ended` with a verdict; or sooner, with a fault.

    It heeds the samples that came `listen_latency` clocks before `i_listen` is high, and starts afresh when that falls.
    """

    i_listen: Signal
    i_stated: Signal
    i_valid: Signal
    i_index: Signal
    o_count: Signal
    o_index: Signal
    o_total: Signal
    o_ended: Signal
    o_verdict: Signal

    def __init__(self, fabric: Fabric, plan: Plan, rules: RunRules) -> None:
        # The zones' latency costs nothing, so every LUT level gets a register.
        pipeline = Pipeline(replace(fabric, depth=1))
        listen, stated, i_valid = flags("i_listen", "i_stated", "i_valid")
        m, i_index = pipeline.m, Signal(plan.comparators.bit_length())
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
        m.d.sync += [armed.eq(listen & (low | armed & ~high)), period_ends.eq(listen & armed & high)]

        below, above = delayed(m, "heard", Cat(under_range, over_range))
        # The last entry of a table is fixed, so the highest index needs no bin.
        for_total, for_bin = delayed(m, "wanted", Cat(inside | stated & valid, inside | stated & has_bin))
        ends_seen = Signal(PERIODS + 1, reset_less=True)  # in thermometer code
        counting, binned = flags("counting", "binned")
        was_below, was_above, too_fast = flags("was_below", "was_above", "too_fast")
        m.submodules.period = period = Counter(rules.period_bits)
        m.submodules.total = total = Counter(rules.count_bits)
        m.d.comb += [period.i_clear.eq(armed & high), period.i_count.eq(inside)]
        m.d.comb += [total.i_clear.eq(~listen), total.i_count.eq(counting & for_total)]
        m.d.sync += [
            counting.eq(listen & (period_ends & ~ends_seen[-2] | counting & ~period_ends)),
            was_below.eq(listen & (was_below | counting & below)),
            was_above.eq(listen & (was_above | counting & above)),
            too_fast.eq(listen & (too_fast | counting & period_ends & ~period.o_overflow)),
            binned.eq(counting & for_bin),
        ]
        with m.If(~listen):
            m.d.sync += ends_seen.eq(0)
        with m.Elif(period_ends):
            m.d.sync += ends_seen.eq(Cat(1, ends_seen))

        # These wait a clock, for the total to show what the same sample did to it.
        hasty, complete, covered = delayed(m, "judged", Cat(too_fast, ends_seen[-1], stated | was_below & was_above))
        ended = Signal()
        verdict = Signal(RunStatus, reset_less=True)
        m.d.sync += ended.eq(hasty | total.o_overflow | complete)
        with m.If(hasty):
            m.d.sync += verdict.eq(RunStatus.TOO_FAST)
        with m.Elif(total.o_overflow):
            m.d.sync += verdict.eq(RunStatus.TOO_SLOW)
        with m.Elif(covered):
            m.d.sync += verdict.eq(RunStatus.DONE)
        with m.Else():
            m.d.sync += verdict.eq(RunStatus.NOT_COVERED)

        pipeline.wait_until(self.listen_latency + 2)
        inputs = {"i_listen": listen, "i_stated": stated, "i_valid": i_valid, "i_index": i_index}
        outputs = {"o_count": binned, "o_index": pipeline.fetch(index), "o_total": total.o_value}
        super().__init__(pipeline, inputs, outputs | {"o_ended": ended, "o_verdict": verdict})
