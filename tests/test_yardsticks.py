"""A yardstick that did not do its job would flatter or wrong the comparison."""

import numpy as np
import pytest
from cell_counter import CellCounter
from cell_support import OSU, answers
from support import make_plan, stream_through
from yardsticks import CompressorCounter, Direct, TreeCounter

from stochadc.hdl.synthesis.cells import measure_cells
from stochadc.model.chip import Chip
from stochadc.model.words import pack, to_integers

BITS = np.random.default_rng(0).random((21, 100)) < np.linspace(0, 1, 21)[:, None]


@pytest.mark.parametrize("family", [None, "ecp5", "xc7"])
def test_the_ones_counters_count(family):
    counter = CompressorCounter(100, family) if family else TreeCounter(100)
    assert stream_through(counter, counter.i_bits, counter.o_code, to_integers(pack(BITS))) == [*BITS.sum(axis=1)]


def test_the_counter_in_cells_counts_with_the_fewest_adders():
    plan = make_plan(10, 10, liberty=OSU, mhz=500)
    result = measure_cells(CellCounter(plan), plan)
    assert result.met and result.latency > 1
    assert [*answers(result, BITS)] == [*BITS.sum(axis=1)]
    # Each full adder turns three bits into two, and 100 is written with seven bits, three of them ones.
    assert (result.cell_counts["FAX1"], result.cell_counts["HAX1"]) == (100 - 7, 7 - 3)


def test_the_direct_circuit_estimates_the_input():
    plan = make_plan(20, 12, window=8)
    direct, volts = Direct(plan), np.random.default_rng(0).uniform(0, 19, 40)
    codes = stream_through(direct, direct.i_bits, direct.o_code, to_integers(Chip.draw(plan).sample(volts)))
    assert np.sqrt(np.mean((plan.volts(codes) - volts) ** 2)) < 0.35
