import numpy as np
import pytest
from amaranth import Cat
from support import OSU_CELLS, make_plan, stream_through

from stochadc.hdl.core import Core
from stochadc.hdl.lane import Lane
from stochadc.hdl.synthesis import synthesize
from stochadc.hdl.synthesis.estimate import planned_stages
from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.words import pack, to_integers


def in_cells(levels, redundancy, mhz, **backend):
    return make_plan(levels, redundancy, liberty=OSU_CELLS, mhz=mhz, input_stages=0, **backend)


WAYS = {
    "votes": (lambda: make_plan(25, 4, window=3, select="vote", family="ecp5"), "votes banks"),
    "votes, late count": (lambda: in_cells(40, 3, 500, window=2, select="vote"), "votes coarse banks"),
    "votes in strides": (lambda: make_plan(28, 4, window=5, stride=4, select="vote", family="ecp5"), "votes banks"),
    "strides, late count": (lambda: in_cells(38, 3, 500, window=4, stride=3, select="vote"), "votes coarse banks"),
    "sorted, then bits": (lambda: in_cells(30, 20, 300, window=4), "coarse position sorted_votes banks"),
    "Q, then bits": (lambda: in_cells(12, 5, 200, window=4, weights="unit"), "coarse position banks"),
    "counts, then Q": (lambda: in_cells(12, 5, 600, window=4, weight_bits=3), "coarse position counts banks window"),
    "fold in cells": (lambda: in_cells(13, 5, 400, window=4, select="fold"), "coarse fold counts window"),
    "deep fold": (lambda: make_plan(70, 12, window=2, select="fold", family="ecp5"), "coarse fold counts window"),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_probe_equals_the_model_on_real_and_on_random_words(way):
    make, boxes = WAYS[way]
    plan = make()
    lane = Lane(plan)
    assert list(lane.stages) == ["input_stage", *boxes.split(), "weighted_sum"]
    # Random bits put the votes out of order, so that a bank has several live levels.
    random = pack(np.random.default_rng(1).random((20, plan.comparators)) < 0.5)
    words = np.concatenate([Chip.draw(plan).sample(np.linspace(-2, plan.levels + 1, 20)), random])
    trace, latency, lane.latency = golden.trace(plan, words), lane.latency, 0
    inputs = [*to_integers(words), *[0] * latency]
    seen = stream_through(lane, lane.i_bits, Cat(probe.signal for probe in lane.probes), inputs)
    for probe in lane.probes:
        numbers = np.array([probe.layout.numbers(word) for word in seen[probe.latency :][: len(words)]])
        if probe.bank_order:
            numbers = np.array([np.roll(row, -first) for row, first in zip(numbers, trace.first, strict=True)])
        assert numbers.ravel().tolist() == getattr(trace, probe.stage).ravel().tolist(), probe.stage
        seen = [word >> len(probe.signal) for word in seen]


def test_votes_are_sorted_if_the_decoder_would_leave_no_time_to_count_the_window():
    tight, easy = (Lane(in_cells(20, 40, mhz)).stages for mhz in (300, 200))
    assert "sorted_votes" in tight and "sorted_votes" not in easy
    assert tight["weighted_sum"].flip_flops < 8 * 40


def test_in_cells_registers_come_only_where_the_period_runs_out():
    plans = [in_cells(32, 32, mhz, select="vote") for mhz in (20, 200, 400)]
    slow, middle, fast = (sum(stage.flip_flops for stage in planned_stages(plan).values()) for plan in plans)
    assert slow == 0 < middle < 20 < fast
    assert [Core(plan).latency for plan in plans[:2]] == [1, 2]


@pytest.mark.parametrize(
    "backend",
    [
        {"select": "vote", "voters": 5, "estimator": "mmse", "array": {"inverted": True}},
        {"select": "fold", "estimator": "linear"},
        {"select": "exact", "weight_bits": 2},
    ],
)
def test_in_cells_a_fast_clock_is_met_with_adder_cells(backend):
    result = synthesize(in_cells(9, 5, 450, window=4, **backend))
    assert result.mhz >= 450
    assert result.cell_counts["FAX1"] >= 15
