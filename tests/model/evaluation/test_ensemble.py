import numpy as np
import pytest
from scipy import stats
from support import make_plan

from stochadc.model import golden
from stochadc.model.evaluation.ensemble import draw_codes


@pytest.mark.parametrize(
    "backend",
    [
        {"select": "exact", "weight_bits": 2},
        {"select": "fold", "weight_bits": 2},
        {"select": "vote", "weight_bits": 3},
        {"select": "vote", "weights": "unit"},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("levels", "redundancy", "sigma", "window"), [(40, 3, 1.5, 3), (30, 1, 1.0, 4), (20, 4, 2.0, 2), (12, 5, 0.3, 7)]
)
def test_drawn_counts_have_the_law_of_drawn_bits(levels, redundancy, sigma, window, backend):
    """The windows are far too narrow, so that any mistake about Q, votes or folding would show."""
    assert_drawn_alike(make_plan(levels, redundancy, sigma, window=window, **backend), sigma)


@pytest.mark.parametrize(("sigma", "window", "stride"), [(1.5, 3, 2), (0.3, 9, 8)])
def test_so_do_those_of_a_window_that_moves_in_strides(sigma, window, stride):
    assert_drawn_alike(make_plan(30, 4, sigma, select="vote", window=window, stride=stride), sigma)


def assert_drawn_alike(plan, sigma):
    levels, redundancy, rng = plan.levels, plan.redundancy, np.random.default_rng(0)
    for volts in (0.4, levels / 2 + 0.2, levels - 2.1):
        bits = volts >= np.arange(levels)[:, None] + rng.normal(0, sigma, (20_000, levels, redundancy))
        both = golden.convert(plan, bits)[0], draw_codes(plan, np.full(20_000, volts), rng)
        table = np.array([np.bincount(codes, minlength=plan.max_code + 1) for codes in both])
        assert stats.chi2_contingency(table[:, table.sum(axis=0) >= 10]).pvalue > 1e-3


def test_a_pruned_core_counts_only_its_mask():
    plan, rng = make_plan(30, 4, calibration="prune", keep=37), np.random.default_rng(0)
    bits = np.arange(30)[:, None] + rng.normal(0, 1, (20_000, 30, 4)) <= 20.3
    expected, drawn = golden.convert(plan, bits)[0], draw_codes(plan, np.full(20_000, 20.3), rng)
    assert (drawn.mean(), drawn.std()) == pytest.approx((expected.mean(), expected.std()), abs=0.03)
