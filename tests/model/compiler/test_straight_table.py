import numpy as np
import pytest
from support import make_plan

from stochadc.hdl.logic.straight_lookup import best_split
from stochadc.model.compiler.straight_table import straightened
from stochadc.model.statistics.inversion import invert_count

ALLOWED = 0.16


def ideal_codes(levels, redundancy, code_bits):
    ladder = make_plan(levels, redundancy, window=2).ladder
    return (invert_count(ladder) - ladder.low) / ladder.span * ((1 << code_bits) - 1)


@pytest.mark.parametrize(("levels", "redundancy", "code_bits"), [(32, 32, 10), (47, 27, 11), (100, 13, 11)])
def test_a_straightened_table_rises_keeps_its_budget_and_takes_less_logic(levels, redundancy, code_bits):
    ideal, top = ideal_codes(levels, redundancy, code_bits), (1 << code_bits) - 1
    codes = straightened(ideal, top, ALLOWED)
    assert np.diff(codes).min() >= 0
    inputs = np.linspace(0, top, 100_001)
    indices = np.rint(np.interp(inputs, ideal, np.arange(len(ideal)))).astype(int)
    assert np.mean((codes - ideal)[indices] ** 2) < 1.02 * ALLOWED
    used = slice(indices[0], indices[-1] + 1)
    straight, rounded = (
        best_split(table, used, width=code_bits, lut_inputs=4).luts(code_bits, 4)
        for table in (codes, np.rint(ideal).astype(int))
    )
    assert straight < 0.8 * rounded


def test_a_budget_that_no_line_keeps_gives_plain_rounding():
    ideal = ideal_codes(47, 27, 11)
    assert straightened(ideal, 2047, 0.05).tolist() == np.rint(ideal.clip(-1, 2048)).tolist()
