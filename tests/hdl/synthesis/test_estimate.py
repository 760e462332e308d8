"""The estimates that `design` ranks by, against synthesis."""

import re

import pytest
from cell_support import OSU, edited_library
from support import OSU_CELLS, make_plan

from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.synthesis import synthesize
from stochadc.hdl.synthesis.estimate import estimate_area, estimate_cells, estimate_energy
from stochadc.model.errors import InputError


@pytest.mark.parametrize(
    "backend",
    [
        {"family": "generic", "calibration": "table"},
        {"family": "ecp5", "select": "vote"},
    ],
)
def test_cells_are_within_a_fifth(backend):
    plan = make_plan(12, 6, window=4, **backend)
    assert estimate_cells(plan) == pytest.approx(synthesize(plan, route=False).cells, rel=0.2)


@pytest.mark.parametrize(
    ("levels", "redundancy", "backend"),
    [
        (20, 12, {"select": "vote", "mhz": 400}),
        (12, 8, {"select": "exact", "mhz": 200, "lanes": 2}),
        (6, 4, {"calibration": "table", "mhz": 300}),
    ],
)
def test_area_is_within_a_tenth_and_energy_within_a_third(levels, redundancy, backend):
    plan = make_plan(levels, redundancy, liberty=OSU_CELLS, **backend)
    measured = synthesize(plan)
    assert estimate_area(plan) == pytest.approx(measured.area_um2, rel=0.1)
    assert estimate_energy(plan) == pytest.approx(measured.pj_per_sample, rel=1 / 3)


def test_an_on_chip_core_can_be_laid_out_with_slow_adder_cells(tmp_path):
    text = OSU.read_text()
    adder = text[text.index("cell (FAX1)") : text.index("cell (HAX1)")]
    slower = re.sub(r"(?s)values \(.*?\)", lambda table: re.sub(r"\b0\.", "1.", table[0]), adder)
    slow = edited_library(tmp_path, (adder, slower))
    assert read_liberty(slow).full_adder.delay(0.1, 0.02) > 1
    assert estimate_area(make_plan(4, 4, calibration="on-chip", liberty=slow, mhz=100)) > 0


@pytest.mark.parametrize("estimate", [estimate_area, estimate_energy])
def test_area_and_energy_need_a_library(estimate):
    with pytest.raises(InputError, match=r"backend\.liberty"):
        estimate("16x8")
