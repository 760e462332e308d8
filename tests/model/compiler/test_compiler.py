import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats
from support import make_plan, make_spec, specs

from stochadc.model import golden
from stochadc.model.compiler import belongs_to_one_chip, calibrated_plan, compile_plan
from stochadc.model.compiler.weighted_plans import slope_table
from stochadc.model.errors import InputError
from stochadc.model.statistics.inversion import invert_count

PAM4 = {"detect": {"symbols": [3.25, 4.25, 5.25, 6.25]}}
NARROW = {"prior": {"distribution": "normal", "sigma": 0.2}}


@settings(max_examples=60)
@given(specs())
def test_the_end_words_saturate_and_no_word_overflows(spec):
    plan = compile_plan(spec)
    bits = np.random.default_rng(0).random((200, plan.comparators)) < np.linspace(0, 1, 200)[:, None]
    codes, clipped = golden.convert(plan, bits ^ spec.array.inverted)
    assert (codes[0], codes[-1], clipped[0], clipped[-1]) == (0, plan.max_code, True, True)
    assert codes.min() >= 0 and codes.max() <= plan.max_code
    assert compile_plan(spec).fingerprint == plan.fingerprint


def test_the_slope_table_holds_equation_10():
    overdrives = np.array([1.5, 0.5, -0.5, -1.5])
    expected = stats.norm.pdf(overdrives) / (stats.norm.cdf(overdrives) * stats.norm.sf(overdrives))
    np.testing.assert_allclose(slope_table(make_plan(9, 2).ladder, 4), [expected])
    uneven = make_plan([0, 1, 2, 3, 5, 9], 8, window=4, estimator="linear")
    np.testing.assert_allclose(slope_table(uneven.ladder, 4)[0], expected)
    assert len(np.unique(uneven.weights, axis=0)) == 3


@pytest.mark.parametrize(
    ("keys", "absolute"),
    [
        ({}, False),
        ({"offsets": {"distribution": "uniform"}}, True),
        ({"weights": "unit"}, True),
        ({"estimator": "map"}, True),
    ],
)
def test_the_default_index(keys, absolute):
    assert make_plan(16, 8, **keys).absolute == absolute


@pytest.mark.parametrize("estimator", ["ml", "mmse", "mmae", "map", "detect"])
@pytest.mark.parametrize("name", ["normal", "uniform"])
@pytest.mark.parametrize("sigma", [1e-4, 0.1, 1.0])
def test_absolute_tables_rise_however_sparse_the_ladder_or_narrow_the_prior(estimator, name, sigma):
    keys = {"weights": "unit", "offsets": {"distribution": name}, "sections": PAM4 | NARROW}
    plan = make_plan(10, 16, sigma, estimator=estimator, **keys)
    assert (np.diff(plan.output.table) >= 0).all() and 0 <= plan.output.table[0] < plan.output.table[
        -1
    ] <= plan.max_code
    assert plan.output.clips[[0, -1]].all() and not plan.output.clips[16:-16].any()


@pytest.mark.parametrize("estimator", ["mmse", "mmae", "map"])
def test_a_blind_stretch_reads_as_its_middle(estimator):
    plan = make_plan([0, 1, 3, 8], 5, 0.01, estimator=estimator, code_bits=16)
    assert plan.volts(plan.output.table[[5, 10, 15]]) == pytest.approx([0.5, 2, 5.5], abs=0.01)


def test_a_likelier_symbol_takes_more_of_the_counts():
    def share(probabilities):
        sections = {"detect": {"symbols": [4, 5], "probabilities": probabilities}}
        return (make_plan(10, 8, estimator="detect", weights="unit", sections=sections).output.table == 0).sum()

    assert share([0.99, 0.01]) > share(None) > share([0.01, 0.99])


