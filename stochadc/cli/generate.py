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
    calibration: CalibrationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the backend's Verilog, its manifest and an instantiation example."""
    from stochadc.hdl import export

    manifest = export.generate(load_plan(spec, calibration), output, top=top)
    text = f"wrote {output / manifest['verilog']}: {manifest['code_bits']}-bit codes, latency {manifest['latency']}"
    report(manifest, text, as_json)
