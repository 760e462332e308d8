"""Area, clock and energy of a design in a library's standard cells, before layout."""

import tempfile
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stochadc.hdl.export import design_verilog
from stochadc.hdl.logic.liberty import liberty_text, read_liberty
from stochadc.hdl.tools import require
from stochadc.model.arrays import Bools
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.signals import uniform
from stochadc.model.words import unpack

from .energy import RUNS, energy_by_box, simulate
from .mapping import Mapper
from .netlist import Netlist
from .repair import repair
from .sta import WorstPath, worst_paths
from .timer import Timer

_COUNTED_CLOCKS = 16
_RESET_CLOCKS = 4
_WRAPPER_CLOCKS = 64  # for the AXI wrapper to leave reset and fill its queue
# How often the logic is mapped, and each mapping repaired and timed, before the clock is given up.
_MAPPINGS = 4
_CORRECTIONS = 6


@dataclass(frozen=True)
class BoxCost:
    area_um2: float
    pj_per_sample: float
    flip_flops: int


@dataclass(frozen=True, kw_only=True, repr=False)
class CellSynthesis:
    """`mhz` is the fastest `clk` that the netlist allows, and `target_mhz` the one that it was made for.

    `aclk_mhz` is the same for the AXI wrapper's bus. `critical_path` is the path with the least slack.
    """

    library: str
    area_um2: float
    mhz: float
    aclk_mhz: float | None
    target_mhz: float
    pj_per_sample: float
    cells: int
    flip_flops: int
    latency: int
    lanes: int
    boxes: Mapping[str, BoxCost]
    cell_counts: Mapping[str, int]
    critical_path: tuple[str, ...]
    netlist: Netlist = field(compare=False)

    def __repr__(self) -> str:
        return f"<CellSynthesis: {self.area_um2:,.0f} µm², {self.mhz:.0f} MHz, {self.pj_per_sample:.3g} pJ a sample>"

    @property
    def met(self) -> bool:
        return min(self.mhz, self.aclk_mhz or self.mhz) >= self.target_mhz

    def figures(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "netlist" and value is not None}
        boxes = {name: asdict(cost) for name, cost in self.boxes.items()}
        return figures | {"boxes": boxes, "met": self.met, "megasamples_per_second": self.mhz * self.lanes}

    def summary(self) -> str:
        timing = f"{'met, up to' if self.met else 'missed: it reaches'} {self.mhz:.1f} MHz"
        timing += f" on clk and {self.aclk_mhz:.1f} MHz on aclk" if self.aclk_mhz else ""
        width = max(map(len, self.boxes))
        rows = (
            f"{name:{width}}  {cost.area_um2:10,.0f}  {cost.pj_per_sample:8.2f}  {cost.flip_flops:10}"
            for name, cost in self.boxes.items()
        )
        return (
            f"target   {self.library}, before layout\n"
            f"area     {self.area_um2:,.0f} µm²: {self.cells} cells, {self.flip_flops} of them flip-flops\n"
            f"clock    {self.target_mhz:g} MHz {timing}\n"
            f"energy   {self.pj_per_sample:.1f} pJ a sample\n"
            f"latency  {self.latency} clocks\n\n"
            f"{'box':{width}}  {'µm²':>10}  {'pJ':>8}  flip-flops\n" + "\n".join(rows)
        )


def measure_cells(design: Any, plan: Plan) -> CellSynthesis:
    """The figures of any component that takes the plan's `i_bits` and has a `latency`, at the spec's library and clock.

    A missed clock is returned, not raised.
    """
    backend = plan.spec.backend
    assert backend.liberty and backend.mhz
    library, period = read_liberty(backend.liberty), 1000 / backend.mhz
    require("sta")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "cells.lib").write_text(liberty_text(backend.liberty), encoding="utf-8")
        timer, paths = _meet(Mapper(design_verilog(design, "top", "generic"), library, folder), period, folder)
    netlist, worst = timer.netlist, min(paths.values(), key=lambda path: path.slack)
    fastest = {clock: backend.mhz / (1 - path.slack / period) for clock, path in paths.items()}
    timer.period, latency = period, getattr(design, "core", design).latency
    history = deque(simulate(netlist, _stimulus(netlist, plan, latency)), maxlen=_COUNTED_CLOCKS + 1)
    energies = energy_by_box(timer, list(history))
    boxes = {}
    for box, energy in energies.items():
        cells = [instance.cell for instance in netlist.instances if instance.box == box]
        area, flip_flops = sum(cell.area for cell in cells), sum(bool(cell.clock) for cell in cells)
        boxes[box] = BoxCost(area, energy / plan.lanes, flip_flops)
    return CellSynthesis(
        library=library.name,
        area_um2=netlist.area,
        mhz=fastest["clk"],
        aclk_mhz=fastest.get("aclk"),
        target_mhz=backend.mhz,
        pj_per_sample=sum(box.pj_per_sample for box in boxes.values()),
        cells=len(netlist.instances),
        flip_flops=sum(box.flip_flops for box in boxes.values()),
        latency=latency,
        lanes=plan.lanes,
        boxes=dict(sorted(boxes.items(), key=lambda item: -item[1].area_um2)),
        cell_counts=dict(Counter(instance.cell.name for instance in netlist.instances).most_common()),
        critical_path=worst.steps,
        netlist=netlist,
    )


def _meet(mapper: Mapper, period: float, folder: Path) -> tuple[Timer, dict[str, WorstPath]]:
    """The first mapping that can be repaired to meet the period, or else the one that comes nearest."""
    attempts = []
    for _ in range(_MAPPINGS):
        timer = Timer(mapper.netlist(), period)
        for _ in range(_CORRECTIONS):
            expected = repair(timer)
            paths = worst_paths(timer.netlist, period, folder)
            slack = min(path.slack for path in paths.values())
            if slack >= 0:
                return timer, paths
            if expected < 0:
                break
            # OpenSTA also models the wires' resistance, so aim a little earlier than it asks.
            timer.period += slack - expected - period / 1000
        attempts.append((slack, timer, paths))
        if not mapper.hasten(timer.late_sinks()):
            break
    return max(attempts, key=lambda attempt: attempt[0])[1:]


def _stimulus(netlist: Netlist, plan: Plan, latency: int) -> dict[str, Bools]:
    """A reset, then one simulated chip's answers to inputs drawn evenly and independently from its whole range."""
    settling = latency + _WRAPPER_CLOCKS * ("aclk" in netlist.inputs)
    clocks, ladder = _RESET_CLOCKS + settling + _COUNTED_CLOCKS + 1, plan.ladder
    words = Chip.draw(plan).sample(uniform(ladder.low, ladder.high, clocks * RUNS * plan.lanes))
    running = (np.arange(clocks) >= _RESET_CLOCKS)[:, None, None]
    inputs = {"i_bits": unpack(words, plan.comparators).reshape(clocks, RUNS, -1), "i_valid": running, "rst": ~running}
    inputs |= {"aresetn": running, "m_axis_tready": running}
    return {port: bits for port, bits in inputs.items() if port in netlist.inputs}
