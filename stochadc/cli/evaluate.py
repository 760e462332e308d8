"""`stochadc evaluate`."""

from typing import Annotated

import typer

from .common import CalibrationOption, JsonOption, SeedOption, SpecArgument, load_plan, progress, report

commands = typer.Typer()


@commands.command()
def evaluate(
    spec: SpecArgument,
    samples: Annotated[int | None, typer.Option(help="Inputs to simulate, each on a fresh chip.")] = None,
    chips: Annotated[int | None, typer.Option(help="Chips whose ENOB is measured.")] = None,
    target_enob: Annotated[
        float | None, typer.Option(help="Also give the share of chips that reach this ENOB.")
    ] = None,
    seed: SeedOption = 0,
    calibration: CalibrationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Simulate the accuracy against the bound, over many chips."""
    from stochadc.model.evaluation import evaluate

    plan = load_plan(spec, calibration)
    with progress("Simulating") as advance:
        result = evaluate(plan, samples=samples, chips=chips, seed=seed, target_enob=target_enob, progress=advance)
    report(result.figures(), result.summary(), as_json)
