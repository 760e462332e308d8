"""`stochadc design`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import JsonOption, SeedOption, progress, protect_inputs, report

commands = typer.Typer()

AreaOption = Annotated[float | None, typer.Option(metavar="UM2", help="One comparator's area, with a cell library.")]
EnergyOption = Annotated[float | None, typer.Option(metavar="PJ", help="One comparator's energy for a decision.")]


@commands.command()
def design(
    enob: Annotated[float | None, typer.Option(help="The ramp ENOB that chips must reach.")] = None,
    sndr: Annotated[float | None, typer.Option(metavar="DB", help="A sine's SNDR, in place of --enob.")] = None,
    range: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LO HI", help="The input range in volts.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="SPEC", help="The spec to write.")] = None,
    part: Annotated[
        Path | None, typer.Option("--from", metavar="PART.toml", help="A partial spec, whose keys are kept.")
    ] = None,
    sigma: Annotated[float | None, typer.Option(help="The offsets' standard deviation in volts.")] = None,
    offsets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Monte Carlo offsets, in place of --sigma.")
    ] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="That file's column or output.")] = None,
    file_unit: Annotated[str | None, typer.Option(metavar="UNIT", help="That file's unit, such as mV.")] = None,
    distribution: Annotated[
        str | None, typer.Option(metavar="NAME", help="normal, logistic, laplace or uniform.")
    ] = None,
    mean: Annotated[float | None, typer.Option(help="The offsets' mean in volts; it replaces a file's.")] = None,
    noise: Annotated[
        float | None, typer.Option(help="Each comparator's rms noise in volts.  [calibrated default: 0.03 sigma]")
    ] = None,
    drift: Annotated[
        float | None, typer.Option(help="Each offset's rms movement after calibration, in volts.  [default: 0.1 sigma]")
    ] = None,
    share: Annotated[float, typer.Option("--yield", help="The share of chips that must reach the target.")] = 0.9,
    calibrated: Annotated[bool, typer.Option("--calibrated", help="Each chip will get its own table or mask.")] = False,
    stuck: Annotated[
        float | None, typer.Option(help="Each comparator's chance of being dead. 0 allows a folded core.")
    ] = None,
    family: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="generic, ice40, ecp5 or xc7: whose cells to count.  [default: ice40]"),
    ] = None,
    liberty: Annotated[Path | None, typer.Option(metavar="FILE", help="Rank by area in this cell library.")] = None,
    mhz: Annotated[float | None, typer.Option(help="The clock that those cells must meet.")] = None,
    max_comparators: Annotated[int, typer.Option(help="Give up beyond this many.")] = 65536,
    comparator_cost: Annotated[float, typer.Option(help="The logic cells that one comparator is worth.")] = 10.0,
    comparator_area: AreaOption = None,
    comparator_energy: EnergyOption = None,
    pelgrom: Annotated[
        bool, typer.Option("--pelgrom", help="Also search the comparators' size, and show a conventional flash.")
    ] = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Find the cheapest array that meets a requirement, and write its spec."""
    from stochadc.exploration.design import Requirement, design

    section = {"sigma": sigma, "file": offsets, "column": column, "file_unit": file_unit, "distribution": distribution}
    requirement = Requirement(
        enob=enob,
        sndr=sndr,
        range=range,
        offsets=section | {"mean": mean, "noise": noise, "drift": drift},
        part=part,
        share=share,
        calibrated=calibrated,
        stuck=stuck,
        family=family,
        liberty=liberty,
        mhz=mhz,
        max_comparators=max_comparators,
        comparator_cost=comparator_cost,
        comparator_area=comparator_area,
        comparator_energy=comparator_energy,
        pelgrom=pelgrom,
    )
    protect_inputs([output], None, requirement.files)
    with progress("Searching") as advance:
        result = design(requirement, seed=seed, progress=advance)
    if output:
        result.save(output)
    report(result.figures(), result.summary() + (f"\nWrote {output}" if output else ""), as_json)
