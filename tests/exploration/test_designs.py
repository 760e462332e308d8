import re
import tomllib

import numpy as np
import pytest
from independent_chip import plain_scores
from support import OSU_CELLS

from stochadc.exploration.design import Requirement, design
from stochadc.exploration.design_search import Search
from stochadc.hdl.synthesis import synthesize
from stochadc.model.errors import CheckError, InputError


def requirement(enob=4, sigma=0.03, noise=None, **keys):
    keys = {"range": (0, 1), "offsets": {"sigma": sigma, "noise": noise}} | keys
    return Requirement(enob=enob, **keys)


def true_yield(candidate, offsets=None, chips=150):
    """On the independent simulator's chips, which have these offsets if they are not the spec's."""
    sections = candidate.plan.spec.model_dump(exclude_none=True)
    scores = plain_scores(sections | ({"offsets": offsets} if offsets else {}), candidate.plan, chips, samples=600)
    return np.mean(scores >= candidate.requirement.enob)


def offsets_file(folder, runs, mean):
    """Runs of N(0, 27 mV) whose mean came out this many standard errors off."""
    values = np.random.default_rng(runs).normal(0, 0.027, runs)
    np.savetxt(folder / "runs.txt", values - values.mean() + mean * 0.027 / runs**0.5)
    return {"file": folder / "runs.txt"}


@pytest.fixture(scope="module")
def on_cells(tmp_path_factory):
    cells = {"liberty": OSU_CELLS, "mhz": 200, "comparator_area": 150, "comparator_energy": 0.5}
    result = design(requirement(4.5, calibrated=True, **cells))
    result.save(path := tmp_path_factory.mktemp("design") / "adc.toml")
    return result, path


def test_a_calibrated_design_allows_for_noise_and_drift_and_says_so(on_cells):
    result, path = on_cells
    offsets = tomllib.loads(path.read_text())["offsets"]
    assert (offsets["noise"], offsets["drift"]) == (0.0009, 0.003) and "drift is assumed" in result.summary()
    assert all(true_yield(one) >= 0.88 for one in result.candidates[:2])
    assert len(result.plot().axes[0].lines) == len(result.candidates) + 1 and len(repr(result)) < 80
    assert requirement(calibrated=True, offsets={"sigma": 0.03, "noise": 0, "drift": 0}).assumed == {}


def test_on_standard_cells_a_tables_storage_loses_to_a_mask(on_cells):
    result, path = on_cells
    chosen = result.figures()
    assert chosen["calibration"] == "prune" and chosen["runners_up"][0]["calibration"] == "table"
    assert chosen["area_um2"] == pytest.approx(chosen["backend_area_um2"] + 150 * chosen["comparators"])
    assert chosen["pj_per_sample"] == pytest.approx(chosen["backend_pj_per_sample"] + 0.5 * chosen["keep"])
    assert synthesize(path).area_um2 == pytest.approx(chosen["backend_area_um2"], rel=0.15)


def test_a_design_from_a_short_file_holds_when_the_files_mean_is_off(tmp_path):
    chosen = design(requirement(4, offsets=offsets_file(tmp_path, 20, 1.8))).chosen
    assert true_yield(chosen, {"sigma": 0.027}) >= 0.88


def test_a_file_too_short_for_the_request_says_how_many_runs_would_do(tmp_path):
    with pytest.raises(CheckError, match=r"20 runs .* give `mean`") as refusal:
        design(requirement(5, offsets=(short := offsets_file(tmp_path, 20, 0))))
    assert Search(requirement(5, offsets=short | {"mean": 0}), 0).quote() < np.inf
    runs = int(re.search(r"About (\d+) runs", str(refusal.value))[1])
    assert runs < 300 and Search(requirement(5, offsets=offsets_file(tmp_path, runs, 0)), 0).quote() < np.inf


@pytest.mark.parametrize(("stuck", "styles"), [(None, {"exact", "vote"}), (0, {"exact", "vote", "fold"})])
def test_folding_needs_a_promise_that_no_comparator_fails(stuck, styles):
    assert {option.style for option in Search(requirement(stuck=stuck), 0).options()} == styles


