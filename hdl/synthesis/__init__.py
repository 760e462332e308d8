"""Area and clock of a design, from Yosys and nextpnr."""

import json
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from stochadc.hdl.core import Core
from stochadc.hdl.export import design_verilog
from stochadc.hdl.families import FAMILIES, Family
from stochadc.hdl.logic.ports import forward
from stochadc.hdl.tools import run_tool
from stochadc.model.errors import CheckError, InputError
from stochadc.model.plan import Plan
from stochadc.model.spec.file import SpecLike, load_spec

# The core keeps some LUT levels in modules of their own, which have done their job once the logic is mapped.
FLATTEN_MAPPED = "setattr -mod -unset keep_hierarchy; flatten; opt_clean"


@dataclass(frozen=True, kw_only=True)
class Synthesis:
    """`cells` are packed logic cells on iCE40, the larger of LUTs and flip-flops on ECP5, the larger of LUTs and
    flip-flop pairs on 7-series, and gates plus flip-flops under `generic`, whose gates are in `luts`.
    `mhz` is the median over the placer's seeds, if routed."""

    family: str
    cells: int
    luts: int
    flip_flops: int
    block_rams: int
    latency: int
    lanes: int = 1
    mhz: float | None = None
    critical_path: tuple[str, ...] = ()

    def figures(self) -> dict[str, Any]:
        figures = asdict(self) | {"device": FAMILIES[self.family].device}
        if self.family == "generic":
            figures["gates"] = figures.pop("luts")
        return figures | {"megasamples_per_second": self.mhz and self.mhz * self.lanes}

    def summary(self) -> str:
        logic = "gates" if self.family == "generic" else "LUTs"
        clock = f"{self.mhz:.0f} MHz routed, {self.mhz * self.lanes:.0f} MS/s" if self.mhz else "not routed"
        return (
            f"target   {FAMILIES[self.family].device}\n"
            f"area     {self.cells} cells: {self.luts} {logic}, {self.flip_flops} flip-flops, "
            f"{self.block_rams} block RAMs\n"
            f"clock    {clock}\n"
            f"latency  {self.latency} clocks"
        )


class _ShiftedIn(wiring.Component):
    """Feeds `i_bits` from a shift register, since no package has that many pins."""

    i_shift: Signal
    i_bit: Signal

    def __init__(self, design: Any) -> None:
        self._design = design
        self._others = {name: member for name, member in design.signature.members.items() if name != "i_bits"}
        super().__init__({"i_shift": In(1), "i_bit": In(1), **self._others})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.design = design = self._design
        word = Signal(len(design.i_bits), reset_less=True)
        # The enable stops Yosys from using the next place in the register as a free delay of this one.
        with m.If(self.i_shift):
            m.d.sync += word.eq(Cat(self.i_bit, word))
        m.d.comb += design.i_bits.eq(word)
        forward(m, self, design, self._others)
        return m


def synthesize(source: Plan | SpecLike, family: str | None = None, *, route: bool = True, seed: int = 1) -> Synthesis:
    """Synthesize a spec's core, fitted to `family` if one is given, and route it where an open placer exists."""
    if isinstance(source, Plan):
        core = Core(replace(source, spec=load_spec(source.spec, {"backend.family": family} if family else None)))
    else:
        core = Core(load_spec(source, {"backend.family": family} if family else None))
    result = measure(core, core.plan.spec.backend.family, seeds=[seed] if route else [])
    return replace(result, lanes=core.plan.lanes)


def measure(design: Any, family: str, *, seeds: Sequence[int] = (1,)) -> Synthesis:
    """The figures of any component that has an `i_bits` port and a `latency`."""
    if family not in FAMILIES:
        raise InputError(f"family = {family!r}: must be one of {', '.join(FAMILIES)}")
    target = FAMILIES[family]
    feeder = len(design.i_bits) if target.placer else 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _run_yosys(_ShiftedIn(design) if feeder else design, family, folder, "write_json netlist.json")
        netlist = json.loads((folder / "netlist.json").read_text(encoding="utf-8"))
        kinds = Counter(cell["type"] for cell in netlist["modules"]["top"]["cells"].values())

        def count(pattern: str) -> int:
            return sum(number for kind, number in kinds.items() if re.fullmatch(pattern, kind))

        luts = sum(size * count(pattern) for pattern, size in target.luts.items())
        flip_flops = count(target.flip_flops) - feeder
        reports = [_place(target, folder, "--seed", str(seed)) for seed in seeds if target.placer]
        cells = target.cells(luts, flip_flops)
        if target.placer:
            # Packing adds cells at the ends of carry chains, which Yosys does not count.
            used = (reports[0] if reports else _place(target, folder, "--pack-only"))["utilization"]
            sites = used[target.placed_cell]["used"]
            if target.fabric.free_flip_flops:
                luts, cells = sites, target.cells(sites, flip_flops)
            else:
                # A site is a LUT with its own flip-flop, so the feeder takes sites too.
                cells = sites - feeder
    clocks = [clock["achieved"] for report in reports for clock in report["fmax"].values()]
    return Synthesis(
        family=family,
        cells=cells,
        luts=luts,
        flip_flops=flip_flops,
        block_rams=count(target.block_rams),
        latency=design.latency,
        mhz=statistics.median(clocks) if clocks else None,
        critical_path=_critical_path(reports[0]) if reports else (),
    )


def netlist_verilog(design: wiring.Component, family: str, top: str) -> str:
    """The synthesized netlist, with Yosys' models of its cells flattened in so that any simulator can run it.

    Yosys has no model of the ECP5's or the 7-series' block RAM.
    """
    target = FAMILIES[family]
    finish = (
        "select top; write_verilog -selected -noattr -noexpr cells.v; design -reset; "
        f"read_verilog -defer -nowb {target.cell_models}; read_verilog cells.v; hierarchy -check -top top; "
        f"proc; flatten; opt_expr -keepdc; opt_clean -purge; memory_collect; splitnets; rename -hide; "
        f"rename top {top}; write_verilog -noattr netlist.v"
    )
    with tempfile.TemporaryDirectory() as scratch:
        _run_yosys(design, family, Path(scratch), finish)
        return Path(scratch, "netlist.v").read_text(encoding="utf-8")


def _run_yosys(design: wiring.Component, family: str, folder: Path, finish: str) -> None:
    (folder / "design.v").write_text(design_verilog(design, "top", family), encoding="utf-8")
    script = f"read_verilog design.v; {FAMILIES[family].synthesis}; {FLATTEN_MAPPED}; {finish}"
    run_tool("yosys", "-q", "-p", script, folder=folder)


def _place(target: Family, folder: Path, *options: str) -> dict[str, Any]:
    arguments = ["--json", "netlist.json", "--report", "report.json", "--freq", "300", "--timing-allow-fail"]
    try:
        run_tool(*target.placer, *arguments, *options, folder=folder)
    except CheckError as error:
        raise CheckError(
            f"the design may not fit the {target.device}; turn `route` off for its size. {error}"
        ) from None
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def _critical_path(report: dict[str, Any]) -> tuple[str, ...]:
    """The nets along the slowest path from register to register."""
    paths = [path["path"] for path in report["critical_paths"] if path["from"] == path["to"] != "<async>"]
    return tuple(f"{step['delay']:.2f} ns {step['net']}" for path in paths for step in path if "net" in step)
