"""What a converter costs: its comparators and its backend, in logic cells or, with a cell library, in µm²."""

from dataclasses import dataclass

from stochadc.hdl.synthesis import synthesize
from stochadc.hdl.synthesis.cells import CellSynthesis
from stochadc.hdl.synthesis.estimate import estimate_cells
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
        if self.area is not None and not spec.backend.liberty:
            raise InputError(
                "`comparator_area` is added to the backend's µm², which need a cell library: give `liberty`"
            )

    def comparator(self, spec: Spec) -> float:
        """In the unit that the spec's backend is priced in."""
        return self.size * ((self.area or 0.0) if spec.backend.liberty else self.cells)

    def total(self, plan: Plan, backend: float) -> float:
        """The backend's cost, and that of each lane's comparators."""
        return backend + self.comparator(plan.spec) * plan.comparators * plan.lanes

    def energy_figures(self, plan: Plan) -> dict[str, float]:
        """The comparators' energy, if it is known. A pruned chip clocks only those that it keeps."""
        clocked = plan.max_code if plan.spec.backend.calibration == "prune" else plan.comparators
        return {} if self.energy is None else {"comparator_pj_per_sample": self.energy * self.size * clocked}


def backend_cost(plan: Plan) -> float:
    """The estimated area, storage included: µm² with a cell library, and otherwise cells of the spec's family."""
    synthesis = synthesize(plan) if plan.spec.backend.liberty else None
    return synthesis.area_um2 if isinstance(synthesis, CellSynthesis) else estimate_cells(plan)
