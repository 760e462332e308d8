"""From a requirement to the cheapest array and backend that meet it.

The bound and the forecast size the ladders, the area estimate prices their backends, and the bit-true model confirms
the best few on fresh chips.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from stochadc.hdl.core import Core
from stochadc.model.errors import CheckError
from stochadc.model.evaluation.chip_figures import Spread
from stochadc.model.output_files import replacing
from stochadc.model.plan import Plan

from .design_file import spec_text
from .design_search import Search
from .requirement import Requirement

__all__ = ["Candidate", "Design", "Requirement", "design"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """An array and its backend, confirmed by simulation."""

    plan: Plan
    cells: int  # estimated
    latency: int
    enobs: Spread

    def figures(self, need: Requirement) -> dict[str, Any]:
        plan = self.plan
        return {
            "levels": plan.levels,
            "redundancy": plan.redundancy,
            "comparators": plan.comparators,
            "first": plan.spec.array.first,
            "spacing": plan.spec.array.spacing,
            "window": plan.window,
            "select": plan.spec.backend.select,
            "code_bits": plan.code_bits,
            "cells": self.cells,
            "latency": self.latency,
            "chips": len(self.enobs.values),
            "ramp_enob": self.enobs.median.value,
            "yield": self.enobs.share_reaching(need.enob).value,
        }


@dataclass(frozen=True, eq=False)
class Design:
    requirement: Requirement
    chosen: Candidate
    runners_up: tuple[Candidate, ...]

    def figures(self) -> dict[str, Any]:
        need = self.requirement
        return self.chosen.figures(need) | {
            "family": need.family,
            "runners_up": [one.figures(need) for one in self.runners_up],
        }

    def summary(self) -> str:
        need = self.requirement
        columns = {
            "": lambda row: "",
            "array": "{levels} x {redundancy}".format_map,
            "comparators": "{comparators}".format_map,
            "spacing": lambda row: f"{row['spacing'] * 1e3:.4g} mV" if row["spacing"] else "-",
            "window": "{window} {select}".format_map,
            "code bits": "{code_bits}".format_map,
            "cells": "{cells}".format_map,
            "latency": "{latency}".format_map,
            "ENOB": "{ramp_enob:.2f}".format_map,
            "yield": "{yield:.1%}".format_map,
        }
        rows = [[cell(one.figures(need)) for cell in columns.values()] for one in (self.chosen, *self.runners_up)]
        rows[0][0] = "chosen"
        widths = [max(map(len, column)) for column in zip(columns, *rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in (list(columns), *rows)]
        notes = [
            f"Cells are estimated for {need.family}, without block RAM. Latency is in clocks.",
            f"ENOB is the median ramp ENOB{' after calibration' * need.calibrated} of {len(self.chosen.enobs.values)} "
            f"simulated chips, and yield the share that reach {need.enob:g}.",
        ]
        if self.chosen.plan.fold and not need.stuck:
            notes.append("Folding is hurt more by stuck comparators; if you expect any, give their share with `stuck`.")
        return "\n".join([*lines, "", *notes])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the chosen spec, with comments."""
        text = spec_text(
            self.chosen.plan, self.requirement, self.chosen.figures(self.requirement), Path(path).resolve().parent
        )
        with replacing(path, self.chosen.plan) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")


def design(
    requirement: Requirement, *, seed: int = 0, progress: Callable[[float], None] = lambda share: None
) -> Design:
    """The cheapest confirmed design, a comparator being worth `comparator_cost` cells. Raises `CheckError` if none."""
    if requirement.rough_comparators(calibrated=requirement.calibrated) > 4 * requirement.max_comparators + 16:
        raise _impossible(requirement)
    search, distinct = Search(requirement, seed), {}
    options = search.options()
    for done, option in enumerate(options):
        progress((done + 1) / (len(options) + 1))
        if confirmed := search.confirm(option):
            plan, enobs = confirmed
            distinct[plan.fingerprint] = Candidate(plan, search.cells(plan), Core(plan).latency, enobs)
    if not distinct:
        raise _impossible(requirement)
    chosen, *others = sorted(
        distinct.values(), key=lambda one: requirement.comparator_cost * one.plan.comparators + one.cells
    )
    return Design(requirement, chosen, tuple(others))


def _impossible(need: Requirement) -> CheckError:
    """Names the term of the error that needs the most comparators."""
    own, calibrated = (need.rough_comparators(calibrated=way) for way in (need.calibrated, True))
    quiet = replace(need, offsets={**need.offsets, "noise": 0.0}).rough_comparators(calibrated=need.calibrated)
    if own > 2 * quiet:
        cause = f"the comparators' noise ({need.noise:g} V) limits it, and calibration cannot remove noise"
    elif own > 1.5 * calibrated:
        cause = f"the offsets (sigma {need.law.sigma:.3g} V) limit it; calibrated, it would need about {calibrated:.0f}"
    else:
        cause = "the steps between thresholds limit it"
    spare = [f"a yield of {need.share:.4g} takes more"] + ["stuck comparators take more still"] * bool(need.stuck)
    return CheckError(
        f"no array of up to {need.max_comparators} comparators reaches {need.enob:g} bits: "
        f"the average chip needs about {own:.0f} ({', '.join(spare)}); {cause}"
    )
