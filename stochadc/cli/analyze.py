"""`stochadc analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import common, waveforms
from .reading import CaptureArgument, reading_capture, with_choices

if TYPE_CHECKING:
    from stochadc.model.capture import Choices

commands = typer.Typer()


@commands.command(cls=waveforms.OptionalEnds)
@with_choices
def analyze(
    capture: CaptureArgument,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="Take each column as a record of the same converter.")
    ] = False,
    bits: Annotated[int | None, typer.Option(help="The converter's width, for figures to full scale.")] = None,
    spec: Annotated[
        str | None, typer.Option(metavar="SPEC", help="The array's spec, for a capture of comparator bits or indices.")
    ] = None,
    calibration: common.CalibrationOption = None,
    ramp: waveforms.RampOption = None,
    sine: waveforms.SineOption = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the results into this .png, .svg or .pdf.")] = None,
    as_json: common.JsonOption = False,
    *,
    choices: "Choices",
) -> None:
    """Measure SNDR, ENOB, SFDR, INL and DNL of any ADC's codes, and the health of a comparator array."""
    from stochadc.model import analysis
    from stochadc.model.figures import plot_format, save_figure

    if plot:
        plot_format(plot)
        common.protect_inputs([plot], spec, capture, calibration)
    with reading_capture(choices) as reading:
        result = analysis.analyze(
            capture,
            spec=spec,
            calibration=calibration,
            ramp=waveforms.ends(ramp),
            sine=waveforms.ends(sine),
            bits=bits,
            all_columns=all_columns,
            **reading,
        )
    if plot:
        save_figure(result.plot(capture.name), plot)
    common.report({**result.figures(), "notes": reading["notes"]}, result.summary(), as_json)
