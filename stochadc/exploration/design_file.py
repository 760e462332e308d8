"""The commented spec that `design` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from stochadc.model.errors import InputError
from stochadc.model.plan import Plan

from .requirement import Requirement


def spec_text(plan: Plan, need: Requirement, figures: Mapping[str, Any], folder: Path) -> str:
    """TOML for a file in `folder`. A spec whose offsets are a SciPy distribution has no such form."""
    document = tomlkit.document()
    conditions = " after calibration" * need.calibrated + f" with {need.stuck:.2%} of comparators stuck" * bool(
        need.stuck
    )
    for line in (
        "Written by `stochadc design`.",
        f"Asked: a ramp ENOB of {need.enob:g}{conditions}, on {need.share:.1%} of chips.",
        "Simulated: {yield:.1%} of {chips} chips reach it, and their median is {ramp_enob:.2f}.".format_map(figures),
        "Cost: {comparators} comparators, about {cells} cells, a latency of {latency} clocks.".format_map(figures),
    ):
        document.add(tomlkit.comment(line))
    comments = _comments(plan)
    for name in ("array", "offsets", "backend"):
        document[name] = table = tomlkit.table()
        for key, value in getattr(plan.spec, name).model_dump(exclude_unset=True, exclude_none=True).items():
            item = tomlkit.item(_plain(value, folder))
            table[key] = item.comment(comments[key]) if key in comments else item
    return tomlkit.dumps(document)


def _comments(plan: Plan) -> dict[str, str]:
    ladder = plan.ladder
    outside = int(
        (
            (ladder.levels + ladder.offsets.median < ladder.low) | (ladder.levels + ladder.offsets.median > ladder.high)
        ).sum()
    )
    return {
        "levels": f"{outside} of them lie beyond the range, to hold up its ends" if outside else "reference levels",
        "first": "volts",
        "spacing": f"volts: {(ladder.spacing or 0) / ladder.offsets.sigma:.3g} sigma",
        "redundancy": "comparators a level",
        "range": "the codes span these volts, and the ENOB holds over them",
        "noise": "rms volts",
        "window": "levels that the estimate uses",
        "select": 'smaller than "exact", but every stuck comparator moves a count'
        if plan.fold
        else "comparators outside the window do not enter the sum",
        "calibration": "each chip needs its own table, from `stochadc calibrate`",
        "code_bits": f"{plan.volts_per_code:.3g} V a code",
        "family": "what the logic is fitted to, and the cells counted for",
    }


def _plain(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        # A file beside the spec, or below it, can then move with it.
        path = value.resolve()
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    if hasattr(value, "logpdf"):
        raise InputError("a SciPy distribution cannot be written to a spec file; use `chosen.plan` from Python")
    return list(value) if isinstance(value, tuple) else value
