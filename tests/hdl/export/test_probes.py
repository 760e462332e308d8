import random

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from stochadc.hdl.export.probes import _number
from stochadc.hdl.lane import Probe
from stochadc.hdl.logic.heap import Layout


@pytest.mark.parametrize("layout", [Layout((0, 0, 1, 2, 2, 2), 3), Layout((0, 1, 1), 2, offset=4), Layout((0,) * 700)])
def test_a_readable_probe_is_the_number_that_its_bits_add_up_to(layout):
    m, probe, rng = Module(), Probe("counts", Signal(layout.width), 0, layout), random.Random(0)
    numbers = [Signal(16) for _ in range(layout.channels)]
    m.d.comb += [number.eq(_number(probe, channel)) for channel, number in enumerate(numbers)]

    async def bench(context):
        for word in [(1 << layout.width) - 1, *(rng.getrandbits(layout.width) for _ in range(5))]:
            context.set(probe.signal, word)
            assert list(map(context.get, numbers)) == layout.numbers(word)

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()
