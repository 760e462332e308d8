import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from support import make_plan

from stochadc.model import golden
from stochadc.model.compiler import belongs_to_one_chip
from stochadc.model.compiler.pruned_plan import best_mask, with_mask
from stochadc.model.errors import InputError


def thresholds_of(plan, seed, sigma=1.0):
    return np.arange(plan.levels)[:, None] + np.random.default_rng(seed).normal(0, sigma, plan.output.mask.shape)


@pytest.mark.parametrize(
    ("levels", "redundancy", "sigma", "keep"),
    [(32, 32, 1, 255), (32, 32, 1, 700), (9, 7, 0.3, 31), (1, 300, 1, 63), (5, 3, 1, 15), (4, 4, 1, 1)],
)
def test_the_mask_is_as_good_as_a_general_assignment(levels, redundancy, sigma, keep):
    plan = make_plan(levels, redundancy, sigma, calibration="prune", keep=keep)
    thresholds, edges = thresholds_of(plan, 3, sigma), plan.volts(np.arange(keep) + 0.5)
    costs = (edges[:, None] - thresholds.ravel()) ** 2
    kept = np.sort(thresholds[best_mask(plan, thresholds)])
    assert ((kept - edges) ** 2).sum() == pytest.approx(costs[linear_sum_assignment(costs)].sum())
    assert plan.output.mask.sum() == keep


@pytest.mark.parametrize("wiring", [{}, {"inverted": True, "reversed": True}])
def test_a_quarter_of_the_array_gives_nearly_eight_bits_whatever_the_rest_do(wiring):
    plan, rng = make_plan(32, 32, calibration="prune", array=wiring), np.random.default_rng(0)
    thresholds = thresholds_of(plan, 1)
    thresholds[rng.random(thresholds.shape) < 0.02] = np.inf
    pruned = with_mask(plan, best_mask(plan, thresholds))
    volts = rng.uniform(0, 31, 4000)
    bits = np.where(pruned.output.mask, volts[:, None, None] > thresholds, rng.random((4000, 32, 32)) < 0.5)
    codes = golden.convert(pruned, ~bits[:, ::-1, ::-1] if wiring else bits)[0]
    assert (plan.max_code, plan.code_bits) == (255, 8)
    assert np.log2(31 / np.sqrt(12 * np.mean((pruned.volts(codes) - volts) ** 2))) > 7.65
    assert belongs_to_one_chip(pruned) and not belongs_to_one_chip(plan)


def test_too_full_a_mask_saturates():
    plan = with_mask(make_plan(4, 4, calibration="prune", keep=5), np.ones(16))
    codes, clipped = golden.convert(plan, np.arange(16) < np.array([[0], [4], [5], [16]]))
    assert (codes.tolist(), clipped.tolist()) == ([0, 4, 5, 5], [True, False, True, True])


@pytest.mark.parametrize(
    ("backend", "message"),
    [({"keep": 17}, "at most"), ({"window": 2}, "every level"), ({"select": "vote"}, "every level")],
)
def test_settings_that_do_not_apply_are_refused(backend, message):
    with pytest.raises(InputError, match=message):
        make_plan(4, 4, calibration="prune", **backend)
