"""Area and routed clock of a design on an FPGA, or in plain gates, from Yosys and nextpnr."""

import json
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from stochadc.hdl.export import design_verilog
from stochadc.hdl.families import FAMILIES, PLACER_REPORT, Family
from stochadc.hdl.logic.ports import forward
from stochadc.hdl.tools import run_tool
from stochadc.model.errors import InputError

from .placer import PLACER_LOG, Placement, explaining_misfit

# The core keeps some LUT levels in modules of their own, which have done their job once the logic is mapped.
FLATTEN_MAPPED = "setattr -mod -unset keep_hierarchy; flatten; opt_clean"
# More than any design reaches, so that the placer works on every clock.
_AIM_MHZ = 300
_BUS_PORTS = ("s_axi_", "m_axis_", "aresetn")


@dataclass(frozen=True, kw_only=True, repr=False)
class Synthesis:
    """The size and speed of a design in one family.

    `cells` are packed logic cells on iCE40, the larger of LUTs and flip-flops on ECP5, the larger of LUTs and
    flip-flop pairs on 7-series, and gates plus flip-flops under `generic`, whose gates are in `luts`.
    If routed, `mhz` is the median over the placer's seeds, and `aclk_mhz` the same for the AXI wrapper's bus.
    """

    family: str
    cells: int
    luts: int
    flip_flops: int
    block_rams: int
    latency: int
    lanes: int = 1
    mhz: float | None = None
    critical_path: tuple[str, ...] = ()
    aclk_mhz: float | None = None
    aclk_critical_path: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Synthesis for {self.family}: {self.cells} cells{f', {self.mhz:.0f} MHz' if self.mhz else ''}>"

    def figures(self) -> dict[str, Any]:
        figures = {name: value for name, value in asdict(self).items() if value or not name.startswith("aclk")}
        if self.family == "generic":
            figures["gates"] = figures.pop("luts")
        rate = self.mhz and self.mhz * self.lanes
        return figures | {"device": FAMILIES[self.family].device, "megasamples_per_second": rate}

    def summary(self) -> str:
        logic = "gates" if self.family == "generic" else "LUTs"
        clock = f"{self.mhz:.0f} MHz routed, {self.mhz * self.lanes:.0f} MS/s" if self.mhz else "not routed"
        clock += f"; aclk {self.aclk_mhz:.0f} MHz" if self.aclk_mhz else ""
        return (
            f"target   {FAMILIES[self.family].device}\n"
            f"area     {self.cells} cells: {self.luts} {logic}, {self.flip_flops} flip-flops, "
            f"{self.block_rams} block RAMs\n"
            f"clock    {clock}\n"
            f"latency  {self.latency} clocks"
        )


class _Harness(wiring.Component):
    """Stands for the logic round a design. Its flip-flops are not counted.

    `i_bits` comes from a shift register, since no package has that many pins. Each AXI port has a register, as it
    would in an interconnect, so that the paths through the port are timed.
    """

    i_shift: Signal
    i_bit: Signal
    aclk: Signal

    def __init__(self, design: Any) -> None:
        self._design = design
        self._others = {name: member for name, member in design.signature.members.items() if name != "i_bits"}
        super().__init__({"i_shift": In(1), "i_bit": In(1), **self._others})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.design = design = self._design
        word = Signal(len(design.i_bits), reset_less=True, name="feeder")
        # The enable stops Yosys from using the next place in the register as a free delay of this one.
        with m.If(self.i_shift):
            m.d.sync += word.eq(Cat(self.i_bit, word))
        m.d.comb += design.i_bits.eq(word)
        bus = {name: member for name, member in self._others.items() if name.startswith(_BUS_PORTS)}
        if bus:
            m.domains.outside = outside = ClockDomain(reset_less=True, local=True)
            m.d.comb += outside.clk.eq(self.aclk)
        for name, member in bus.items():
            source, sink = (self, design) if member.flow == In else (design, self)
            held = Signal(member.shape, name=f"held_{name}")
            m.d.outside += held.eq(getattr(source, name))
            m.d.comb += getattr(sink, name).eq(held)
        forward(m, self, design, {name: member for name, member in self._others.items() if name not in bus})
        return m


def measure(design: Any, family: str, *, seeds: Sequence[int] = (1,)) -> Synthesis:
    """The figures of any component that has an `i_bits` port and a `latency`, or of the AXI wrapper round one."""
    if family not in FAMILIES:
        raise InputError(f"family = {family!r}: must be one of {', '.join(FAMILIES)}")
    target = FAMILIES[family]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _run_yosys(_Harness(design) if target.placer else design, family, folder, "write_json netlist.json")
        top = json.loads((folder / "netlist.json").read_text(encoding="utf-8"))["modules"]["top"]
        routed = [_place(target, folder, "--seed", str(seed)) for seed in seeds if target.placer]
        # Packing adds cells at the ends of carry chains, which Yosys does not count.
        packed = (routed[0] if routed else _place(target, folder, "--pack-only")) if target.placer else None
    kinds = Counter(cell["type"] for cell in top["cells"].values())

    def count(pattern: str) -> int:
        return sum(number for kind, number in kinds.items() if re.fullmatch(pattern, kind))

    registers = [cell for cell in top["cells"].values() if re.fullmatch(target.flip_flops, cell["type"])]
    harness = len(design.i_bits) + _on_bus_ports(top, registers) if target.placer else 0
    luts = sum(size * count(pattern) for pattern, size in target.luts.items())
    flip_flops = len(registers) - harness
    if packed and target.fabric.free_flip_flops:
        luts = packed.usage[target.placed_cell][0]
    cells = target.cells(luts, flip_flops)
    if packed and not target.fabric.free_flip_flops:
        # A site is a LUT with its own flip-flop, so the harness takes sites too.
        cells = packed.usage[target.placed_cell][0] - harness
    core = getattr(design, "core", design)
    (mhz, path), (aclk_mhz, aclk_path) = (_median_clock(routed, bus=bus) for bus in (False, True))
    return Synthesis(
        family=family,
        cells=cells,
        luts=luts,
        flip_flops=flip_flops,
        block_rams=count(target.block_rams),
        latency=core.latency,
        lanes=core.plan.lanes if hasattr(core, "plan") else 1,
        mhz=mhz,
        critical_path=path,
        aclk_mhz=aclk_mhz,
        aclk_critical_path=aclk_path,
    )


def _on_bus_ports(top: dict[str, Any], cells: list[dict[str, Any]]) -> int:
    """How many of these cells touch an AXI port."""
    pins = {net for name, port in top["ports"].items() if name.startswith(_BUS_PORTS) for net in port["bits"]}
    pins -= {"0", "1"}
    return sum(any(nets[0] in pins for nets in cell["connections"].values() if nets) for cell in cells)


def _place(target: Family, folder: Path, *options: str) -> Placement:
    arguments = ["--json", "netlist.json", "--report", PLACER_REPORT, "--log", PLACER_LOG, "--timing-allow-fail"]
    with explaining_misfit(folder, target.device, advice="; turn `route` off for its size"):
        run_tool(*target.placer, *arguments, "--freq", str(_AIM_MHZ), *options, folder=folder)
    return Placement.read(folder)


def _median_clock(routed: list[Placement], *, bus: bool) -> tuple[float | None, tuple[str, ...]]:
    """The median speed of `aclk` or of `clk`, and the slowest path of a middle run."""
    runs = sorted(clock for run in routed for name, clock in run.clocks.items() if ("aclk" in name) == bus)
    return (statistics.median(clock.mhz for clock in runs), runs[len(runs) // 2].path) if runs else (None, ())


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
