"""`stochadc generate`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import CalibrationOption, JsonOption, SpecArgument, load_plan, report

commands = typer.Typer()


@commands.command()
def generate(
    spec: SpecArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")],
    top: Annotated[str, typer.Option(help="The name of the top module.")] = "stochadc_core",
    axi: Annotated[
        bool, typer.Option("--axi", help="Add an AXI4-Stream and AXI4-Lite wrapper, and its C header.")
    ] = False,
    fifo_depth: Annotated[int | None, typer.Option(help="Beats in the wrapper's FIFO. Default: 64.")] = None,
    calibration: CalibrationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the backend's Verilog, manifest, timing constraints and FuseSoC core file."""
    from stochadc.hdl import export

    plan, notes = load_plan(spec, calibration), list[str]()
    manifest = export.generate(plan, output, top=top, axi=axi, fifo_depth=fifo_depth, notes=notes)
    text = f"wrote {output / manifest['verilog']}: {manifest['code_bits']}-bit codes, latency {manifest['latency']}"
    if axi:
        text += f"\nwrote {output / manifest['axi']['verilog']} and {output / manifest['axi']['header']}"
    report(manifest | {"notes": notes}, "\n".join([text, *notes]), as_json)
