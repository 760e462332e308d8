import numpy as np
import pytest
from support import make_spec

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.words import pack, to_integers
from stochadc.sim.clocks import Inputs
from stochadc.sim.scoreboard import Scoreboard
from stochadc.sim.stimulus import replay, stimulus


def expected_from(core, blocks):
    board = Scoreboard(core)
    for inputs in blocks:
        board.expect(inputs)
    return board


@pytest.mark.parametrize(
    "backend",
    [{}, {"select": "fold"}, {"weights": "unit", "lanes": 3}, {"weight_bits": 3}, {"estimator": "linear"}],
    ids=str,
)
def test_every_case_is_covered(backend):
    core = Core(make_spec(19, 6, window=5, array={"inverted": True, "reversed": True}, **backend))
    figures = expected_from(core, stimulus(core, 12_000)).coverage.figures()
    cases = {name: case for name, case in figures.items() if isinstance(case, dict)}
    assert {name: case for name, case in cases.items() if case["hit"] != case["of"]} == {}
    assert (cases["window_positions"]["of"], cases["full_levels"]["of"]) == (15, 19)
    assert figures["resets"] >= 2
    assert figures["idle_clocks"] > 100


def test_coverage_counts_only_what_was_reached():
    core = Core(make_spec(10, 4, window=4, weights="unit"))
    figures = expected_from(core, replay(core, [np.zeros((50, 5), np.uint8)])).coverage.figures()
    hits = {name: (case["hit"], case["of"]) for name, case in figures.items() if isinstance(case, dict)}
    assert hits == {
        "window_positions": (1, 7),
        "table_entries": (1, 41),
        "empty_levels": (4, 10),
        "full_levels": (0, 10),
        "clipped_ends": (1, 2),
    }
    assert figures["resets"] == 0


def test_a_short_run_starts_from_zero_and_has_the_corner_words():
    core = Core(make_spec(128, 32, window=8, select="fold"))
    inputs = Inputs.join(list(stimulus(core, 40)))
    words = to_integers(inputs.words[inputs.valid, 0])
    assert (inputs.reset[:2].tolist(), inputs.words[:2].any()) == ([True, False], False)
    assert {0, (1 << 4096) - 1, 1 << 4095, (1 << 4096) - 2} <= set(words)


@pytest.mark.parametrize("samples", [1, 2, 7, 30, 1001, 70_000])
def test_the_samples_asked_for_come_out(samples):
    core = Core(make_spec(5, 3, window=2))
    assert expected_from(core, stimulus(core, samples)).samples == samples


def test_the_seed_decides_the_stimulus():
    core = Core(make_spec(5, 3, window=2))
    first, again, other = (Inputs.join(list(stimulus(core, 500, seed))).words for seed in (4, 4, 5))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_replay_keeps_the_order_across_chunks_and_lanes():
    core = Core(make_spec(2, 4, lanes=3))
    words = np.arange(11, dtype=np.uint8)[:, None]
    inputs = Inputs.join(list(replay(core, [words[:1], words[1:8], words[8:]])))
    assert inputs.words[inputs.valid].ravel().tolist() == [*range(11), 10]


@pytest.mark.parametrize("select", ["exact", "fold"])
def test_any_stuck_input_bit_changes_an_output_within_a_short_run(select):
    core = Core(make_spec(32, 8, select=select))
    inputs = Inputs.join(list(stimulus(core, 600)))
    words = inputs.words[inputs.valid & ~inputs.reset, 0]
    right = golden.convert(core.plan, words)
    for bit in pack(np.eye(256)):
        assert not np.array_equal(golden.convert(core.plan, words | bit), right)
        assert not np.array_equal(golden.convert(core.plan, words & ~bit), right)
