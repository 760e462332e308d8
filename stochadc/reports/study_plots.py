"""The report's figures. Error bars and bands are one standard error."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from stochadc.model.evaluation import Evaluation, studies
from stochadc.model.evaluation.studies import Curves
from stochadc.model.information import blind_stretches
from stochadc.model.plan import Plan

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ["#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
_OWN = {"color": "#0072B2", "linewidth": 2.0}
_LIMIT = {"color": "black", "linestyle": "--", "linewidth": 1.0, "zorder": 3}
_STYLES = {studies.HARDWARE: _OWN, "this array": _OWN, "exact": _OWN, studies.BOUND: _LIMIT, "eq. 29": _LIMIT}
_CALIBRATED = ", calibrated"
_MILLI = 1e3
_MOST_SHADED = 200


def _figure(rows: int, columns: int, *, height: float = 3.3, sharex: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9.5, height * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, sharex=sharex).flat)


def _draw(axes: Axes, curves: Curves, *, scale: float = 1.0, legend: bool = True, **labels: str) -> None:
    families = [name for name in curves if name not in _STYLES and not name.endswith(_CALIBRATED)]
    for name, (x, y, error) in curves.items():
        family = name.removesuffix(_CALIBRATED)
        style: dict = _STYLES.get(family) or {"color": _COLOURS[families.index(family)], "linewidth": 1.2}
        style = style | ({"linestyle": ":"} if family != name else {})
        if error is not None and len(x) < 20:
            axes.errorbar(x, y * scale, error * scale, label=name, marker="o", markersize=3, capsize=2, **style)
            continue
        axes.plot(x, y * scale, label=name, **style)
        if error is not None:
            axes.fill_between(x, (y - error) * scale, (y + error) * scale, color=style["color"], alpha=0.2, linewidth=0)
    axes.set(**labels)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if legend and len(curves) > 1:
        axes.legend(fontsize="small", frameon=False)


def _fit_to_samples(axes: Axes, curves: Curves, *, log: bool = False) -> None:
    """A bound can be astronomically large where the ladder is blind, and must not set the scale."""
    values = np.concatenate([curve.y for curve in curves.values() if curve.error is not None]) * _MILLI
    axes.set_yscale("log" if log else "linear")
    if log:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    if len(values) and values.max() > 0:
        axes.set_ylim(np.quantile(values[values > 0], 0.01) / 1.3 if log else 0, values.max() * 1.25)


def information(plan: Plan) -> Figure:
    figure, (one, array) = _figure(1, 2)
    _draw(one, studies.comparator_curves(plan.ladder.law), title="One comparator", xlabel="(x − v) / σ", ylabel="I σ²")
    _draw(
        array, studies.spacing_curves(plan.ladder), title="Levels from −6σ to 6σ", xlabel="x / σ", ylabel="I σ Δv / r"
    )
    if plan.ladder.law.bounded:
        one.set_ylim(0, 3), array.set_ylim(0, 8)
    return figure


def error_by_input(plan: Plan, seed: int) -> Figure:
    bias, rms = studies.input_curves(plan, seed)
    figure, (upper, lower) = _figure(2, 1, height=2.7, sharex=True)
    _draw(upper, rms, scale=_MILLI, legend=False, ylabel="rms error (mV)")
    _draw(lower, bias, scale=_MILLI, legend=False, xlabel="input (V)", ylabel="bias (mV)")
    own = rms[studies.HARDWARE].y
    wide = max(curve.y.max() for curve in rms.values() if curve.error is not None) > 2 * own.max()
    _fit_to_samples(upper, rms, log=wide)
    # An estimator that is far off runs out of the lower panel, and leaves it readable for the others.
    reach = 2.5 * own.max() * _MILLI
    lower.set_ylim(*np.clip(lower.get_ylim(), -reach, reach))
    if len(stretches := blind_stretches(plan.ladder)) <= _MOST_SHADED:
        for number, (low, high) in enumerate(stretches):
            upper.axvspan(low, high, color="grey", alpha=0.15, linewidth=0, label=None if number else "blind")
    figure.legend(loc="outside upper center", handles=upper.get_legend_handles_labels()[0], ncols=6, frameon=False)
    return figure


def error_by_size(plan: Plan, seed: int) -> Figure:
    figure, (left, right) = _figure(1, 2)
    windows, redundancies = studies.window_curves(plan, seed), studies.redundancy_curves(plan, seed)
    _draw(left, windows, scale=_MILLI, title="Window", xlabel="levels in the window", ylabel="rms error (mV)")
    _draw(right, redundancies, scale=_MILLI, title="Redundancy", xlabel="comparators a level")
    _fit_to_samples(left, windows)
    _fit_to_samples(right, redundancies, log=True)
    left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    right.set_xscale("log", base=2)
    right.set_xticks(redundancies[studies.HARDWARE].x)
    right.xaxis.set_major_formatter(ScalarFormatter())
    right.xaxis.set_minor_formatter(NullFormatter())
    return figure


def chip_yield(evaluation: Evaluation) -> Figure:
    figure, (axes,) = _figure(1, 1)
    curves = {}
    for suffix, spread in (("", evaluation.ramp_enob), (_CALIBRATED, evaluation.calibrated_ramp_enob)):
        if spread:
            targets = np.linspace(spread.values.min() - 0.05, spread.values.max() + 0.05, 200)
            curves[studies.HARDWARE + suffix] = studies.Curve.measured(targets, map(spread.share_reaching, targets))
    _draw(axes, curves, scale=100, xlabel="ramp ENOB", ylabel="chips that reach it (%)")
    if evaluation.target_enob is not None and (share := evaluation.chip_yield):
        label = f"target: {share.value:.1%} ± {share.error:.1%}"
        axes.axvline(evaluation.target_enob, label=label, color="black", linestyle="--", linewidth=1)
        axes.legend(fontsize="small", frameon=False)
    return figure


def faults(plan: Plan, seed: int) -> Figure:
    figure, panels = _figure(2, 2, height=3)
    for axes, (study, title, label) in zip(
        panels,
        [
            (studies.noise_curves, "Comparator noise", "rms noise / σ"),
            (studies.stuck_curves, "Stuck comparators", "stuck (%)"),
            (studies.bow_curves, "A bowed reference ladder", "sag in the middle / σ"),
            (studies.misjudged_curves, "A misjudged σ", "σ in the spec / true σ"),
        ],
        strict=True,
    ):
        _draw(axes, study(plan, seed), title=title, xlabel=label, ylabel="median ramp ENOB")
    # One scale for all four, so that a small effect looks small.
    limits = np.array([axes.get_ylim() for axes in panels])
    for axes in panels:
        axes.set_ylim(limits.min(), limits.max())
    return figure


def symbol_errors(plan: Plan, seed: int) -> Figure:
    figure, (axes,) = _figure(1, 1)
    curves = studies.symbol_curves(plan, studies.rms_error(plan, 2000, seed).value, seed)
    _draw(axes, curves, xlabel="equally likely symbols across the range", ylabel="symbol error rate")
    if curves[studies.HARDWARE].y.all():
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
