# amaranth: UnusedElaboratable=no
"""From a requirement to the cheapest array and backend that meet it.

The bound and the forecast size the ladders, the area estimate prices their backends, and the bit-true model confirms
the best few on fresh chips.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stochadc.hdl.core import Core
from stochadc.hdl.synthesis.estimate import estimate_cells
from stochadc.model.evaluation.charts import Chart, Curve, scaled
from stochadc.model.evaluation.chip_figures import Spread
from stochadc.model.output_files import PathName, replacing
from stochadc.model.plan import Plan

from .comparator_size import best_size, flash_converters
from .design_file import spec_text
from .design_search import Search
from .design_summary import design_summary
from .prediction import impossible, rough_comparators
from .requirement import Requirement, sndr_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Candidate", "Design", "Requirement", "design"]


@dataclass(frozen=True, eq=False, repr=False)
class Candidate:
    """An array and its backend, confirmed by simulation."""

    requirement: Requirement  # with this candidate's comparator size
    plan: Plan
    enobs: Spread  # on a ramp or a sine, as the requirement has it

    def __repr__(self) -> str:
        return f"<Candidate {self.name}>"

    @property
    def name(self) -> str:
        backend = self.plan.spec.backend
        style = "pruned" if backend.calibration == "prune" else backend.select
        return f"{self.plan.levels} x {self.plan.redundancy} {style}"

    @cached_property
    def estimates(self) -> dict[str, float]:
        """The area and the energy with a cell library, and otherwise the backend's cells."""
        return self.requirement.prices.estimates(self.plan)

    @property
    def cells(self) -> int:
        return estimate_cells(self.plan)

    @cached_property
    def latency(self) -> int:
        return Core(self.plan).latency

    @property
    def cost(self) -> float:
        """Of the comparators and the backend: in µm² with a cell library, and otherwise in cells."""
        return self.estimates.get("area_um2") or self.requirement.prices.total(self.plan, self.estimates["cells"])

    def figures(self) -> dict[str, Any]:
        plan, need, median = self.plan, self.requirement, self.enobs.median.value
        figures = {
            "levels": plan.levels,
            "redundancy": plan.redundancy,
            "comparators": plan.comparators,
            "size": need.size,
            "first": plan.spec.array.first,
            "spacing": plan.spec.array.spacing,
            "window": plan.window,
            "stride": plan.stride,
            "select": plan.spec.backend.select,
            "calibration": plan.spec.backend.calibration,
            "keep": plan.spec.backend.keep,
            "code_bits": plan.code_bits,
            "cost": self.cost,
            "latency": self.latency,
            "chips": len(self.enobs.values),
            "yield": self.enobs.share_reaching(need.bits).value,
        }
        figures |= {"sine_sndr_db": float(sndr_of(median))} if need.sine else {"ramp_enob": median}
        return figures | self.estimates


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The cheapest candidate and the others that passed. `flash` is the conventional one, if sizes were searched."""

    requirement: Requirement
    chosen: Candidate
    runners_up: tuple[Candidate, ...]
    flash: Candidate | None = None

    def __repr__(self) -> str:
        return f"<Design {self.chosen.name}, for {self.requirement.goal}>"

    @property
    def candidates(self) -> list[Candidate]:
        """The chosen one, the runners-up, and the flash converter."""
        return list(dict.fromkeys(filter(None, [self.chosen, *self.runners_up, self.flash])))

    def figures(self) -> dict[str, Any]:
        return self.chosen.figures() | {
            "family": self.chosen.plan.spec.backend.family,
            "assumed": self.chosen.requirement.assumed,
            "runners_up": [one.figures() for one in self.runners_up],
            **({"flash": self.flash and self.flash.figures()} if self.requirement.pelgrom else {}),
        }

    def summary(self) -> str:
        return design_summary(self)

    def plot(self) -> Figure:
        """Each candidate's yield against the ENOB or the SNDR."""
        need, curves = self.requirement, {}
        for place, one in enumerate(self.candidates, 1):
            bits = np.linspace(one.enobs.values.min() - 0.05, one.enobs.values.max() + 0.05, 200)
            shares = map(one.enobs.share_reaching, bits)
            curves[f"{place}: {one.name}"] = Curve.measured(sndr_of(bits) if need.sine else bits, shares)
        title = "Yield after calibration" if need.calibrates else "Yield without calibration"
        label, marks = "sine SNDR (dB)" if need.sine else "ramp ENOB", {"target": need.sndr or need.bits}
        return Chart(title, label, "chips that reach it (%)", scaled(curves, y=100), marks=marks).plot()

    def save(self, path: PathName) -> None:
        """Write the chosen spec, with comments."""
        chosen = self.chosen
        text = spec_text(chosen.plan, chosen.requirement, chosen.figures(), Path(path).resolve().parent)
        with replacing(path, chosen.plan, self.requirement.files) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")


def design(
    requirement: Requirement, *, seed: int = 0, progress: Callable[[float], None] = lambda share: None
) -> Design:
    """The cheapest confirmed design, comparators and backend together. Raises `CheckError` if there is none."""
    need, flash = requirement, None
    if need.pelgrom:
        flashes = [Candidate(*found) for found in flash_converters(need, seed)]
        flash = min(flashes, key=lambda one: one.cost, default=None)
        need = replace(need, size=best_size(need, seed))
    search, distinct = Search(need, seed), {}
    # The rough number is never this far above the truth, so a hopeless request need not wait for the search.
    options = search.options() if rough_comparators(need) <= 4 * need.max_comparators + 16 else []
    for done, option in enumerate(options):
        progress((done + 1) / (len(options) + 1))
        if confirmed := search.confirm(option):
            distinct[confirmed[0].fingerprint] = Candidate(need, *confirmed)
    # The flash converter is only a yardstick where it would overrule the user's own keys.
    competes = flash and all(flash.requirement.given.get(key) == value for key, value in requirement.given.items())
    ranked = sorted(filter(None, [*distinct.values(), flash if competes else None]), key=lambda one: one.cost)
    if not ranked:
        raise impossible(need, search.aim)
    return Design(requirement, ranked[0], tuple(one for one in ranked[1:] if one is not flash), flash)
