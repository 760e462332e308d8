"""Area, clock and energy in standard cells, beside the best ones counter, all measured in one run."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cell_counter import best_counter
from pages import markdown_table

from stochadc.hdl.core import Core
from stochadc.hdl.synthesis.cells import CellSynthesis, measure_cells
from stochadc.hdl.synthesis.estimate import estimate_area, estimate_energy
from stochadc.model.compiler import compile_plan
from stochadc.model.plan import Plan

OSU = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
SELECTIONS = ("vote", "fold", "exact")


@dataclass(frozen=True)
class Case:
    liberty: Path
    levels: int
    redundancy: int
    mhz: int

    def __str__(self) -> str:
        return f"{self.levels} × {self.redundancy}"

    def plan(self, select: str = "exact") -> Plan:
        array = {"levels": self.levels, "spacing": 1.0, "redundancy": self.redundancy}
        backend = {"select": select, "input_stages": 0, "liberty": self.liberty, "mhz": self.mhz}
        return compile_plan({"array": array, "offsets": {"sigma": 1.0}, "backend": backend})


@cache
def measured(case: Case, circuit: str) -> CellSynthesis:
    if circuit == "counter":
        return best_counter(case.plan())
    return measure_cells(Core(plan := case.plan(circuit)), plan)


def _gains(case: Case, select: str) -> tuple[str, str]:
    """How many times smaller than the counter the core is, and how many times less energy it uses."""
    core, counter = measured(case, select), measured(case, "counter")
    if not core.met:
        return f"misses: {core.mhz:.0f} MHz", ""
    return f"{counter.area_um2 / core.area_um2:.2f}×", f"{counter.pj_per_sample / core.pj_per_sample:.2f}×"


def comparison(cases: list[Case]) -> str:
    rows = []
    for case in cases:
        for circuit in ("counter", *SELECTIONS):
            result = measured(case, circuit)
            figures = [f"{result.area_um2:,.0f}", f"{result.pj_per_sample:.1f}", result.flip_flops, result.latency]
            if circuit == "counter":
                rows.append([f"**{case}**", case.mhz, "ones counter", *figures, "", ""])
            else:
                rows.append(["", "", f"`{circuit}`", *figures, *_gains(case, circuit)])
    header = ["Array", "MHz", "Circuit", "µm²", "pJ", "Flip-flops", "Latency", "Times smaller", "Times less energy"]
    return markdown_table(header, rows)


def boxes(cases: list[Case]) -> str:
    costs = [measured(case, "vote").boxes for case in cases]
    rows = [
        [f"`{box}`", *(f"{of[box].area_um2:,.0f} ({of[box].pj_per_sample:.1f})" if box in of else "" for of in costs)]
        for box in {box: None for of in costs for box in of}
    ]
    return markdown_table(["Box, µm² (pJ)", *map(str, cases)], rows)


def estimates(cases: list[Case]) -> str:
    cores = [(case.plan(select), measured(case, select)) for case in cases for select in SELECTIONS]
    areas = [estimate_area(plan) / core.area_um2 - 1 for plan, core in cores]
    energies = [estimate_energy(plan) / core.pj_per_sample - 1 for plan, core in cores]
    return (
        f"Over the {len(cores)} OSU cores above, it is off by {min(areas):+.0%} to {max(areas):+.0%} in area, "
        f"and by {min(energies):+.0%} to {max(energies):+.0%} in energy."
    )


def headline(cases: list[Case]) -> str:
    rows = []
    for case in cases:
        for select in ("vote", "exact"):
            core = measured(case, select)
            cost = f"{core.area_um2 / 1e6:.3f} mm², {core.pj_per_sample:.0f} pJ"
            rows.append([f"{case}, `{select}`", cost, *_gains(case, select)])
    header = [f"0.18 µm cells at {cases[0].mhz} MHz", "Backend, for each sample", "Times smaller", "Times less energy"]
    return markdown_table(header, rows)


def measure(sky130: Path | None) -> dict[str, dict[str, str]]:
    """Markdown for each page's sections. Without SkyWater's Liberty file, that table is left out."""
    main_sizes = [(*size, mhz) for mhz in (200, 400) for size in ((32, 32), (128, 16))]
    odd_sizes = [(47, 27, 200), (30, 33, 400), (100, 13, 400)]
    osu = [Case(OSU, *size) for size in (*main_sizes, *odd_sizes, (20, 12, 200), (8, 8, 200))]
    sections = {"osu": comparison(osu), "boxes": boxes(osu[:2]), "estimate": estimates(osu)}
    if sky130:
        sections["sky130"] = comparison([Case(sky130, *size) for size in (*main_sizes, *odd_sizes)])
    return {"docs/chip.md": sections, "README.md": {"headline": headline(osu[:2])}}
