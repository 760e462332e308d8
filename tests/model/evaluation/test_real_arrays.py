"""The chip simulator against an independent one, and what `evaluate` makes of a real array's effects."""

from dataclasses import replace

import numpy as np
import pytest
from independent_chip import plain_scores
from scipy import stats

from stochadc.model import studies
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.evaluation import evaluate
from stochadc.model.evaluation.chip_figures import chip_enob
from stochadc.model.evaluation.fit_limits import mean_limit, sigma_limits
from stochadc.model.evaluation.result_charts import chart_makers
from stochadc.model.evaluation.staircase import sine_sndr_db

FAST = {"frequency": 1e8}
QUICK = {"samples": 2000, "chips": 40}


def sections(array=(), offsets=(), **others):
    return {
        "array": {"levels": 12, "spacing": 1.0, "redundancy": 12, "range": (0.0, 11.0), **dict(array)},
        "offsets": {"sigma": 0.7, **dict(offsets)},
        **others,
    }


# Each effect is large enough to cost a third of a bit or more.
EFFECTS = {
    "by reference": sections(
        offsets={"sigma": [[0, 0.5], [11, 2]], "mean": [[0, -1], [11, 1]], "noise": [[0, 1], [9, 0]]}
    ),
    "shared": sections(offsets={"shared": 0.4}),
    "bow": sections({"bow": 0.4}),
    "stuck": sections(offsets={"stuck": 0.1}, backend={"select": "vote"}),
    "jitter": sections(timing=FAST | {"jitter": 8e-11}),
    "skew": sections(timing=FAST | {"skew": 4e-10}),
    "level_skew": sections(timing=FAST | {"level_skew": 1.5e-10}),
    "drift": sections(offsets={"noise": 0.05, "drift": 0.15}, backend={"calibration": "table"}),
    "prune": sections(offsets={"drift": 0.1, "stuck": 0.05}, backend={"calibration": "prune", "keep": 63}),
}


@pytest.mark.parametrize(
    ("effect", "sine"),
    [(effect, False) for effect in EFFECTS] + [("bow", True), ("level_skew", True), ("jitter", True)],
)
def test_chips_score_as_the_independent_simulators_do(effect, sine):
    plan = compile_plan(EFFECTS[effect])
    calibrated = plan.spec.backend.calibration != "none"
    own = np.array([chip_enob(Chip.draw(plan, seed), calibrated=calibrated, sine=sine) for seed in range(100)])
    plain = plain_scores(EFFECTS[effect], plan, 70, sine=sine, samples=500)
    assert stats.ttest_ind(own, (plain - 1.761) / 6.021 if sine else plain, equal_var=False).pvalue > 0.002


def test_a_delay_common_to_all_comparators_costs_a_sine_nothing():
    chip = Chip.draw(sections({"redundancy": 200, "range": (2.0, 9.0)}, timing=FAST))
    assert sine_sndr_db(replace(chip, delays=2e-11)) == pytest.approx(sine_sndr_db(chip), abs=0.1)


def test_jitter_limits_the_sndr_as_the_textbook_says():
    array = {"levels": 1023, "spacing": 1, "redundancy": 1, "range": (-0.5, 1022.5)}
    result = evaluate(sections(array, {"sigma": 0.01}, timing=FAST | {"jitter": 1e-10}), samples=20_000, chips=2)
    assert len(result.sndr_by_frequency) == 7
    for frequency, sndr in result.sndr_by_frequency.items():
        assert sndr.value == pytest.approx(-10 * np.log10((2 * np.pi * frequency * 1e-10) ** 2 + 10**-6.196), abs=0.05)
    assert result.mse.value == pytest.approx(1023**2 / 12 / 4**result.ramp_enob.median.value, rel=0.05)


def test_the_budget_is_what_leaving_each_effect_out_of_the_spec_gains():
    def mean_enob(**offsets):
        return plain_scores(spec := sections(offsets=offsets), compile_plan(spec), 150, samples=300).mean()

    result = evaluate(sections(offsets={"shared": 0.4, "noise": 0.02, "drift": 1}), **QUICK)
    budget, bare = result.figures()["error_budget"], mean_enob()
    assert list(budget) == ["offsets", "noise", "shared"]
    assert budget["offsets"] == pytest.approx(np.log2(145) - bare, abs=0.15)
    assert budget["shared"] == pytest.approx(bare - mean_enob(shared=0.4), abs=0.15)
    assert abs(budget["noise"]) < 0.01 and "shared offsets" in result.summary()


def test_a_detectors_error_rate_counts_the_flaws():
    keys = {"backend": {"estimator": "detect"}, "detect": {"symbols": [3, 5, 7]}}
    sound, bowed = (evaluate(sections({"bow": bow}, **keys), samples=2000).symbol_error_rate.value for bow in (0, 1))
    assert sound < 0.001 and 0.12 < bowed < 0.3


@pytest.fixture
def measured(tmp_path):
    runs = np.random.default_rng(0).normal(0, 0.7, 50)
    np.savetxt(tmp_path / "runs.txt", runs)
    return sections({"redundancy": 40}) | {"offsets": {"file": tmp_path / "runs.txt"}}, runs


def test_the_fits_limits_are_the_textbook_intervals(measured):
    spec, runs = measured
    fit = compile_plan(spec).ladder.fit_error
    assert mean_limit(fit) == pytest.approx(stats.t.ppf(0.975, 49) * stats.sem(runs), rel=0.01)
    assert sigma_limits(fit) == pytest.approx(np.sqrt(49 / stats.chi2.ppf(0.05, 49)), rel=0.02)


def test_a_short_file_lowers_the_yield_unless_the_mean_is_stated(measured):
    spec, _ = measured
    doubtful = evaluate(spec, target_enob=4.2, **QUICK)
    stated = evaluate(spec | {"offsets": spec["offsets"] | {"mean": 0}}, target_enob=4.2, **QUICK)
    assert doubtful.chip_yield.value < 0.2 and min(doubtful.fitted_yield.value, stated.chip_yield.value) > 0.85
    assert doubtful.error_budget["fit"].value > 3 * stated.error_budget["fit"].value > 0


def test_silicon_with_a_wider_sigma_loses_the_yield_that_the_report_says():
    plan = compile_plan(sections())
    curve = studies.misjudged_yield(plan, 3.9, 0)
    shares = dict(zip(curve.x, curve.y, strict=True))
    plain = plain_scores(sections(offsets={"sigma": 1.05}), plan, 200, samples=300)
    assert shares[1.5] == pytest.approx(np.mean(plain >= 3.9), abs=0.12) and shares[1.5] < shares[1] - 0.25


def test_the_typical_chips_charts_agree_with_its_thresholds():
    array = {"levels": 31, "first": 1, "spacing": 1, "redundancy": 1, "range": (0, 32)}
    result = evaluate(sections(array, {"sigma": 0.08}, backend={"estimator": "mmse"}), **QUICK)
    charts = {name: next(iter(make().curves.values())) for name, make in chart_makers(result).items()}
    widths = np.diff(result.typical_chip.thresholds.ravel())
    np.testing.assert_allclose(charts["dnl"].y, widths / widths.mean() - 1, atol=0.01)
    np.testing.assert_allclose(charts["inl"].y, np.cumsum(widths / widths.mean() - 1), atol=0.01)
    rest = np.sum(10 ** (charts["spectrum"].y / 10)) - 1
    assert -10 * np.log10(rest) == pytest.approx(sine_sndr_db(result.typical_chip), abs=0.1)
    assert result.plot("inl").axes[0].get_ylabel() == "INL (LSB)" and len(repr(result)) < 80
