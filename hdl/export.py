"""Everything that `generate` writes: the Verilog, its manifest and an instantiation example."""

import json
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, cast

from amaranth import Elaboratable, Fragment
from amaranth.lib import wiring
from amaranth.lib.wiring import In
from jinja2 import Environment, PackageLoader, StrictUndefined

from stochadc.model.compiler import PlanLike, slope_table
from stochadc.model.output_files import write_files

from .core import Core
from .ram import RamModule
from .verilog import DEFAULT_TOP, check_top, to_verilog

_TEMPLATES = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, keep_trailing_newline=True)


def manifest_of(core: Core, top: str) -> dict[str, Any]:
    """What a program needs to know to use the generated core."""
    plan = core.plan
    array, backend = plan.spec.array, plan.spec.backend
    evenly_spaced = plan.code_volts is None
    return {
        "top": top,
        "verilog": f"{top}.v",
        "version": version("stochadc"),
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
        **backend.model_dump(include={"select", "estimator", "calibration", "output", "lanes", "family"}),
        "ports": [
            {"name": name, "direction": "input" if member.flow == In else "output", "width": len(getattr(core, name))}
            for name, member in core.signature.members.items()
        ],
    }


class _OnPlatform(Elaboratable):
    """Stands for a component, which it elaborates for a platform of our choosing."""

    def __init__(self, component: wiring.Component, platform: object) -> None:
        self._component, self._platform = component, platform

    def __getattr__(self, name: str) -> Any:
        return getattr(self._component, name)

    def elaborate(self, platform: object) -> Fragment:
        return Fragment.get(self._component, self._platform)


def design_verilog(design: wiring.Component, top: str, family: str) -> str:
    """`to_verilog` for anything that may hold a calibrated core: its RAMs become one module, fitted to `family`."""
    ram = RamModule(f"{check_top(top)}__ram")
    text = to_verilog(cast(wiring.Component, _OnPlatform(design, ram)), top)
    return text + _TEMPLATES.get_template("ram.v").render(name=ram.name, family=family) if ram.used else text


def core_verilog(core: Core, top: str = DEFAULT_TOP) -> str:
    """The text of the core's Verilog file."""
    header = _TEMPLATES.get_template("header.v").render(manifest_of(core, top))
    return header + design_verilog(core, top, core.plan.spec.backend.family)


def generate(source: PlanLike, folder: str | PathLike[str], *, top: str = DEFAULT_TOP) -> dict[str, Any]:
    """Write the core's files into `folder`, and return the manifest."""
    check_top(top)
    core = Core(source)
    manifest = manifest_of(core, top)
    files = {
        manifest["verilog"]: core_verilog(core, top),
        f"{top}_example.v": _TEMPLATES.get_template("example.v").render(manifest),
        "manifest.json": json.dumps(manifest, indent=2) + "\n",
    }
    write_files(Path(folder), files)
    return manifest
