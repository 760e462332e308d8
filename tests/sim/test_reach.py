"""What counts as reachable, against every word of small arrays; and that the stimulus gets there."""

import numpy as np
import pytest
from support import make_plan

from stochadc.model import golden
from stochadc.model.words import pack
from stochadc.sim.patterns import Patterns
from stochadc.sim.reach import reachable_entries, reachable_positions

WIRING = {"inverted": True, "reversed": True}
SELECTIONS = [{}, {"select": "fold"}, {"select": "vote", "voters": 3}]
OUTPUTS = [{"weights": "unit"}, {"weights": "likelihood", "weight_bits": 4}, {"estimator": "mmse"}]


def reached(plan):
    patterns, entries = Patterns(plan, np.random.default_rng(0)), np.flatnonzero(reachable_entries(plan))
    positions = np.flatnonzero(reachable_positions(plan))
    assert golden.trace(plan, patterns.clean_window(positions)).first.tolist() == positions.tolist()
    trace = golden.trace(plan, patterns.table_index(entries))
    assert trace.index.tolist() == entries.tolist()
    return trace


@pytest.mark.parametrize("output", OUTPUTS, ids=str)
@pytest.mark.parametrize("selection", SELECTIONS, ids=str)
@pytest.mark.parametrize("window", [1, 2, 3, 4])
def test_the_reachable_entries_are_those_that_some_word_reaches(window, selection, output):
    plan = make_plan(5, 3, 0.6, window=window, **selection, **output)
    every_word = pack(np.arange(1 << 15)[:, None] >> np.arange(15) & 1)
    assert set(reached(plan).index) == set(golden.trace(plan, every_word).index)


@pytest.mark.parametrize("output", OUTPUTS, ids=str)
@pytest.mark.parametrize("selection", [*SELECTIONS, {"select": "vote", "voters": 5}], ids=str)
def test_every_entry_of_a_larger_array_is_reached(selection, output):
    reached(make_plan(21, 13, window=7, array=WIRING, **selection, **output))


@pytest.mark.parametrize(("window", "stride"), [(3, 2), (4, 3), (9, 4), (5, 4)])
def test_a_window_that_moves_in_strides_reaches_every_entry_and_each_of_its_stops(window, stride):
    plan = make_plan(20, 5, select="vote", window=window, stride=stride, array=WIRING)
    assert len(reached(plan).index) == plan.comparators + 1
    thermometer = np.tri(plan.comparators + 1, plan.comparators, -1, bool)
    stops = golden.trace(plan, pack(~thermometer[:, ::-1])).first
    assert set(stops) == set(np.flatnonzero(reachable_positions(plan)))


def test_a_pruned_array_counts_only_as_far_as_its_mask():
    assert reached(make_plan(5, 8, calibration="prune", keep=15, array=WIRING)).index.max() == 15


def test_entries_are_reached_where_clipping_does_not_hide_them():
    assert reached(make_plan(24, 8, window=6, weight_bits=4)).clipped.mean() < 0.02
