import numpy as np
from amaranth.sim import Simulator

from stochadc.hdl.axi.packet_counter import PacketCounter, restart_clocks


def test_every_length_is_counted_exactly_at_full_rate_and_with_gaps():
    counter, rng = PacketCounter(24), np.random.default_rng(0)

    async def bench(ctx):
        for length in [*range(27), 64, 529, 1 << 23]:
            ctx.set(counter.i_length, length)
            ctx.set(counter.i_restart, 1)
            await ctx.tick()
            ctx.set(counter.i_restart, 0)
            await ctx.tick().repeat(restart_clocks(24))
            for beat in range(1, 3 * (length % 1000) + 30):
                ctx.set(counter.i_kept, 0)
                while beat > 2 * length and rng.random() < 0.3:
                    await ctx.tick()
                ctx.set(counter.i_kept, 1)
                assert ctx.get(counter.o_last) == (length > 0 and beat % length == 0), (length, beat)
                await ctx.tick()

    simulator = Simulator(counter)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
