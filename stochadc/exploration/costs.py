"""What a converter costs: its comparators and its backend, in logic cells or, with a cell library, in µm²."""

from dataclasses import dataclass

from stochadc.hdl.synthesis.estimate import estimate_area, estimate_cells, estimate_energy
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec

_MOST = 1e9


@dataclass(frozen=True)
class Prices:
    """Of one comparator. Each grows in proportion to `size`."""

    cells: float = 0.0
    area: float | None = None  # µm²
    energy: float | None = None  # pJ a decision
    size: float = 1.0

    def check(self, spec: Spec) -> None:
        for name, value in (("cost", self.cells), ("area", self.area), ("energy", self.energy)):
            if value is not None and not 0 <= value <= _MOST:
                raise InputError(f"comparator {name} = {value}: must be from 0 to {_MOST:g}")
        if (self.area, self.energy) != (None, None) and not spec.backend.liberty:
            raise InputError("a comparator's area and energy are added to those of standard cells: give `liberty`")

    def comparator(self, spec: Spec) -> float:
        """In the unit that the spec's backend is priced in."""
        return self.size * ((self.area or 0.0) if spec.backend.liberty else self.cells)

    def total(self, plan: Plan, backend: float) -> float:
        """The backend's cost, and that of each lane's comparators."""
        return backend + self.comparator(plan.spec) * plan.comparators * plan.lanes

    def figures(self, plan: Plan, area: float, energy: float) -> dict[str, float]:
        """A backend's µm² and pJ a sample, and the totals with the comparators."""
        # A pruned chip clocks only the comparators that it keeps.
        clocked = plan.max_code if plan.spec.backend.calibration == "prune" else plan.comparators
        return {
            "backend_area_um2": area,
            "area_um2": self.total(plan, area),
            "backend_pj_per_sample": energy,
            "pj_per_sample": energy + (self.energy or 0.0) * self.size * clocked,
        }

    def estimates(self, plan: Plan) -> dict[str, float]:
        """Those figures without synthesis or, with no cell library, the backend's cells."""
        if plan.spec.backend.liberty:
            return self.figures(plan, estimate_area(plan), estimate_energy(plan))
        return {"cells": estimate_cells(plan)}


def backend_cost(plan: Plan) -> float:
    """The estimated area, storage included: µm² with a cell library, and otherwise cells of the spec's family."""
    return estimate_area(plan) if plan.spec.backend.liberty else estimate_cells(plan)
