import numpy as np
import pytest
from amaranth import Cat
from support import make_plan, make_spec, stream_through

from stochadc.hdl.core import Core
from stochadc.hdl.synthesis.estimate import estimate_cells
from stochadc.model.chip import Chip
from stochadc.model.words import to_integers


def convert(plan, words):
    """Codes and clip flags straight from the RTL, with no golden model involved."""
    core = Core(plan)
    inputs = [word << 1 | 1 for word in words]
    outputs = np.array(stream_through(core, Cat(core.i_valid, core.i_bits), Cat(core.o_clipped, core.o_code), inputs))
    return outputs >> 1, outputs & 1


@pytest.mark.parametrize(
    "spec",
    [
        make_spec(12, 6),
        make_spec(12, 6, weights="unit", select="fold"),
        make_spec(12, 6, estimator="linear", window=3),
        make_spec(1, 40, estimator="linear"),
        make_spec(5, 4, array={"range": (-30, 40)}),
        make_spec(15, 1, 0.01),
        make_spec(2, 1, 0.05, offsets={"distribution": "uniform"}, estimator="linear", weights="likelihood"),
    ],
)
def test_input_beyond_the_range_saturates_and_is_flagged(spec):
    core = Core(spec)
    codes, clipped = convert(core.plan, [0, (1 << core.plan.comparators) - 1])
    assert (codes.tolist(), clipped.tolist()) == ([0, core.plan.max_code], [1, 1])


def test_a_ramp_comes_out_as_its_voltages():
    plan = make_plan(14, 16, 0.7)
    volts = np.linspace(1, 12, 40)
    codes, clipped = convert(plan, to_integers(Chip.draw(plan).sample(volts)))
    assert np.sqrt(np.mean((plan.volts(codes) - volts) ** 2)) < 0.3
    assert not clipped.any()


def test_logic_depth_trades_latency_and_input_stages_add_to_it():
    latencies = [Core(make_spec(32, 8, logic_depth=depth)).latency for depth in (1, 2, 4, 16)]
    assert latencies == sorted(set(latencies), reverse=True)
    assert Core(make_spec(32, 8, input_stages=3)).latency == latencies[1] + 2


def test_planned_area_grows_no_faster_than_the_lanes():
    one, four = (estimate_cells(make_plan(16, 8, lanes=lanes, family="ecp5")) for lanes in (1, 4))
    assert 3 * one < four <= 4 * one
