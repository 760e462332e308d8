import runpy
from pathlib import Path

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.sim import Simulator
from support import make_plan

from stochadc.hdl.stream_core import StreamCore, beat_layout
from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.table_port import table_entries
from stochadc.model.words import to_integers


def test_example_prints_the_golden_models_averages(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "stream_average.py"), run_name="__main__")
    plan, inputs = compile_plan("16x8"), [0.3, 0.5, 0.7]
    codes, _ = golden.convert(plan, Chip.draw(plan, seed=1, noise=0.02).sample(np.repeat(inputs, 4)))
    outputs = plan.volts(codes.reshape(3, 4).mean(axis=1))
    assert capsys.readouterr().out == "".join(
        f"{a:.3f} V in, {b:.3f} V out\n" for a, b in zip(inputs, outputs, strict=True)
    )


def test_lanes_and_the_table_port_come_through():
    plan = make_plan(5, 3, lanes=2, calibration="table")
    core, words = StreamCore(plan), Chip.draw(plan).sample([2.2, 99.0])

    async def bench(ctx):
        ctx.set(core.i.payload, to_integers(words))
        ctx.set(core.i.valid, 1)
        (beat,) = await ctx.tick().sample(core.o.payload).until(core.o.valid)
        assert [list(beat.code), list(beat.clipped)] == [values.tolist() for values in golden.convert(plan, words)]
        ctx.set(core.i_table_index, 7)
        ctx.set(core.i_table_read, 1)
        assert await ctx.tick().sample(core.o_table_entry).until(core.o_table_valid) == (table_entries(plan)[7],)

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def test_a_sink_that_can_stall_is_refused():
    core = StreamCore(make_plan(3, 2))
    with pytest.raises(wiring.ConnectionError, match="ready"):
        wiring.connect(Module(), core.o, stream.Signature(beat_layout(core.plan)).flip().create())
