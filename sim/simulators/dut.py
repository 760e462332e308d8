"""The Verilog under test: freshly generated or a user's own, checked against the core's ports and wrapped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog
from stochadc.hdl.rendering import templates_of
from stochadc.model.errors import InputError
from stochadc.sim.stages import LaneProbe, all_probes

from .outline import Module, modules

WRAPPER = "stochadc__verify"
WAVES = "waves.vcd"


@dataclass(frozen=True)
class Dut:
    sources: list[Path]  # the wrapper last
    probes: list[LaneProbe]  # those that the Verilog has
    remark: str | None  # a likely reason for any mismatch


def port_widths(core: Core) -> dict[str, int]:
    """The ports that the stimulus drives and the scoreboard reads."""
    names = ("i_valid", "i_bits", "o_valid", "o_code", "o_clipped")
    return {"clk": 1, "rst": 1} | {name: len(getattr(core, name)) for name in names}


def prepare(core: Core, files: Sequence[Path], folder: Path, *, traced: bool) -> Dut:
    """Write into `folder` what a simulator needs beside `files`. Without files, that includes the core itself."""
    if not files:
        files = [folder / "core.v"]
        files[0].write_text(core_verilog(core), encoding="utf-8")
    # Verilog is ASCII outside its comments, and Latin-1 reads any comment.
    text = "\n".join(file.read_text(encoding="latin-1") for file in files)
    found, widths = modules(text), port_widths(core)
    top = _top(found, widths, str(files[0]))
    lanes = [found.get(top.module_of(f"lane{lane}") or "") for lane in range(core.plan.lanes)]
    probes = [
        (lane, probe)
        for lane, probe in all_probes(core)
        if (module := lanes[lane]) and module.signal_width(f"probe_{probe.stage}") == len(probe.signal)
    ]
    wrapper = templates_of("stochadc.sim")(
        "wrapper.v",
        wrapper=WRAPPER,
        top=top.name,
        widths=widths,
        idle=[name for name, port in top.ports.items() if port.direction == "input" and name not in widths],
        probes=probes,
        probe_bits=max(1, sum(len(probe.signal) for _, probe in probes)),
        waves=traced and WAVES,
    )
    (folder / "wrapper.v").write_text(wrapper, encoding="latin-1")
    return Dut([*(file.resolve() for file in files), folder / "wrapper.v"], probes, _remark(core, text))


def _top(found: dict[str, Module], widths: dict[str, int], label: str) -> Module:
    """The outermost module that looks like a core, whatever its name."""
    if not found:
        raise InputError(f"{label}: holds no Verilog module")
    cores = [module for module in found.values() if "o_code" in module.body and "o_code" in module.ports]
    tops = [module for module in cores if not any(other.instantiates(module.name) for other in cores)]
    if not tops:
        raise InputError(f"{label}: no module has the ports of a core: {', '.join(widths)}")
    fitting = [module for module in tops if not _misfit(module, widths)]
    if not fitting:
        raise InputError(f"{label}: {_misfit(tops[0], widths)}")
    if len(fitting) > 1:
        raise InputError(f"{label}: {' and '.join(top.name for top in fitting)} could each be the core; give only one")
    return fitting[0]


def _misfit(module: Module, widths: dict[str, int]) -> str | None:
    for name, width in widths.items():
        port, direction = module.ports.get(name), "output" if name.startswith("o_") else "input"
        if port is None or port.direction != direction:
            return f"module {module.name} has no {direction} port {name}"
        if port.width not in (None, width):
            return f"port {name} of module {module.name} has {port.width} bits, and the spec needs {width}"
    return None


def _remark(core: Core, text: str) -> str | None:
    """What the header of a generated file says against this spec."""
    header = re.search(r"latency (\d+) clocks, plan ([0-9a-f]+)", text)
    if header and not core.plan.fingerprint.startswith(header[2]):
        return "the file's header names another plan: it comes from another spec, calibration or stochadc version"
    if header and int(header[1]) != core.latency:
        return f"the file's header gives latency {header[1]}, and this spec has {core.latency}"
    return None
