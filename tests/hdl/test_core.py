import numpy as np
from amaranth.sim import Simulator
from hypothesis import given, settings
from support import specs

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.words import pack, to_integers


@settings(max_examples=60)
@given(specs())
def test_random_cores_equal_the_golden_model(spec):
    core = Core(spec)
    plan, rng = core.plan, np.random.default_rng(0)
    volts = np.linspace(plan.ladder.low - 5, plan.ladder.high + 5, 30)
    noise = rng.random((30, plan.comparators)) < np.linspace(0, 1, 30)[:, None]
    words = np.concatenate([Chip.draw(plan).sample(volts), pack(noise)])
    seen = []

    async def bench(ctx):
        for word in to_integers(words) + [0] * (core.latency - 1):
            ctx.set(core.i_valid, 1)
            ctx.set(core.i_bits, word)
            await ctx.tick()
            if ctx.get(core.o_valid):
                seen.append((ctx.get(core.o_code) & plan.max_code, ctx.get(core.o_clipped) & 1))

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen == list(zip(*golden.convert(plan, words), strict=True))
