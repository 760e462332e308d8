"""Area and routed clock of generated cores beside the yardsticks, all measured in one run."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pages import markdown_table
from yardsticks import Direct, OnesCounter

from stochadc.hdl.core import Core
from stochadc.hdl.synthesis import Synthesis
from stochadc.hdl.synthesis import measure as synthesize
from stochadc.hdl.synthesis.estimate import estimate_cells, planned_stages
from stochadc.model.compiler import compile_plan
from stochadc.model.plan import Plan

FOLD = (("select", "fold"),)


@dataclass(frozen=True)
class Job:
    circuit: str  # "core", "direct" or "ones counter"
    levels: int
    redundancy: int
    family: str
    backend: tuple[tuple[str, Any], ...] = ()
    seeds: tuple[int, ...] = field(default=(1, 2, 3))

    def plan(self, sigma: float = 1.0) -> Plan:
        array = {"levels": self.levels, "spacing": 1.0, "redundancy": self.redundancy}
        backend = {"window": min(8, self.levels), "input_stages": 0, "family": self.family} | dict(self.backend)
        return compile_plan({"array": array, "offsets": {"sigma": sigma}, "backend": backend})

    def yardstick(self, circuit: str) -> "Job":
        return Job(circuit, self.levels, self.redundancy, self.family, seeds=self.seeds)

    def label(self) -> list[str]:
        settings = ", ".join(f"`{key} = {value}`" if key != "select" else f"`{value}`" for key, value in self.backend)
        name = self.circuit if self.circuit != "core" else f"**stochadc** {settings or '`exact`'}"
        return [f"{self.levels} × {self.redundancy}", self.family, name]

    def run(self) -> Synthesis:
        plan = self.plan()
        builders: dict[str, Callable[[], Any]] = {
            "core": partial(Core, plan),
            "direct": partial(Direct, plan),
            "ones counter": partial(OnesCounter, plan.comparators),
        }
        return synthesize(builders[self.circuit](), self.family, seeds=self.seeds)


def _family_of(levels: int, redundancy: int, family: str, seeds: tuple[int, ...]) -> list[Job]:
    exact = Job("core", levels, redundancy, family, seeds=seeds)
    fold = Job("core", levels, redundancy, family, FOLD, seeds)
    return [exact, fold, exact.yardstick("direct"), exact.yardstick("ones counter")]


HEADLINE = [
    *_family_of(32, 32, "ice40", (1, 2, 3)),
    *_family_of(32, 32, "ecp5", (1, 2, 3)),
    Job("core", 128, 16, "ecp5", FOLD),
    Job("ones counter", 128, 16, "ecp5"),
    Job("core", 128, 16, "ice40", FOLD),
    Job("ones counter", 128, 16, "ice40"),
]
OTHER_SIZES = [
    *(job for size in ((8, 8), (20, 12), (47, 27)) for job in _family_of(*size, "ecp5", (1,))),
    *_family_of(20, 12, "ice40", (1,)),
    *(job for job in _family_of(100, 13, "ecp5", (1,)) if job.backend or job.circuit == "ones counter"),
]
SETTINGS = [
    Job("core", 32, 32, "ecp5", (*FOLD, ("lanes", 5)), (1,)),
    *(Job("core", 32, 32, "ecp5", (*FOLD, ("logic_depth", depth)), (1,)) for depth in (1, 4)),
    Job("core", 32, 32, "ecp5", (*FOLD, ("tables", "ram")), (1,)),
    Job("core", 32, 32, "ice40", (*FOLD, ("tables", "logic")), (1,)),
    Job("core", 32, 32, "ecp5", (("weight_bits", 3),), (1,)),
]
UNROUTED = [
    Job("core", 128, 16, "xc7", FOLD),
    Job("core", 128, 16, "xc7"),
    Job("ones counter", 128, 16, "xc7"),
    Job("core", 100, 13, "xc7", FOLD),
    Job("core", 32, 32, "xc7"),
    Job("core", 32, 32, "xc7", FOLD),
]
# None of these was used to fit the area estimate.
ESTIMATED = [
    Job("core", levels, redundancy, family, backend, ())
    for family in ("generic", "ice40", "ecp5", "xc7")
    for levels, redundancy, backend in (
        (17, 11, (("input_stages", 1), ("window", 7))),
        (42, 9, (*FOLD, ("window", 6))),
        (3, 70, (("input_stages", 1),)),
    )
] + [Job("core", 14, 15, family, (("calibration", "table"),), ()) for family in ("ecp5", "xc7")]


def _routed(jobs: list[Job], results: dict[Job, Synthesis]) -> str:
    def merit(job: Job) -> float:
        return results[job].mhz * dict(job.backend).get("lanes", 1) / results[job].cells

    def gain(job: Job, circuit: str) -> str:
        other = job.yardstick(circuit)
        return f"{merit(job) / merit(other):.2f}×" if job.circuit == "core" and other in results else ""

    rows = []
    for job in jobs:
        result = results[job]
        figures = [result.cells, result.block_rams, result.latency, f"{result.mhz:.0f}", f"{1000 * merit(job):.0f}"]
        rows.append([*job.label(), *figures, gain(job, "direct"), gain(job, "ones counter")])
    header = ["Array", "Family", "Circuit", "Cells", "RAMs", "Latency", "MHz", "kS/s a cell"]
    return markdown_table([*header, "Over direct", "Over counter"], rows)


def _unrouted(results: dict[Job, Synthesis]) -> str:
    rows = []
    for job in UNROUTED:
        result = results[job]
        each = f"{result.luts / (job.levels * job.redundancy):.2f}"
        rows.append([*job.label()[::2], result.luts, each, result.flip_flops, result.block_rams, result.latency])
    return markdown_table(["Array", "Circuit", "LUTs", "LUTs a comparator", "Flip-flops", "RAMs", "Latency"], rows)


def _by_stage() -> str:
    jobs = [Job("core", 32, 32, "ice40"), Job("core", 32, 32, "ecp5"), Job("core", 128, 16, "ecp5", FOLD)]
    stages = [planned_stages(job.plan()) for job in jobs]
    rows = [
        [name, *(f"{of[name].luts} / {of[name].flip_flops}" if name in of else "" for of in stages)]
        for name in stages[-1]
        if name != "input_stage"
    ]
    return markdown_table(["Stage", *(" ".join(job.label()).replace("**stochadc** ", "") for job in jobs)], rows)


def _estimates(results: dict[Job, Synthesis]) -> str:
    errors = [estimate_cells(job.plan()) / results[job].cells - 1 for job in ESTIMATED]
    return f"Over {len(errors)} specs in all four families, the error is from {min(errors):+.0%} to {max(errors):+.0%}."


def measure() -> dict[str, str]:
    """Markdown for each hardware section of the performance page."""
    jobs = HEADLINE + OTHER_SIZES + SETTINGS + UNROUTED + ESTIMATED
    with ProcessPoolExecutor() as pool:
        results = dict(zip(jobs, pool.map(Job.run, jobs), strict=True))
    return {
        "headline": _routed(HEADLINE, results),
        "sizes": _routed(OTHER_SIZES, results),
        "settings": _routed(SETTINGS, results),
        "xc7": _unrouted(results),
        "stages": _by_stage(),
        "estimate": _estimates(results),
    }
