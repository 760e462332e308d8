# amaranth: UnusedElaboratable=no
"""Everything that `generate` writes: the Verilog, its manifest, and the files that take it into a design."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, cast

from amaranth import ClockSignal, Elaboratable, Fragment, Instance, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from stochadc import __version__
from stochadc.hdl.axi.wrapper import DEFAULT_FIFO_DEPTH, AxiWrapper, check_fifo_depth
from stochadc.hdl.core import Core
from stochadc.hdl.logic.ram import RamModule
from stochadc.hdl.rendering import templates_of
from stochadc.model.compiler import PlanLike
from stochadc.model.compiler.weighted_plans import slope_table
from stochadc.model.errors import InputError
from stochadc.model.output_files import write_files
from stochadc.model.registers import constants_of, registers_of
from stochadc.model.run_rules import PERIODS, RunRules, RunStatus

from .verilog import DEFAULT_TOP, check_top, to_verilog

_render = templates_of(__name__)


def _ports(component: wiring.Component) -> list[dict[str, Any]]:
    return [
        {"name": name, "direction": "input" if member.flow == In else "output", "width": len(getattr(component, name))}
        for name, member in component.signature.members.items()
    ]


def _calibration_facts(core: Core) -> dict[str, Any]:
    plan, facts = core.plan, {}
    if plan.spec.backend.calibration != "none":
        latencies = {"switch_latency": core.switch_latency, "read_latency": core.read_latency}
        facts["table_port"] = {"entries": plan.comparators + 1, **latencies}
    if plan.spec.backend.calibration == "on-chip":
        rules = RunRules.of(plan)
        facts["run"] = {
            "periods": PERIODS,
            "fewest_samples_a_period": 1 << rules.period_bits,
            "most_samples_a_run": (1 << rules.count_bits) - 1,
            "listen_latency": core.listen_latency,
            "integration_clocks": (plan.comparators + 1) * core.entry_clocks,
        }
    return facts


def manifest_of(core: Core, top: str) -> dict[str, Any]:
    """What a program needs to know to use the generated core."""
    plan = core.plan
    array, backend = plan.spec.array, plan.spec.backend
    evenly_spaced = plan.code_volts is None
    return {
        "top": top,
        "verilog": f"{top}.v",
        "constraints": f"{top}.sdc",
        "fusesoc": f"{top}.core",
        "version": __version__,
        "fingerprint": plan.fingerprint,
        "latency": core.latency,
        "code_bits": plan.code_bits,
        "volts_at_zero": plan.volts_at_zero if evenly_spaced else None,
        "volts_per_code": plan.volts_per_code if evenly_spaced else None,
        "code_volts": None if plan.code_volts is None else plan.code_volts.round(12).tolist(),
        "levels": plan.levels,
        "redundancy": plan.redundancy,
        "window": plan.window,
        "index": "absolute" if plan.absolute else "relative",
        "slopes": [[float(f"{slope:.6g}") for slope in row] for row in slope_table(plan.ladder, plan.window)],
        "weights": plan.weights.tolist(),
        **array.model_dump(include={"inverted", "reversed"}),
        **backend.model_dump(
            include={"select", "estimator", "calibration", "output", "lanes", "input_stages", "family"}
        ),
        **_calibration_facts(core),
        "ports": _ports(core),
    }


class _StandIn(Elaboratable):
    """Has the ports and attributes of a component, but elaborates to what `build` returns."""

    def __init__(self, component: wiring.Component, build: Callable[[], Fragment]) -> None:
        self._component, self._build = component, build

    def __getattr__(self, name: str) -> Any:
        return getattr(self._component, name)

    def elaborate(self, platform: object) -> Fragment:
        return self._build()


def design_verilog(design: wiring.Component, top: str, family: str) -> str:
    """`to_verilog` for anything that may hold a calibrated core: its RAMs become one module, fitted to `family`."""
    ram = RamModule(f"{check_top(top)}__ram")
    text = to_verilog(cast(wiring.Component, _StandIn(design, lambda: Fragment.get(design, ram))), top)
    return text + _render("ram.v", name=ram.name, family=family) if ram.used else text


def core_verilog(core: Core, top: str = DEFAULT_TOP) -> str:
    """The text of the core's Verilog file."""
    return _render("header.v", manifest_of(core, top)) + design_verilog(core, top, core.plan.spec.backend.family)


def _axi_files(core: Core, manifest: dict[str, Any], fifo_depth: int) -> dict[str, str]:
    """The wrapper instantiates the core's module, so what `verify` checks is what it holds."""
    top = manifest["top"]
    pins = {f"{port['direction'][0]}_{port['name']}": getattr(core, port["name"]) for port in manifest["ports"]}
    instance = _StandIn(core, lambda: Instance(top, i_clk=ClockSignal(), i_rst=ResetSignal(), **pins))
    wrapper, name = AxiWrapper(cast(Core, instance), fifo_depth=fifo_depth), f"{top}_axi"
    manifest["axi"] = axi = {
        "top": name,
        "verilog": f"{name}.v",
        "constraints": f"{name}.sdc",
        "header": f"{name}.h",
        "fifo_depth": fifo_depth,
        "slot_bits": wrapper.slot_bits,
        "ports": _ports(wrapper),
    }
    registers = {"registers": registers_of(core.plan), "constants": constants_of(core.plan), "statuses": RunStatus}
    return {
        f"{name}.v": _render("axi_header.v", manifest) + to_verilog(wrapper, name),
        f"{name}.sdc": _constraints(manifest, axi),
        f"{name}.h": _render("registers.h", manifest, **registers),
    }


def _constraints(manifest: dict[str, Any], module: dict[str, Any]) -> str:
    ports = [{"name": "rst", "direction": "input", "width": 1}, *module["ports"]]
    return _render("constraints.sdc", manifest, module=module["top"], ports=ports, wrapped=module is not manifest)


def generate(
    source: PlanLike,
    folder: str | PathLike[str],
    *,
    top: str = DEFAULT_TOP,
    axi: bool = False,
    fifo_depth: int | None = None,
) -> dict[str, Any]:
    """Write the core's files into `folder`, and return the manifest. `axi` adds the wrapper and its C header."""
    check_top(top)
    if axi:
        check_top(f"{top}_axi")
    elif fifo_depth is not None:
        raise InputError(f"fifo_depth = {fifo_depth}: only the AXI wrapper has a FIFO; add `axi`")
    fifo_depth = check_fifo_depth(DEFAULT_FIFO_DEPTH if fifo_depth is None else fifo_depth)
    core = Core(source)
    manifest = manifest_of(core, top)
    files = _axi_files(core, manifest, fifo_depth) if axi else {}
    files |= {
        manifest["verilog"]: core_verilog(core, top),
        manifest["constraints"]: _constraints(manifest, manifest),
        manifest["fusesoc"]: _render("fusesoc.core", manifest, axi=manifest.get("axi")),
        f"{top}_example.v": _render("example.v", manifest),
        "manifest.json": json.dumps(manifest, indent=2) + "\n",
    }
    write_files(Path(folder), files, core.plan)
    return manifest
