"""A design in words: a table of its candidates, and what the figures rest on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stochadc.model.evaluation.fit_limits import FIT_CONFIDENCE
from stochadc.model.evaluation.summary import fit_limits_text

from .prediction import floors, runs_needed
from .requirement import ASSUMED, Requirement

if TYPE_CHECKING:
    from .design import Design

Row = dict[str, Any]


def design_summary(result: Design) -> str:
    figures = [one.figures() for one in result.candidates]
    columns = _columns(result.requirement)
    rows = [["", *columns]]
    for one, row in zip(result.candidates, figures, strict=True):
        label = ", ".join(["chosen"] * (one is result.chosen) + ["flash"] * (one is result.flash))
        rows.append([label, *(cell(row) for cell in columns.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([*("  ".join(map(str.rjust, row, widths)) for row in rows), "", *_notes(result)])


def _columns(need: Requirement) -> dict[str, Callable[[Row], str]]:
    columns: dict[str, Callable[[Row], str]] = {"array": "{levels} x {redundancy}".format_map}
    columns["comparators"] = "{comparators}".format_map
    if need.pelgrom or need.size != 1:
        columns["size"] = "{size:g}".format_map
    columns["spacing"] = lambda row: need.ladder.quantity(row["spacing"], 4) if row["spacing"] else "-"
    columns["window"] = lambda row: f"prune to {row['keep']}" if row["keep"] else f"{row['window']} {row['select']}"
    columns["code bits"] = "{code_bits}".format_map
    if need.base.backend.liberty:
        columns |= {"backend um2": "{backend_area_um2:.0f}".format_map, "total um2": "{area_um2:.0f}".format_map}
        columns["pJ"] = "{pj_per_sample:.3g}".format_map
    else:
        columns |= {"cells": "{cells}".format_map, "cost": "{cost:.0f}".format_map}
    columns["latency"] = "{latency}".format_map
    columns |= {"SNDR": "{sine_sndr_db:.1f}".format_map} if need.sine else {"ENOB": "{ramp_enob:.2f}".format_map}
    return columns | {"yield": "{yield:.1%}".format_map}


def _notes(result: Design) -> list[str]:
    need = result.chosen.requirement
    backend, ladder = need.base.backend, need.ladder
    if backend.liberty:
        notes = [f"Area and energy a sample are estimated for {backend.mhz:g} MHz, before layout."]
        for name, value in (("area", need.comparator_area), ("energy", need.comparator_energy)):
            notes += [f"The comparators' {name} is left out; give `comparator_{name}`."] * (value is None)
    else:
        notes = [
            f"Cells are estimated for {backend.family}. The cost adds {need.comparator_cost:g} for each comparator."
        ]
    figure = "SNDR is the median, in dB," if need.sine else "ENOB is the median ramp ENOB"
    notes.append(
        f"{figure} of {len(result.chosen.enobs.values)} simulated chips{' after calibration' * need.calibrates}, "
        f"and yield the share that reach {need.sndr or need.enob:g}. Latency is in clocks."
    )
    if result.requirement.pelgrom:
        notes.append("Size is a comparator's area over the given one's, and multiplies its cost.")
        notes += ["No conventional flash converter meets the requirement."] * (not result.flash)
    for key, value in need.assumed.items():
        name = key.removeprefix("offsets.")
        notes.append(
            f"The {name} is assumed to be {ASSUMED[key]:g} sigma, {ladder.quantity(value)}; set it with `{name}`."
        )
    if ladder.fit_error:
        notes.append(f"The offsets file has {fit_limits_text(ladder)}. The chips are at those limits.")
        if (share := floors(need, 1 - FIT_CONFIDENCE).get("mean", 0) / need.error) > 0.3:
            runs = runs_needed(need, need.error)
            notes.append(
                f"That mean takes {share:.0%} of the error allowed; {runs} runs or `mean` would save comparators."
            )
    return notes + list(result.chosen.plan.ladder.notes)
