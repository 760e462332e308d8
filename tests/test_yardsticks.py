"""A yardstick that did not do its job would flatter or wrong the comparison."""

import numpy as np
from support import make_plan, stream_through
from yardsticks import Direct, OnesCounter

from stochadc.model.chip import Chip
from stochadc.model.words import pack, to_integers


def test_the_ones_counter_counts():
    counter = OnesCounter(100)
    words = to_integers(pack(np.random.default_rng(0).random((21, 100)) < np.linspace(0, 1, 21)[:, None]))
    assert stream_through(counter, counter.i_bits, counter.o_code, words) == [word.bit_count() for word in words]


def test_the_direct_circuit_estimates_the_input():
    plan = make_plan(20, 12, window=8)
    direct, volts = Direct(plan), np.random.default_rng(0).uniform(0, 19, 40)
    codes = stream_through(direct, direct.i_bits, direct.o_code, to_integers(Chip.draw(plan).sample(volts)))
    assert np.sqrt(np.mean((plan.volts(codes) - volts) ** 2)) < 0.35
