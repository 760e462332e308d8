"""The commented spec that `design` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from stochadc.model.errors import InputError
from stochadc.model.plan import Plan

from .requirement import ASSUMED, Requirement


def spec_text(plan: Plan, need: Requirement, figures: Mapping[str, Any], folder: Path) -> str:
    """TOML for a file in `folder`. A spec whose offsets are a SciPy distribution has no such form."""
    document, comments = tomlkit.document(), _comments(plan, need)
    median = "{sine_sndr_db:.1f} dB" if need.sine else "{ramp_enob:.2f}"
    area = "{backend_area_um2:.0f} um2 of logic" if plan.spec.backend.liberty else "{cells} cells"
    lines = [
        "Written by `stochadc design`.",
        f"Asked: {need.goal}{' after calibration' * need.calibrates}, on {need.share:.1%} of chips.",
        "Simulated: {yield:.1%} of {chips} chips reach it, and their median is " + median + ".",
        "Cost: {comparators} comparators, about " + area + ", a latency of {latency} clocks.",
    ]
    lines += ["Each comparator has {size:g} times the area of the one that was characterised."] * (need.size != 1)
    for line in lines:
        document.add(tomlkit.comment(line.format_map(figures)))
    for name, section in plan.spec:
        if section is None:
            continue
        document[name] = table = tomlkit.table()
        for key, value in section.model_dump(exclude_unset=True, exclude_none=True).items():
            item, comment = tomlkit.item(_plain(value, folder)), comments.get(f"{name}.{key}")
            table[key] = item.comment(comment) if comment else item
    return tomlkit.dumps(document)


def _comments(plan: Plan, need: Requirement) -> dict[str, str]:
    ladder, backend = plan.ladder, plan.spec.backend
    outside = int(((ladder.thresholds.medians < ladder.low) | (ladder.thresholds.medians > ladder.high)).sum())
    selections = {
        "exact": "comparators outside the window do not enter the sum",
        "vote": "a few comparators of each level pick the window, and only that is counted",
        "fold": 'smaller than "exact", but every stuck comparator moves a count',
    }
    learned = "mask" if backend.calibration == "prune" else "table"
    return {
        "array.levels": f"{outside} of them lie beyond the range, to hold up its ends"
        if outside
        else "reference levels",
        "array.first": ladder.unit,
        "array.spacing": f"{ladder.unit}: {(plan.spec.array.spacing or 0) / ladder.thresholds.sigma:.3g} sigma",
        "array.redundancy": "comparators a level",
        "array.range": "the codes span this, and the accuracy holds over it",
        "offsets.noise": f"{ladder.unit} rms",
        "offsets.drift": f"{ladder.unit} rms, after calibration",
        "offsets.stuck": "each comparator's chance of being dead",
        "backend.window": "levels that the estimate uses",
        "backend.stride": "levels by which the window moves at a time",
        "backend.select": selections[backend.select],
        "backend.calibration": f"each chip needs its own {learned}, from `stochadc calibrate`" * need.calibrates,
        "backend.keep": "comparators that stay switched on",
        "backend.code_bits": f"{ladder.quantity(plan.volts_per_code)} a code",
        "backend.family": "what the logic is fitted to, and the cells counted for",
    } | {key: f"assumed: {ASSUMED[key]:g} sigma; put your own figure here" for key in need.assumed}


def _plain(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        # A file beside the spec, or below it, can then move with it.
        path = value.resolve()
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    if hasattr(value, "logpdf"):
        raise InputError("a SciPy distribution cannot be written to a spec file; use `chosen.plan` from Python")
    return [_plain(item, folder) for item in value] if isinstance(value, tuple) else value
