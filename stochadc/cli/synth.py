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
    as_json: JsonOption = False,
) -> None:
    """Measure the backend's area and clock with Yosys and nextpnr."""
    from stochadc.hdl.synthesis import synthesize

    result = synthesize(spec, family, route=route, seed=seed)
    report(result.figures(), result.summary(), as_json)
