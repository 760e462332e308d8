from pathlib import Path
from typing import Annotated

import typer

from .common import JsonOption, SeedOption, SpecArgument, report

commands = typer.Typer()


@commands.command()
def synth(
    spec: SpecArgument,
    family: Annotated[str | None, typer.Option(help="generic, ice40, ecp5 or xc7. Default: the spec's.")] = None,
    route: Annotated[bool, typer.Option(help="Place and route for the clock (ice40 and ecp5).")] = True,
    seed: SeedOption = 1,
    axi: Annotated[bool, typer.Option("--axi", help="Include the AXI wrapper, and time both clocks.")] = False,
    netlist: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the mapped Verilog here. Needs backend.liberty.")
    ] = None,
    top: Annotated[str, typer.Option(help="The name of the netlist's module.")] = "stochadc_core",
    as_json: JsonOption = False,
) -> None:
    """Measure the backend's area and clock on an FPGA, or its area, clock and energy in your standard cells."""
    from stochadc.hdl.synthesis import MissedClockError, synthesize

    try:
        result = synthesize(spec, family, route=route, seed=seed, axi=axi, netlist=netlist, top=top)
    except MissedClockError as missed:
        report(missed.result.figures(), missed.result.summary(), as_json)
        raise
    report(result.figures(), result.summary(), as_json)