def test_a_chance_of_less_than_one_dead_comparator_is_paid_for():
    part = {"backend": {"select": "fold"}}
    sound, frail = (design(requirement(4, 0.01, stuck=stuck, part=part)).chosen for stuck in (0, 0.01))
    assert sound.plan.comparators * 0.01 < 0.5
    assert true_yield(sound, {"sigma": 0.01, "stuck": 0.01}, 300) < 0.88 <= true_yield(frail, chips=300)


@pytest.mark.parametrize(
    "part",
    [
        {"array": {"redundancy": 2}, "backend": {"select": "exact", "weights": "unit"}},
        {"array": {"spacing": 0.07, "first": 0.01}, "backend": {"window": 5, "select": "vote", "voters": 5}},
        {"array": {"levels": (0.05, 0.2, 0.3, 0.45, 0.6, 0.7, 0.85, 0.95)}, "backend": {"code_bits": 6}},
        {"array": {"levels": 12, "redundancy": 30}, "backend": {"estimator": "mmse"}},
    ],
    ids=str,
)
def test_the_keys_of_a_partial_spec_are_kept(part):
    spec = design(requirement(3, 0.05, part=part)).chosen.plan.spec
    assert all(spec.model_dump()[name].items() >= section.items() for name, section in part.items())


def test_a_given_array_that_is_too_small_is_refused():
    with pytest.raises(CheckError, match="with the keys given"):
        design(requirement(5, part={"array": {"levels": 12, "redundancy": 3}}))


@pytest.mark.parametrize(("comparator_cost", "flash_wins"), [(0.1, True), (1000, False)])
def test_the_size_search_sets_a_conventional_flash_beside_its_choice(comparator_cost, flash_wins):
    result = design(requirement(3.7, 0.08, comparator_cost=comparator_cost, pelgrom=True))
    flash = result.flash
    assert flash.plan.levels in (15, 31) and flash.plan.redundancy == 1 and "flash" in result.summary()
    assert (result.chosen is flash) == flash_wins
    for one in dict.fromkeys([result.chosen, flash]):
        assert true_yield(one, {"sigma": 0.08 / one.requirement.size**0.5}) >= 0.88
    assert true_yield(flash, {"sigma": 0.08 / (flash.requirement.size / 2) ** 0.5}) < 0.88


@pytest.mark.parametrize(
    ("need", "cause"),
    [
        ({"enob": 10}, "the offsets .* limit it; calibrated, it would need"),
        ({"enob": 12, "noise": 0.01, "calibrated": True}, "noise .* limits it"),
        ({"enob": 12, "calibrated": True}, r"drift \(3 mV, assumed\) limits it"),
        ({"enob": 20, "sigma": 1e-9}, "the steps between thresholds"),
        ({"enob": 5, "max_comparators": 150}, "up to 150 comparators"),
        ({"enob": 7, "part": {"array": {"bow": 0.004}}}, "the bow takes .* `calibrated` removes it"),
        ({"enob": 7, "part": {"timing": {"frequency": 1e9, "jitter": 1e-12}}}, "the jitter takes 2.57 mV"),
    ],
)
def test_an_impossible_request_says_what_limits_it(need, cause):
    with pytest.raises(CheckError, match=cause):
        design(requirement(**need))


@pytest.mark.parametrize(
    ("need", "named"),
    [
        ({"enob": np.nan}, "enob"),
        ({"sndr": 30}, "either `enob` or `sndr`"),
        ({"share": 90}, "yield"),
        ({"range": (1, 0)}, "range"),
        ({"range": None}, "`range`"),
        ({"sigma": -1}, "sigma"),
        ({"family": "x"}, "family"),
        ({"comparator_area": 100}, "give `liberty`"),
        ({"part": {"array": {"redundency": 4}}}, "unknown key"),
        ({"part": {"array": {"levels": "many"}}}, "array.levels"),
        ({"part": {"array": {"first": 2}}}, "array.first"),
        ({"part": {"backend": {"window": -1}}}, "backend.window"),
        ({"part": {"levels": 4}}, "must be in a section"),
    ],
)
def test_a_bad_request_names_its_fault(need, named):
    with pytest.raises(InputError, match=named):
        design(requirement(**need))
