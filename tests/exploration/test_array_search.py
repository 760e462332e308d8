import numpy as np
import pytest
from support import make_plan

from stochadc.exploration.array_search import ArraySearch
from stochadc.exploration.requirement import Requirement
from stochadc.model.chip import Chip
from stochadc.model.compiler.sizing import calibrated_error
from stochadc.model.evaluation.chip_figures import chip_enob


@pytest.mark.parametrize("array", [(40, 1, 0.01), (40, 1, 1.0), (12, 20, 0.3), (1, 300)])
def test_the_calibrated_error_is_that_of_simulated_chips(array):
    plan = make_plan(
        *array,
        calibration="table",
        window=array[0],
        code_bits=16,
        array={"range": [0.2, 1.2] if array[0] == 1 else [2, 9]},
    )
    enobs = np.array([chip_enob(Chip.draw(plan, seed), calibrated=True) for seed in range(300)])
    assert calibrated_error(plan.ladder) == pytest.approx(np.mean(plan.ladder.span**2 / 12 / 4**enobs), rel=0.1)


def test_good_comparators_make_an_ordinary_flash():
    need = Requirement(enob=5, range=(0, 1), offsets={"sigma": 1e-4})
    best = ArraySearch(need).shapes(need.error * 1.02)[0]
    assert (best.levels, best.redundancy) in [(31, 1), (32, 1)]


def test_poor_comparators_need_what_the_bound_says():
    need = Requirement(enob=6, range=(0, 1), offsets={"sigma": 0.02})
    search = ArraySearch(need)
    shapes = search.shapes(need.error)
    for shape in shapes:
        fewer = shape._replace(levels=shape.levels - 1, redundancy=shape.redundancy - 1)
        assert search.error(shape) <= need.error < search.error(fewer)
    # The count's variance on a dense ladder, reached to within one comparator a level and the ends' share.
    best, dense = shapes[0], 0.02 / np.pi**0.5 / need.error
    assert abs(best.comparators - dense) <= best.levels + best.redundancy


def test_the_ladder_moves_with_the_offsets_mean():
    need = Requirement(enob=4, range=(1, 2), offsets={"sigma": 0.05, "mean": 0.3})
    search = ArraySearch(need)
    array = need.spec(search.geometries.keys(search.shapes(need.error)[0])).array
    assert array.first + array.spacing * (array.levels - 1) / 2 == pytest.approx(1.2, abs=1e-4)
