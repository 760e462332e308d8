"""`stochadc evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import CalibrationOption, JsonOption, SeedOption, SpecArgument, progress, protect_inputs, report

commands = typer.Typer()

SamplesOption = Annotated[
    int | None, typer.Option(help="Inputs to simulate, each on a fresh chip.  [default: up to 200000]")
]
ChipsOption = Annotated[int | None, typer.Option(help="Chips whose ENOB is measured.  [default: up to 200]")]
TargetOption = Annotated[float | None, typer.Option(help="Give the share of chips that reach this ENOB.")]


@commands.command()
def evaluate(
    spec: SpecArgument,
    html: Annotated[
        Path | None,
        typer.Option("--report", "--html", "-o", metavar="FILE.html", help="Also write a report with plots."),
    ] = None,
    target_enob: TargetOption = None,
    samples: SamplesOption = None,
    chips: ChipsOption = None,
    seed: SeedOption = 0,
    calibration: CalibrationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Simulate the accuracy against the bound, over many chips."""
    from stochadc.model.evaluation import evaluate

    protect_inputs([html], spec, calibration)
    with progress("Simulating") as advance:
        result = evaluate(
            spec,
            samples=samples,
            chips=chips,
            seed=seed,
            target_enob=target_enob,
            calibration=calibration,
            progress=advance,
        )
    if html:
        from stochadc.reports.page import write_report

        with progress("Drawing the report") as advance:
            write_report(result, html, title=Path(spec).name, progress=advance)
    report(result.figures(), result.summary(), as_json)
