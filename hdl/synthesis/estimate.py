# amaranth: UnusedElaboratable=no
"""The core's area and energy without running synthesis, from what its stages planned."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from amaranth import Fragment, Instance

from stochadc.hdl.calibration import calibration_of
from stochadc.hdl.families import fabric_of
from stochadc.hdl.lane import Lane
from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.logic.liberty.cells import Cell, Library
from stochadc.hdl.logic.pipeline import Stage
from stochadc.hdl.logic.registers import registers_in
from stochadc.hdl.logic.shared_modules import SharedModules
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan

# All of these are fitted to synthesis, and the tests hold the estimates to it.
_GATES_PER_LUT = 2.9  # and for a multiplexer
_UNPAIRED = 0.27  # of the iCE40's LUTs and flip-flops that could share a cell, and do not
_NANDS_PER_LUT = 2.0
_LUTS_PER_CONTROL_BIT = 0.8  # calibration's logic, for each of its flip-flops
_NANDS_PER_READ, _NANDS_PER_WRITE = 1.6, 2.5  # for each stored bit
# How often a pin toggles, with a new input from the whole range on every clock.
_ADDER_ACTIVITY, _GATE_ACTIVITY, _REGISTER_ACTIVITY = 0.45, 0.2, 0.4


@dataclass
class _Storage(SharedModules):
    """A platform that adds up the RAMs that are built on it."""

    top: str = ""
    bits: int = 0
    read_bits: int = 0  # each bit, once for each read port

    def instance(self, kind: str, **given: Any) -> Instance:
        if kind == "ram":
            self.bits += given["p_DEPTH"] * given["p_WIDTH"]
            self.read_bits += given["p_DEPTH"] * given["p_WIDTH"] * given["p_READERS"]
        return super().instance(kind, **given)


@dataclass
class _Planned:
    """A whole core: all its lanes, and its calibration."""

    stages: dict[str, Stage]  # of one lane
    luts: float
    flip_flops: int
    idle_flip_flops: int = 0  # those among them that are calibration's
    storage: _Storage = field(default_factory=_Storage)

    @classmethod
    def of(cls, plan: Plan) -> "_Planned":
        stages = planned_stages(plan)
        lane, table = stages["matching"], stages["output_table"]
        flip_flops = plan.lanes * (sum(stage.flip_flops for stage in stages.values()) + plan.code_bits + 1)
        luts = plan.lanes * sum(stage.luts for stage in stages.values())
        planned = cls(stages, luts, flip_flops + lane.latency + table.latency + 1)
        if calibration := calibration_of(plan, index_latency=lane.latency):
            planned.idle_flip_flops = sum(map(len, registers_in(Fragment.get(calibration, planned.storage))))
            # Loadable tables hold the built-in one, whose registers were just counted again.
            planned.idle_flip_flops -= plan.spec.backend.has_loadable_table * plan.lanes * table.flip_flops
            planned.flip_flops += planned.idle_flip_flops
            planned.luts += _LUTS_PER_CONTROL_BIT * planned.idle_flip_flops
        return planned

    @property
    def storage_nands(self) -> float:
        return _NANDS_PER_WRITE * self.storage.bits + _NANDS_PER_READ * self.storage.read_bits


def planned_stages(source: PlanLike) -> dict[str, Stage]:
    """One lane's stages by name. The lane itself holds the registers that match their latencies."""
    lane = Lane(source)
    return lane.stages | {"output_table": lane.output_table(), "matching": lane}


def estimate_cells(source: PlanLike) -> int:
    """Cells of the spec's family, as `synth` counts them; with a cell library, the NAND gates of equal area.

    Under `generic` that includes calibration's storage. An FPGA keeps it in block RAM, which is not counted.
    """
    plan = compile_plan(source)
    backend, fabric = plan.spec.backend, fabric_of(plan.spec.backend)
    if fabric.cells:
        return round(estimate_area(plan) / fabric.cells.nand)
    planned = _Planned.of(plan)
    luts, flip_flops, storage = planned.luts, planned.flip_flops, planned.storage
    if backend.family == "generic":
        # A stored bit is a flip-flop, a multiplexer that keeps it, and one more in each read port.
        return round(_GATES_PER_LUT * (luts + storage.bits + storage.read_bits) + flip_flops + storage.bits)
    if backend.family == "ice40":
        # Input registers have a cell each; most of the other flip-flops share one with the LUT that feeds them.
        alone = plan.lanes * planned.stages["input_stage"].flip_flops
        shared = flip_flops - alone
        return round(alone + max(luts, shared) + _UNPAIRED * min(luts, shared))
    return round(max(luts, flip_flops / fabric.free_flip_flops))


def estimate_area(source: PlanLike) -> float:
    """µm² in the spec's cell library, before layout, with calibration's storage in flip-flops."""
    plan = compile_plan(source)
    cells, planned = fabric_of(plan.spec.backend).cells, _Planned.of(plan)
    if not cells:
        raise InputError("an area in µm² needs backend.liberty and backend.mhz")
    known = plan.lanes * sum(stage.adder_area + stage.gate_area for stage in planned.stages.values())
    gates = cells.nand * (_NANDS_PER_LUT * planned.luts + planned.storage_nands)
    return known + gates + cells.flip_flop * (planned.flip_flops + planned.storage.bits)


def estimate_energy(source: PlanLike) -> float:
    """Roughly, the pJ a sample in the spec's cell library, with no clock gated."""
    plan = compile_plan(source)
    backend, planned = plan.spec.backend, _Planned.of(plan)
    if not (cells := fabric_of(backend).cells) or not backend.liberty:
        raise InputError("an energy needs backend.liberty and backend.mhz")
    library = read_liberty(backend.liberty)
    flip_flop, gate = library.flip_flop, library.gate(lambda a, b: ~(a & b)) or library.inverter
    adder = library.full_adder or gate
    adders = plan.lanes * sum(stage.adder_area for stage in planned.stages.values()) / adder.area
    gate_area = plan.lanes * sum(stage.gate_area for stage in planned.stages.values())
    gates = (gate_area + cells.nand * (_NANDS_PER_LUT * planned.luts + planned.storage_nands / 2)) / gate.area
    busy, clocked = planned.flip_flops - planned.idle_flip_flops, planned.flip_flops + planned.storage.bits
    total = (
        _ADDER_ACTIVITY * adders * _toggle_energy(library, adder, *adder.inputs, *adder.outputs)
        + _GATE_ACTIVITY * gates * _toggle_energy(library, gate, *gate.inputs, *gate.outputs)
        + _REGISTER_ACTIVITY * busy * _toggle_energy(library, flip_flop, *flip_flop.inputs, *flip_flop.outputs)
        + 2 * clocked * _toggle_energy(library, flip_flop, flip_flop.clock or "")
    )
    return total / plan.lanes


def _toggle_energy(library: Library, cell: Cell, *pins: str) -> float:
    """The pJ that it takes for each of these pins to toggle once."""
    total = 0.0
    for pin in pins:
        tables = [each for each in cell.energies if each.pin == pin]
        total += fmean([each.energy(library.typical_slew, library.typical_load) for each in tables] or [0])
        total += 0 if pin in cell.outputs else cell.capacitance(pin) * library.volts**2 / 2
    return total
