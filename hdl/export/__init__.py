# amaranth: UnusedElaboratable=no
"""Everything that `generate` writes: the Verilog, its manifest, and the files that take it into a design."""

from pathlib import Path
from typing import Any, cast

from amaranth import ClockSignal, Elaboratable, Fragment, Instance, ResetSignal
from amaranth.lib import wiring

from stochadc.hdl.axi.registers import constants_of, registers_of
from stochadc.hdl.axi.wrapper import DEFAULT_FIFO_DEPTH, AxiWrapper, check_fifo_depth
from stochadc.hdl.core import Core
from stochadc.hdl.logic.shared_modules import SharedModules
from stochadc.hdl.rendering import templates_of
from stochadc.model.compiler import PlanLike
from stochadc.model.errors import InputError
from stochadc.model.output_files import PathName
from stochadc.model.run_rules import RunStatus

from .folder import write_export
from .manifest import manifest_of, port_list
from .probes import add_readable_probes
from .verilog import DEFAULT_TOP, check_top, to_verilog
from .vivado import interface_attributes

_render = templates_of(__name__)


class _CoreInstance(Elaboratable):
    """Has the ports and attributes of a core, but elaborates to an instance of its Verilog module."""

    def __init__(self, core: Core, top: str) -> None:
        self._core, self._top = core, top

    def __getattr__(self, name: str) -> Any:
        return getattr(self._core, name)

    def elaborate(self, platform: object) -> Fragment:
        pins = [(port["direction"][0], port["name"], getattr(self, port["name"])) for port in port_list(self._core)[2:]]
        return Instance(self._top, ("i", "clk", ClockSignal()), ("i", "rst", ResetSignal()), *pins)


def design_verilog(design: wiring.Component, top: str, family: str) -> str:
    """`to_verilog` for anything that may hold a core: its RAMs and its adder cells share modules."""
    platform = SharedModules(check_top(top))
    fragment = Fragment.get(design, platform)
    add_readable_probes(fragment)
    appendix = "".join(_render(f"{kind}.v", name=f"{top}__{kind}", family=family) for kind in sorted(platform.used))
    attributes = interface_attributes(["clk", "rst"]) if family == "xc7" and isinstance(design, Core) else None
    return to_verilog(design, top, family=family, fragment=fragment, port_attributes=attributes, appendix=appendix)


def core_verilog(core: Core, top: str = DEFAULT_TOP) -> str:
    """The text of the core's Verilog file."""
    return _render("header.v", manifest_of(core, top)) + design_verilog(core, top, core.plan.spec.backend.family)


def _axi_files(core: Core, manifest: dict[str, Any], fifo_depth: int) -> dict[str, str]:
    """The wrapper instantiates the core's module, so what `verify` checks is what it holds."""
    top = manifest["top"]
    wrapper, name = AxiWrapper(cast(Core, _CoreInstance(core, top)), fifo_depth=fifo_depth), f"{top}_axi"
    manifest["axi"] = axi = {
        "top": name,
        "verilog": f"{name}.v",
        "constraints": f"{name}.sdc",
        "vivado_constraints": f"{name}.xdc",
        "header": f"{name}.h",
        "fifo_depth": fifo_depth,
        "slot_bits": wrapper.slot_bits,
        "ports": port_list(wrapper),
    }
    attributes = interface_attributes(port["name"] for port in port_list(wrapper))
    verilog = to_verilog(wrapper, name, family=manifest["family"], port_attributes=attributes)
    registers = {"registers": registers_of(core.plan), "constants": constants_of(core.plan), "statuses": RunStatus}
    return {
        f"{name}.v": _render("axi_header.v", manifest) + verilog,
        **_constraints(manifest, axi),
        f"{name}.h": _render("registers.h", manifest, **registers),
    }


def _constraints(manifest: dict[str, Any], module: dict[str, Any]) -> dict[str, str]:
    facts = {"module": module["top"], "ports": module["ports"], "wrapped": module is not manifest}
    return {
        module[key]: _render("constraints.sdc", manifest, **facts, vivado=key == "vivado_constraints")
        for key in ("constraints", "vivado_constraints")
    }


def generate(
    source: PlanLike,
    folder: PathName,
    *,
    top: str = DEFAULT_TOP,
    axi: bool = False,
    fifo_depth: int | None = None,
    notes: list[str] | None = None,
) -> dict[str, Any]:
    """Write the core's files into `folder`, and return the manifest. `axi` adds the wrapper and its C header.

    An earlier wrapper is removed, and a file with changes of the user's is renamed; `notes` is told of each.
    """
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
        **_constraints(manifest, manifest),
        manifest["fusesoc"]: _render("fusesoc.core", manifest, axi=manifest.get("axi")),
        f"{top}_example.v": _render("example.v", manifest),
    }
    remarks = write_export(Path(folder), files, manifest, core.plan)
    if notes is not None:
        notes += remarks
    return manifest
