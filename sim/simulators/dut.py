"""The design under test, inside a harness that gives every design the face that the simulators drive."""

from dataclasses import dataclass
from pathlib import Path

from stochadc.hdl.core import Core
from stochadc.hdl.export.probes import MACRO
from stochadc.hdl.rendering import templates_of
from stochadc.sim.clocks import DATA_PORTS
from stochadc.sim.stages import LaneProbe, all_probes

from .handover import Part, Ports
from .outline import identifier

HARNESS = "stochadc__verify"
WAVES = "waves.vcd"


@dataclass(frozen=True)
class Dut:
    sources: list[Path]  # the harness last
    ports: Ports  # the harness's
    probes: list[LaneProbe]  # those that the Verilog has

    def others(self, direction: str) -> dict[str, int]:
        """The widths of the inputs, or the outputs, that are not data ports."""
        return {name: width for name, (way, width) in self.ports.items() if way == direction and name not in DATA_PORTS}


def harnessed(
    part: Part, sources: list[Path], folder: Path, template: str, ports: Ports, probes: list[LaneProbe], *, traced: bool
) -> Dut:
    """Write the harness into `folder`. Inputs of the module that the spec does not have are tied low."""
    extra = [name for name, (way, _) in part.module.ports.items() if way == "input" and name not in part.ports]
    harness = templates_of("stochadc.sim")(
        template,
        harness=HARNESS,
        ports=ports,
        top=identifier(part.module.name),
        top_ports=part.ports,
        tied=map(identifier, extra),
        probes=probes,
        probe_bits=max(1, sum(len(probe.signal) for _, probe in probes)),
        waves=traced and WAVES,
    )
    (folder / "harness.v").write_text(harness, encoding="latin-1")
    (folder / "macros.v").write_text(f"`define {MACRO}\n" * traced, encoding="ascii")
    return Dut([folder / "macros.v", *sources, folder / "harness.v"], ports, probes)


def harnessed_core(core: Core, part: Part, sources: list[Path], folder: Path, *, traced: bool) -> Dut:
    probes = [
        (lane, probe)
        for lane, probe in all_probes(core)
        if part.module.signal_width(f"lane{lane}.probe_{probe.stage}") == len(probe.signal)
    ]
    return harnessed(part, sources, folder, "core_harness.v", part.ports, probes, traced=traced)
