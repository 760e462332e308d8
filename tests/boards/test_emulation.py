import numpy as np
import pytest
from board_support import ICEBREAKER_PINS, small_plan
from support import make_plan

from stochadc.boards.emulation import Burst, Emulation
from stochadc.boards.protocol import SignalSource
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import InputError


def test_sine_spans_the_range_and_errs_by_the_dacs_rounding_alone():
    emulation = Emulation(compile_plan("icebreaker"))
    volts = emulation.input_volts[emulation.inputs(Burst(SignalSource.SINE, 4096, step=16))]
    ideal = 0.475 + 0.375 * np.sin(2 * np.pi * (np.arange(4096) + 0.5) / 4096)
    assert np.abs(volts - ideal).max() <= np.diff(emulation.input_volts)[0] / 2


def test_ramp_runs_past_both_ends_of_the_range():
    emulation = Emulation(compile_plan("icebreaker"))
    assert emulation.input_volts[0] < 0.1 - 0.05
    assert emulation.input_volts[-1] > 0.85 + 0.05


def test_digest_tells_apart_what_the_fingerprint_does_not():
    changes = [{}, {"array": {"first": 5.0}}, {"pins": ICEBREAKER_PINS}, {"pins": ICEBREAKER_PINS[::-1]}]
    plans = [small_plan(calibration="none", output="index", **change) for change in changes]
    assert len({plan.fingerprint for plan in plans}) == 1
    assert len({Emulation(plan, seed).digest for plan in plans for seed in (0, 1)}) == 8


@pytest.mark.parametrize(("lanes", "seed", "message"), [(2, 0, "lanes = 2"), (1, -1, "seed"), (1, 1 << 32, "seed")])
def test_what_a_board_cannot_hold_is_refused(lanes, seed, message):
    with pytest.raises(InputError, match=message):
        Emulation(make_plan(4, 4, lanes=lanes), seed)