def test_a_narrow_prior_gets_a_finer_code():
    fine = make_plan(32, 32, estimator="mmse", sections={"prior": {"distribution": "normal", "sigma": 0.02}})
    assert fine.code_bits >= make_plan(32, 32, estimator="mmse").code_bits + 2


@pytest.mark.parametrize("select", ["exact", "vote"])
def test_a_learned_table_is_told_from_the_nominal_one(select):
    spec = make_spec(32, 16, select=select)
    assert not any(map(belongs_to_one_chip, [compile_plan(spec), calibrated_plan(spec)]))
    assert belongs_to_one_chip(calibrated_plan(spec, invert_count(compile_plan(spec).ladder) + 0.05))


@pytest.mark.parametrize(
    ("levels", "keys", "message"),
    [
        ([0, 1, 3], {"weights": "likelihood"}, "uneven ladder"),
        (16, {"weight_bits": 12}, "use fewer"),
        (16, {"estimator": "mmse", "output": "index"}, "lives in the output table"),
        (16, {"estimator": "mmse", "sections": {"prior": {"range": [14, 90]}}}, "must lie in the range"),
    ],
)
def test_refusals(levels, keys, message):
    with pytest.raises(InputError, match=message):
        make_plan(levels, 64, **keys)


def detector(levels, symbols, **array):
    return make_plan(levels, 8, 0.1, array=array, estimator="detect", sections={"detect": {"symbols": symbols}})


@pytest.mark.parametrize("symbols", [[20, 30], [-5, 12], [2, 3, 50], [-2, -1, 3]])
def test_symbols_outside_the_range_are_refused(symbols):
    with pytest.raises(InputError, match=r"detect\.symbols: .* must lie in the range, 0 V to 7 V"):
        detector(8, symbols)


def test_so_are_symbols_that_no_comparator_tells_apart():
    with pytest.raises(InputError, match="must lie in the thresholds' reach"):
        detector(8, [3, 20, 30], range=[0, 40])


@pytest.mark.parametrize(("levels", "symbols"), [(3, [-0.5, 0.5, 1.5, 2.5]), (1, [-1, 1])])
def test_a_slicer_keeps_its_outermost_symbols(levels, symbols):
    plan = detector(levels, symbols)
    bits = np.repeat(np.array(symbols)[:, None] > np.arange(levels), 8, axis=1)
    assert list(plan.volts(golden.convert(plan, bits)[0])) == symbols


@pytest.mark.parametrize("select", ["exact", "vote"])
@pytest.mark.parametrize("estimator", ["ml", "linear", "mmse", "map", "detect"])
def test_picoseconds_give_the_plan_that_volts_give(estimator, select):
    def plan(size):
        offsets = {"sigma": 0.7 * size, "noise": 0.2 * size, "distribution": "logistic"}
        sections = {"detect": {"symbols": [symbol * size for symbol in PAM4["detect"]["symbols"]]}}
        keys = {"array": {"spacing": size}, "offsets": offsets, "sections": sections}
        return make_plan(12, 8, estimator=estimator, select=select, **keys)

    assert plan(1e-13).fingerprint == plan(1.0).fingerprint


@pytest.mark.parametrize(
    ("array", "keys", "fingerprint"),
    [
        ((16, 64, 0.2), {"window": 3}, "cc941f7da13e"),
        ((16, 64, 0.2), {"window": 3, "calibration": "table"}, "ec7939e928b4"),
        ((32, 32, 1.0), {}, "4b571433df01"),
        ((20, 5, 0.7), {"estimator": "linear"}, "1894f7ab5ba1"),
        ((20, 5, 0.7), {"estimator": "mmse"}, "0f9466e3d350"),
        ((50, 12, 1.7), {"select": "fold"}, "0e92f4580808"),
    ],
)
def test_a_stored_spec_keeps_the_constants_that_chips_were_built_with(array, keys, fingerprint):
    assert make_plan(*array, offsets={"mean": 0.1, "noise": 0.05}, **keys).fingerprint.startswith(fingerprint)
