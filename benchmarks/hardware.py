# amaranth: UnusedElaboratable=no
"""Area and routed clock of generated cores on FPGAs, beside the yardsticks."""

import hashlib
import inspect
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from pages import ROOT, markdown_table
from yardsticks import CompressorCounter, Direct, TreeCounter

from stochadc.hdl.core import Core
from stochadc.hdl.export import design_verilog
from stochadc.hdl.families import FAMILIES
from stochadc.hdl.synthesis import fpga, placer
from stochadc.hdl.synthesis.estimate import estimate_cells
from stochadc.hdl.synthesis.fpga import Synthesis
from stochadc.model.compiler import compile_plan
from stochadc.model.plan import Plan

CACHE = ROOT / "build" / "benchmarks"
SEEDS = (1, 2, 3)
SELECTIONS = ("vote", "fold", "exact")
COUNTERS = ("tree", "compressor")
# A block RAM is charged its share of the device: 7680 cells to 32 RAMs, and 43,848 to 108.
RAM_CELLS = {"ice40": 240, "ecp5": 406}
# LUTs that AMD's FINN generator instantiates for a ones counter of this many bits. Quoted, not built here.
FINN_LUTS = {1024: 881, 2048: 1770}


@dataclass(frozen=True)
class Job:
    levels: int
    redundancy: int
    family: str
    circuit: str  # a core's `select`, one of `COUNTERS`, or "direct"
    settings: tuple[tuple[str, Any], ...] = ()

    @property
    def array(self) -> str:
        return f"{self.levels} × {self.redundancy}"

    @property
    def label(self) -> str:
        if self.circuit not in SELECTIONS:
            return "the paper's circuit" if self.circuit == "direct" else f"ones counter, {self.circuit}"
        return ", ".join([f"`{self.circuit}`", *(f"`{key} = {json.dumps(value)}`" for key, value in self.settings)])

    def beside(self, circuit: str) -> "Job":
        return Job(self.levels, self.redundancy, self.family, circuit)

    def plan(self) -> Plan:
        array = {"levels": self.levels, "spacing": 1.0, "redundancy": self.redundancy}
        backend = {"input_stages": 0, "family": self.family, **dict(self.settings)}
        backend |= {"select": self.circuit} if self.circuit in SELECTIONS else {}
        return compile_plan({"array": array, "offsets": {"sigma": 1.0}, "backend": backend})

    def design(self) -> Any:
        plan = self.plan()
        if self.circuit == "tree":
            return TreeCounter(plan.comparators)
        if self.circuit == "compressor":
            return CompressorCounter(plan.comparators, self.family)
        return Direct(plan) if self.circuit == "direct" else Core(plan)

    def run(self) -> Synthesis:
        """The tools are deterministic, so a result is kept for as long as the Verilog, the flow and the tools stay."""
        family = FAMILIES[self.family]
        tools = [version(f"yowasp-{tool}") for tool in ("yosys", "nextpnr-ice40", "nextpnr-ecp5")]
        flow = inspect.getsource(fpga), inspect.getsource(placer), family.synthesis, family.placer, family.luts, SEEDS
        key = repr((design_verilog(self.design(), "top", self.family), flow, tools))
        file = CACHE / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if not file.exists():
            result = fpga.measure(self.design(), self.family, seeds=SEEDS)
            CACHE.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(asdict(result)), encoding="utf-8")
        return Synthesis(**json.loads(file.read_text(encoding="utf-8")))


Results = dict[Job, Synthesis]


def _contest(levels: int, redundancy: int, family: str, selections: tuple[str, ...] = SELECTIONS) -> list[Job]:
    return [Job(levels, redundancy, family, circuit) for circuit in (*COUNTERS, *selections)]


