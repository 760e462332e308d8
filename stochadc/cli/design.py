"""`stochadc design`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import JsonOption, SeedOption, progress, protect_inputs, report

commands = typer.Typer()


@commands.command()
def design(
    enob: Annotated[float, typer.Option(help="The ramp ENOB that chips must reach.")],
    span: Annotated[tuple[float, float], typer.Option("--range", metavar="LO HI", help="The input range in volts.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="SPEC", help="The spec to write.")] = None,
    sigma: Annotated[float | None, typer.Option(help="The offsets' standard deviation in volts.")] = None,
    offsets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Monte Carlo offsets, in place of --sigma.")
    ] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="That file's column or output.")] = None,
    distribution: Annotated[
        str | None, typer.Option(metavar="NAME", help="normal, logistic, laplace or uniform.")
    ] = None,
    mean: Annotated[float | None, typer.Option(help="The offsets' mean in volts.")] = None,
    noise: Annotated[float | None, typer.Option(help="Each comparator's rms noise in volts.")] = None,
    share: Annotated[float, typer.Option("--yield", help="The share of chips that must reach the ENOB.")] = 0.9,
    calibrated: Annotated[bool, typer.Option("--calibrated", help="Each chip will get its own table.")] = False,
    stuck: Annotated[float, typer.Option(help="The share of comparators that may be stuck.")] = 0.0,
    family: Annotated[
        str, typer.Option(metavar="NAME", help="generic, ice40, ecp5 or xc7: whose cells to count.")
    ] = "ice40",
    max_comparators: Annotated[int, typer.Option(help="Give up beyond this many.")] = 65536,
    comparator_cost: Annotated[float, typer.Option(help="The logic cells that one comparator is worth.")] = 10.0,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Find the cheapest array that meets a requirement, and write its spec."""
    from stochadc.exploration.design import Requirement, design

    protect_inputs([output], None, offsets)
    section = {
        "sigma": sigma,
        "file": offsets,
        "column": column,
        "distribution": distribution,
        "mean": mean,
        "noise": noise,
    }
    requirement = Requirement(
        enob=enob,
        range=span,
        offsets={key: value for key, value in section.items() if value is not None},
        share=share,
        calibrated=calibrated,
        stuck=stuck,
        family=family,
        max_comparators=max_comparators,
        comparator_cost=comparator_cost,
    )
    with progress("Searching") as advance:
        result = design(requirement, seed=seed, progress=advance)
    if output:
        result.save(output)
    report(result.figures(), result.summary() + (f"\nWrote {output}" if output else ""), as_json)
