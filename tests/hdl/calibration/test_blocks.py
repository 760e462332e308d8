"""The blocks whose small errors a learned table could hide."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator
from support import make_plan

from stochadc.hdl.calibration.histogram import Histogram
from stochadc.hdl.calibration.table_check import TableCheck
from stochadc.hdl.families import FAMILIES
from stochadc.hdl.logic.counter import Counter
from stochadc.model.plan import AbsoluteTable
from stochadc.model.run_rules import RunRules
from stochadc.model.self_calibration import fitted_ramp, table_check


def simulate(design, bench):
    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("width", [1, 2, 5, 6, 9])
def test_counter_is_exact_and_remembers_its_overflow(width):
    counter, rng = Counter(width), np.random.default_rng(width)

    async def bench(ctx):
        expected = 0
        await ctx.tick()
        for clock in range(5 << width):
            clear, count = clock == 4 << width, bool(rng.random() < 0.9)
            ctx.set(counter.i_clear, clear)
            ctx.set(counter.i_count, count)
            await ctx.tick()
            assert (ctx.get(counter.o_value), ctx.get(counter.o_overflow)) == (
                expected % 2**width,
                expected >= 2**width,
            )
            expected = 0 if clear else expected + count

    simulate(counter, bench)


@pytest.mark.parametrize(("family", "width"), [("generic", 26), ("ice40", 10), ("xc7", 23)])
def test_histogram_counts_repeats_at_every_distance(family, width):
    histogram, rng = Histogram(FAMILIES[family].fabric, bins=13, width=width), np.random.default_rng(0)
    cycles = [np.tile(np.arange(distance), 3) for distance in range(1, 14)]
    indices = np.concatenate([np.full(300, 4), *cycles, rng.integers(3, size=300), rng.integers(13, size=200)])
    counted = rng.random(len(indices)) < np.linspace(1.5, 0.7, len(indices))
    expected = np.bincount(indices[counted]) * (np.arange(13) != 2)

    async def bench(ctx):
        for index, count, clear in [*((int(i), bool(c), 0) for i, c in zip(indices, counted, strict=True)), (2, 0, 1)]:
            ctx.set(histogram.i_index, index)
            ctx.set(histogram.i_count, count)
            ctx.set(histogram.i_clear, clear)
            await ctx.tick()
        ctx.set(histogram.i_clear, 0)
        for index in range(13):
            ctx.set(histogram.i_index, index)
            await ctx.tick().repeat(histogram.read_clocks)
            assert ctx.get(histogram.o_bin) == expected[index]

    simulate(histogram, bench)


def test_table_check_equals_its_model_on_either_side_of_each_limit():
    plan = make_plan(19, 8, calibration="on-chip")
    rules, built_in, rng = RunRules.of(plan), plan.output.table, np.random.default_rng(0)
    check, places = TableCheck(FAMILIES["ecp5"].fabric, plan, rules), np.linspace(-1, 1, len(built_in))
    assert rules.check.points.step == 2

    def bent(shape, size):
        table = np.clip(built_in + np.rint(size * shape).astype(int), 0, plan.max_code)
        return replace(plan, output=AbsoluteTable(table, plan.output.clips))

    spike = np.arange(len(places)) == rules.check.points[30]
    shapes = [*np.polynomial.legendre.legvander(places, 3).T * [[1], [-1], [1], [-1]], rng.choice([-1, 1], len(places))]
    cases = []
    for shape in (*shapes, spike, -1 * spike):
        limit = next(size for size in range(plan.max_code) if not table_check(rules.check, plan, bent(shape, size)))
        cases += [(bent(shape, limit - 1), True), (bent(shape, limit), False)]

    async def bench(ctx):
        for learned, plausible in cases:
            ctx.set(check.i_clear, 1)
            await ctx.tick().repeat(check.latency)
            ctx.set(check.i_clear, 0)
            for index, code in enumerate(learned.output.table.tolist()):
                ctx.set(check.i_index, index)
                ctx.set(check.i_code, code)
                await ctx.tick().repeat(11)
                ctx.set(check.i_write, 1)
                await ctx.tick()
                ctx.set(check.i_write, 0)
            await ctx.tick().repeat(check.latency)
            assert ctx.get(check.o_plausible) == plausible
            assert (ctx.get(check.o_low.as_signed()), ctx.get(check.o_span)) == fitted_ramp(plan, rules, learned)

    simulate(check, bench)
