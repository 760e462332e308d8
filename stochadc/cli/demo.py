from pathlib import Path
from typing import Annotated

import typer

from .common import JsonOption, report

commands = typer.Typer()


@commands.command()
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the Verilog.")] = Path("out/demo"),
    as_json: JsonOption = False,
) -> None:
    """Generate, verify and evaluate the backend of a 32 x 32 array."""
    from stochadc import demonstration

    result = demonstration.demo(output)
    report(result.figures(), result.summary(), as_json)
    raise typer.Exit(0 if result.verification.passed else 1)
