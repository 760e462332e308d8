"""The defaults' promises, on chips that are drawn comparator by comparator and run through the golden model."""

import numpy as np
import pytest
from drawn_chips import chip_errors, error_over_bound, worst_single_loss
from support import make_plan

from stochadc.model.compiler import compile_plan

VARYING = {"sigma": [[0, 1.4], [12, 0.7], [23, 1.2]], "mean": [[0, 0.3], [10, -0.4], [23, 0.2]], "noise": 0.2}


@pytest.mark.parametrize("keys", [{}, {"weights": "unit"}, {"estimator": "mmse"}, {"select": "vote"}])
@pytest.mark.parametrize("array", [(16, 64, 0.2), (16, 64, 0.3), (16, 16, 0.47), (32, 2, 0.2), (63, 1, 0.19)])
def test_no_dead_voter_costs_half_a_bit(array, keys):
    assert worst_single_loss(make_plan(*array, **keys), 6).max() < 0.5


@pytest.mark.parametrize("redundancy", [1, 2])
def test_nor_does_one_under_vote_with_too_few_comparators_for_a_majority(redundancy):
    assert worst_single_loss(make_plan(64, redundancy, select="vote"), 6).max() < 0.5


def test_the_window_that_suits_a_healthy_chip_loses_two_bits():
    assert worst_single_loss(make_plan(16, 64, 0.2, window=3), 3).min() > 1.5


@pytest.mark.parametrize(("array", "window"), [((32, 32, 1.0), 8), ((64, 1, 0.45), 2), ((64, 16, 0.4), 4)])
def test_a_window_that_is_safe_is_not_widened(array, window):
    assert make_plan(*array).window == window


def test_nor_is_one_that_widening_would_make_worse():
    plan, wider = (make_plan(16, 64, 0.2, estimator="linear", window=window) for window in (None, 4))
    assert chip_errors(plan, 5).mean() < chip_errors(wider, 5).mean() / 2


def test_the_window_has_room_for_as_many_dead_as_the_spec_expects():
    unaware, aware = (make_plan(100, 40, 0.28, offsets={"stuck": stuck}) for stuck in (0, 0.02))
    assert chip_errors(aware, 15, 0.02).max() < chip_errors(unaware, 15, 0.02).max() / 4
    assert make_plan(32, 32, offsets={"stuck": 0.001}).window == 8


@pytest.mark.parametrize("name", ["32x32-vote", "128x16-vote"])
def test_the_vote_presets_get_the_small_circuit(name):
    plan = compile_plan(name)
    assert plan.selects_by_steps and plan.centred_window == 6


def test_vote_takes_the_narrowest_window_within_the_promise():
    plan = make_plan(64, 8, select="vote", stride=1)
    narrower = make_plan(64, 8, select="vote", window=plan.window - 1)
    assert error_over_bound(plan, 100_000) < 1.05 < error_over_bound(narrower, 20_000)


def test_a_long_ladder_moves_its_window_in_strides_and_keeps_the_promises():
    plan = make_plan(64, 8, select="vote")
    assert (plan.window, plan.stride) == (9, 4)
    assert error_over_bound(plan, 100_000) < 1.05
    assert worst_single_loss(make_plan(32, 4, 0.3, select="vote"), 3).max() < 0.5


@pytest.mark.parametrize(("array", "chips"), [((32, 32), 100), ((400, 5), 11)])
def test_vote_keeps_up_with_exact_when_two_percent_are_stuck(array, chips):
    exact, vote = (chip_errors(make_plan(*array, select=select), chips, 0.02) for select in ("exact", "vote"))
    assert np.log2(np.median(vote) / np.median(exact)) / 2 < 0.1


@pytest.mark.parametrize(
    "keys", [{}, {"select": "vote"}, {"select": "fold"}, {"estimator": "mmse", "select": "vote"}, {"estimator": "map"}]
)
def test_laws_by_reference_are_corrected(keys):
    assert 0.95 < error_over_bound(make_plan(24, 16, offsets=VARYING, **keys), 50_000) < 1.05


@pytest.mark.parametrize("keys", [{}, {"estimator": "mmse"}, {"select": "vote"}])
def test_a_delay_line_with_ties_and_inversions_is_read_as_well_as_its_taps_allow(keys):
    taps = np.round(np.arange(120) * 17 + np.random.default_rng(0).normal(0, 20, 120), -1) * 1e-12
    assert (np.diff(taps) < 0).sum() > 10 and len(set(taps)) < 110
    plan = make_plan(list(taps), 1, 0.3e-12, array={"unit": "s"}, **keys)
    gaps = np.diff(np.sort(taps))
    assert chip_errors(plan, 5).mean() == pytest.approx(np.sum(gaps**3) / 12 / gaps.sum(), rel=0.05)
