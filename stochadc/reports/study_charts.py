"""Every chart of the report: an evaluation's own, and those of the studies around its plan."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from stochadc.model import studies
from stochadc.model.evaluation import Evaluation
from stochadc.model.evaluation.charts import HARDWARE, Chart, Curves, scaled
from stochadc.model.evaluation.result_charts import chart_makers
from stochadc.model.evaluation.summary import WEAK_CHIP
from stochadc.model.information import blind_stretches
from stochadc.model.plan import Plan
from stochadc.model.spec.units import prefixed_unit

Charts = dict[str, Chart]
_MOST_SHADED = 200


def report_charts(evaluation: Evaluation, progress: Callable[[float], None] = lambda share: None) -> Charts:
    """Run the studies with the evaluation's seed and number of chips."""
    plan, seed = evaluation.plan, evaluation.seed
    chips = len(evaluation.ramp_enob.values) if evaluation.ramp_enob else None
    plain = windowed = studies.without_prior(plan)
    if plan.spec.backend.calibration == "prune":
        windowed = studies.variant(plan, {"backend.calibration": None, "backend.keep": None})
    groups: list[Callable[[], Charts]] = [
        lambda: {name: make() for name, make in chart_makers(evaluation).items()},
        partial(error_by_input, windowed if evaluation.mse is None or windowed is not plain else plan, seed),
        partial(_error_by_size, windowed, seed),
        partial(_faults, plain, seed, chips),
        partial(_misjudged_yield, evaluation),
        partial(_symbol_errors, windowed, seed),
        partial(_information, plan),
    ]
    charts: Charts = {}
    for done, group in enumerate(groups, 1):
        charts |= group()
        progress(done / len(groups))
    return charts


def error_by_input(plan: Plan, seed: int) -> Charts:
    ladder, (bias, rms) = plan.ladder, studies.input_curves(plan, seed)
    factor, unit = prefixed_unit(float(rms[HARDWARE].y.max()), ladder.unit)
    stretch, input_unit = prefixed_unit(5 * max(abs(ladder.low), abs(ladder.high)), ladder.unit)
    bias, rms = (scaled(curves, x=stretch, y=factor) for curves in (bias, rms))
    blind, label = (blind_stretches(ladder) * stretch).tolist(), f"input ({input_unit})"
    errors = Chart("Error", label, f"rms error ({unit})", rms, blind=blind * (len(blind) <= _MOST_SHADED))
    wide = _sampled(rms).max() > 2 * rms[HARDWARE].y.max()
    return {"error": _fitted(errors, log=wide), "bias": Chart("Bias", label, f"bias ({unit})", bias)}


def _error_by_size(plan: Plan, seed: int) -> Charts:
    windows, redundancies = studies.window_curves(plan, seed), studies.redundancy_curves(plan, seed)
    factor, unit = prefixed_unit(float(_sampled(windows).min()), plan.ladder.unit)
    label = f"rms error ({unit})"
    by_window = Chart("Window", "levels in the window", label, scaled(windows, y=factor))
    by_redundancy = Chart("Redundancy", "comparators a level", label, scaled(redundancies, y=factor), log_x=True)
    return {"window": _fitted(by_window, log=False), "redundancy": _fitted(by_redundancy, log=True)}


def _faults(plan: Plan, seed: int, chips: int | None) -> Charts:
    panels = {
        "noise": ("Comparator noise", "rms noise / σ", studies.noise_curves(plan, seed, chips=chips)),
        "stuck": ("Stuck comparators", "chance of being stuck (%)", studies.stuck_curves(plan, seed, chips=chips)),
        "bow": ("A bowed reference ladder", "sag in the middle / σ", studies.bow_curves(plan, seed, chips=chips)),
        "misjudged": (
            "A misjudged σ",
            "σ in silicon / σ in the spec",
            studies.misjudged_curves(plan, seed, chips=chips),
        ),
    }
    # One scale for all four, so that a small effect looks small.
    curves = [curve for *_, own in panels.values() for curve in own.values()]
    ends = np.concatenate(
        [curve.y + sign * curve.error for curve in curves if curve.error is not None for sign in (-1, 1)]
    )
    limits = float(ends.min()) - 0.1, float(ends.max()) + 0.1
    return {
        name: Chart(title, label, "median ramp ENOB", own, ylim=limits) for name, (title, label, own) in panels.items()
    }


def _misjudged_yield(evaluation: Evaluation) -> Charts:
    if not evaluation.delivered_enob:
        return {}
    target = evaluation.target_enob
    target = round(evaluation.delivered_enob.quantile(WEAK_CHIP), 2) if target is None else target
    chips = len(evaluation.delivered_enob.values)
    curves = scaled({HARDWARE: studies.misjudged_yield(evaluation.plan, target, evaluation.seed, chips=chips)}, y=100)
    title = f"Yield at {target:g} bits {'after' if evaluation.calibrated_ramp_enob else 'without'} calibration"
    return {"misjudged_yield": Chart(title, "σ in silicon / σ in the spec", "yield (%)", curves, ylim=(-3, 103))}


def _symbol_errors(plan: Plan, seed: int) -> Charts:
    curves = studies.symbol_curves(plan, studies.rms_error(plan, 2000, seed).value, seed)
    label = "equally likely symbols across the range"
    return {"symbols": Chart("Detection", label, "symbol error rate", curves, log_y=bool(curves[HARDWARE].y.all()))}


def _information(plan: Plan) -> Charts:
    law = plan.ladder.decisions.typical
    one = Chart("One comparator", "(x − v) / σ", "I σ²", studies.comparator_curves(law))
    array = Chart("Levels from −6σ to 6σ", "x / σ", "I σ Δv / r", studies.spacing_curves(plan.ladder))
    if law.bounded:  # its information has no limit at its ends
        one, array = replace(one, ylim=(0, 3)), replace(array, ylim=(0, 8))
    return {"comparator_information": one, "array_information": array}


def _sampled(curves: Curves) -> np.ndarray:
    return np.concatenate([curve.y for curve in curves.values() if curve.error is not None])


def _fitted(chart: Chart, *, log: bool) -> Chart:
    """A bound can be astronomically large where the ladder is blind, and must not set the scale."""
    values = _sampled(chart.curves)
    if not (values > 0).any():
        return chart
    lowest = float(np.quantile(values[values > 0], 0.01)) / 1.3 if log else 0
    return replace(chart, log_y=log, ylim=(lowest, float(values.max()) * 1.25))
