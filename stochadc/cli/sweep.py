"""`stochadc sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from stochadc.model.errors import CheckError, InputError

from .common import JsonOption, SeedOption, SpecArgument, progress, report
from .design import AreaOption, EnergyOption
from .evaluate import ChipsOption, SamplesOption, SndrOption, TargetOption

commands = typer.Typer()


@commands.command()
def sweep(
    spec: SpecArgument,
    vary: Annotated[
        list[str], typer.Option(metavar="KEY=A,B,C", help="A spec key and its values. Repeat it for a grid.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE.csv", help="The table. FILE.png and FILE.jsonl go beside it."),
    ],
    synth: Annotated[
        str | None, typer.Option(metavar="FAMILY", help="Also synthesize each point for this family.")
    ] = None,
    comparator_area: AreaOption = None,
    comparator_energy: EnergyOption = None,
    target_enob: TargetOption = None,
    target_sndr: SndrOption = None,
    samples: SamplesOption = None,
    chips: ChipsOption = None,
    seed: SeedOption = 0,
    workers: Annotated[int | None, typer.Option(help="Local processes.  [default: one a core]")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster instead.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Map accuracy and area over a grid of spec values. Run it again to resume."""
    from stochadc.exploration.sweep import sweep
    from stochadc.exploration.sweep_points import parse_axes
    from stochadc.model.figures import save_figure

    if output.suffix.lower() != ".csv" or output.is_dir():
        raise InputError(f"{output}: the table must be a file whose name ends in .csv")
    with progress("Sweeping") as advance:
        result = sweep(
            spec,
            parse_axes(vary),
            journal=output.with_suffix(".jsonl"),
            synth=synth,
            samples=samples,
            chips=chips,
            seed=seed,
            target_enob=target_enob,
            target_sndr=target_sndr,
            comparator_area=comparator_area,
            comparator_energy=comparator_energy,
            outputs=[output, output.with_suffix(".png")],
            workers=workers,
            scheduler=scheduler,
            progress=advance,
        )
    text = result.summary()
    if result.scored:
        result.save(output)
        save_figure(result.plot(), output.with_suffix(".png"), result.files)
        text += f"\nWrote {output} and {output.with_suffix('.png')}"
    report(result.figures(), text, as_json)
    if result.failures:
        raise CheckError(f"{len(result.failures)} of {len(result.rows)} points failed")
