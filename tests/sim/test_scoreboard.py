import numpy as np
import pytest
from support import make_spec

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.errors import CheckError
from stochadc.sim.clocks import UNKNOWN, Inputs, Outputs
from stochadc.sim.scoreboard import Scoreboard
from stochadc.sim.stimulus import stimulus

CORE = Core(make_spec(6, 3, window=3, lanes=2))
INPUTS = Inputs.join(list(stimulus(CORE, 300)))


def delay_line():
    """The outputs of a right core, as a plain shift register that reset clears."""
    idle = (0, [0, 0], [0, 0])
    line, rows = [(UNKNOWN, [UNKNOWN] * 2, [UNKNOWN] * 2)] * CORE.latency, []
    for words, valid, reset in zip(INPUTS.words, INPUTS.valid, INPUTS.reset, strict=True):
        rows.append(line[0])
        line = (
            [idle] * CORE.latency if reset else [*line[1:], (1, *golden.convert(CORE.plan, words)) if valid else idle]
        )
    return [np.array(column, np.int64) for column in zip(*rows, strict=True)]


def checked(columns, step=1000, end=None):
    board = Scoreboard(CORE)
    for start in range(0, end or len(INPUTS), step):
        clocks = slice(start, start + step)
        board.check(INPUTS[clocks], Outputs(*(column[clocks] for column in columns)))
    return board


@pytest.mark.parametrize("step", [1, 5, 1000])
def test_a_right_core_passes_however_the_clocks_are_cut(step):
    board = checked(delay_line(), step)
    board.finish()
    assert (board.samples, board.mismatches, board.clocks) == (300, 0, len(INPUTS))


@pytest.mark.parametrize("shift", [-1, 1])
def test_the_latency_is_exact(shift):
    with pytest.raises(CheckError, match="o_valid"):
        checked([np.roll(column, shift, axis=0) for column in delay_line()]).finish()


def test_any_one_wrong_output_is_caught_on_its_clock():
    columns = delay_line()
    for clock in range(1, len(INPUTS), 4):
        port, lane = 1 + clock % 3 % 2, clock // 4 % 2
        faulty = [column.copy() for column in columns]
        faulty[port][clock, lane] = UNKNOWN
        board = checked(faulty, 50)
        found = board.first_mismatch
        assert (board.mismatches, found.clock, found.lane, found.actual) == (1, clock, lane, None)
        due = 2 * int(INPUTS.valid[: clock - CORE.latency].sum()) + lane
        assert found.sample == (due if columns[0][clock] else None)


def test_an_unfinished_or_empty_run_does_not_pass():
    with pytest.raises(CheckError, match="no sample was compared"):
        Scoreboard(CORE).finish()
    with pytest.raises(CheckError, match="still in the core"):
        checked(delay_line(), 40, end=40).finish()
    with pytest.raises(CheckError, match="3 came out"):
        Scoreboard(CORE).check(INPUTS, Outputs(*(column[:3] for column in delay_line())))
