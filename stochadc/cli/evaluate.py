"""`stochadc evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import CalibrationOption, JsonOption, SeedOption, SpecArgument, progress, protect_inputs, report

commands = typer.Typer()

SamplesOption = Annotated[int | None, typer.Option(help="Inputs to simulate.  [default: up to 200000]")]
ChipsOption = Annotated[int | None, typer.Option(help="Chips whose ENOB is measured.  [default: up to 200]")]
TargetOption = Annotated[float | None, typer.Option(help="Give the share of chips that reach this ENOB.")]
SndrOption = Annotated[float | None, typer.Option(metavar="DB", help="Give the share of chips that reach this SNDR.")]


@commands.command()
def evaluate(
    spec: SpecArgument,
    html: Annotated[
        Path | None,
        typer.Option("--report", "--html", "-o", metavar="FILE.html", help="Also write a report with plots."),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each plot there at column width, with its data as CSV.")
    ] = None,
    figure_format: Annotated[str, typer.Option(metavar="KIND", help="pdf, svg or png.")] = "pdf",
    target_enob: TargetOption = None,
    target_sndr: SndrOption = None,
    samples: SamplesOption = None,
    chips: ChipsOption = None,
    seed: SeedOption = 0,
    calibration: CalibrationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Simulate the accuracy against the bound, over many chips."""
    from stochadc.model.evaluation import evaluate
    from stochadc.reports.page import check_figure_format, write_report

    protect_inputs([html], spec, calibration)
    check_figure_format(figure_format)
    with progress("Simulating") as advance:
        result = evaluate(
            spec,
            samples=samples,
            chips=chips,
            seed=seed,
            target_enob=target_enob,
            target_sndr=target_sndr,
            calibration=calibration,
            progress=advance,
        )
    if html or figures:
        with progress("Drawing the report") as advance:
            write_report(
                result, html, title=Path(spec).name, figures=figures, figure_format=figure_format, progress=advance
            )
    report(result.figures(), result.summary(), as_json)
