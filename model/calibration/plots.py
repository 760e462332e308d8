"""The picture of `Calibration.plot`."""

import numpy as np
from matplotlib.figure import Figure

from stochadc.model.spec.file import SpecLike, load_spec
from stochadc.model.spec.units import prefixed_unit

from .file import apply_calibration, starting_plan
from .result import Calibration


def plot_errors(calibration: Calibration, source: SpecLike) -> Figure:
    spec = load_spec(source, {"backend.output": None})
    plans = {"uncalibrated": starting_plan(spec, calibration), "calibrated": apply_calibration(spec, calibration)}
    ladder = plans["calibrated"].ladder
    rms = {name: calibration.mean_square_error(plan) ** 0.5 for name, plan in plans.items()}
    (across, input_unit), (up, error_unit) = (
        prefixed_unit(size, ladder.unit) for size in (ladder.span, max(rms.values()))
    )
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    axes = figure.subplots()
    for name, plan in plans.items():
        edges, outputs = calibration.steps(plan)
        inputs = np.repeat(edges, 2)[1:-1]
        shown = (inputs >= ladder.low) & (inputs <= ladder.high)
        errors = np.repeat(outputs, 2) - inputs
        label = f"{name}: {ladder.quantity(rms[name])} rms"
        axes.plot(across * inputs[shown], up * errors[shown], linewidth=0.7, label=label)
    axes.set(xlabel=f"input ({input_unit})", ylabel=f"error ({error_unit})")
    axes.legend(loc="upper right", ncols=2)
    axes.grid(alpha=0.3)
    return figure
