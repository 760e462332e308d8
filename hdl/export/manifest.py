"""What a program needs to know to use a generated core."""

from typing import Any

from amaranth.lib import wiring

from stochadc import __version__
from stochadc.hdl.core import Core
from stochadc.model.compiler.weighted_plans import slope_table


def port_list(component: wiring.Component) -> list[dict[str, Any]]:
    """The ports of the component's Verilog module, in order."""
    ports = [{"name": name, "direction": "input", "width": 1} for name in ("clk", "rst")]
    for name, member in component.signature.members.items():
        direction = "input" if member.flow == wiring.In else "output"
        ports.append({"name": name, "direction": direction, "width": len(getattr(component, name))})
    return ports


def manifest_of(core: Core, top: str) -> dict[str, Any]:
    plan = core.plan
    array, backend = plan.spec.array, plan.spec.backend
    evenly_spaced = plan.code_volts is None
    return {
        "top": top,
        "verilog": f"{top}.v",
        "constraints": f"{top}.sdc",
        "vivado_constraints": f"{top}.xdc",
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
        "stride": plan.stride,
        "index": "absolute" if plan.absolute else "relative",
        "slopes": [[float(f"{slope:.6g}") for slope in row] for row in slope_table(plan.ladder, plan.window)],
        "weights": plan.weights.tolist(),
        **array.model_dump(include={"inverted", "reversed"}),
        **backend.model_dump(
            include={"select", "estimator", "calibration", "output", "lanes", "input_stages", "family"}
        ),
        **(core.calibration.facts() if core.calibration else {}),
        "ports": port_list(core),
    }