ROUTED = [
    *_contest(32, 32, "ecp5"),
    *_contest(128, 16, "ecp5", ("vote", "fold")),
    *_contest(20, 12, "ecp5"),
    *_contest(32, 32, "ice40"),
]
SETTINGS = [
    Job(32, 32, "ecp5", "fold", (("logic_depth", 4),)),
    Job(32, 32, "ecp5", "fold", (("tables", "ram"),)),
    Job(128, 16, "ecp5", "vote", (("stride", 1),)),
    Job(32, 32, "ice40", "fold", (("tables", "logic"),)),
]
DIRECT = [Job(32, 32, "ecp5", "direct"), Job(32, 32, "ecp5", "exact", (("weight_bits", 3),))]
UNROUTED = [*_contest(32, 32, "xc7"), *_contest(128, 16, "xc7")]


def _merit(result: Synthesis) -> float:
    """Thousands of samples a second for each cell."""
    return 1000 * result.mhz * result.lanes / (result.cells + RAM_CELLS[result.family] * result.block_rams)


def _gains(job: Job, results: Results, yardsticks: tuple[str, ...] = COUNTERS) -> list[str]:
    ratios = (_merit(results[job]) / _merit(results[job.beside(circuit)]) for circuit in yardsticks)
    return [f"{ratio:.2f}×" if job.circuit in SELECTIONS else "" for ratio in ratios]


def _routed(jobs: list[Job], results: Results, yardsticks: tuple[str, ...] = COUNTERS) -> str:
    rows = []
    for job in jobs:
        result = results[job]
        figures = [result.cells, result.block_rams, result.latency, f"{result.mhz:.0f}", f"{_merit(result):.0f}"]
        rows.append([job.array, job.family, job.label, *figures, *_gains(job, results, yardsticks)])
    header = ["Array", "Family", "Circuit", "Cells", "RAMs", "Latency", "MHz", "kS/s a cell"]
    return markdown_table(header + [f"Over {circuit}" for circuit in yardsticks], rows)


def _unrouted(results: Results) -> str:
    rows = []
    for job in UNROUTED:
        result, bits = results[job], job.levels * job.redundancy
        if job.circuit == COUNTERS[0]:
            finn = FINN_LUTS[bits]
            rows.append([job.array, "ones counter, FINN (quoted)", finn, f"{finn / bits:.2f}", "", "", ""])
        figures = [result.luts, f"{result.luts / bits:.2f}", result.flip_flops, result.block_rams, result.latency]
        rows.append([job.array, job.label, *figures])
    return markdown_table(["Array", "Circuit", "LUTs", "LUTs a comparator", "Flip-flops", "RAMs", "Latency"], rows)


def _estimates(results: Results) -> str:
    errors = [estimate_cells(job.plan()) / results[job].cells - 1 for job in results if job.circuit in SELECTIONS]
    return f"Over the {len(errors)} cores above, the estimate is off by {min(errors):+.0%} to {max(errors):+.0%}."


def _headline(results: Results) -> str:
    jobs = [job for job in ROUTED if job.family == "ecp5" and job.circuit in SELECTIONS and job.levels >= 32]
    rows = [
        [f"{job.array}, {job.label}", f"{results[job].cells} cells, {results[job].mhz:.0f} MHz", *_gains(job, results)]
        for job in jobs
    ]
    return markdown_table(["ECP5 FPGA", "Backend", "Over a full-adder tree", "Over stochadc's own counter"], rows)


def measure() -> dict[str, dict[str, str]]:
    """Markdown for each page's sections."""
    jobs = ROUTED + SETTINGS + DIRECT + UNROUTED
    with ProcessPoolExecutor() as pool:
        results = dict(zip(jobs, pool.map(Job.run, jobs), strict=True))
    sections = {
        "routed": _routed(ROUTED, results),
        "settings": _routed(SETTINGS, results),
        "direct": _routed(DIRECT, results, ("direct",)),
        "xc7": _unrouted(results),
        "estimate": _estimates(results),
    }
    return {"docs/performance.md": sections, "README.md": {"headline-fpga": _headline(results)}}
