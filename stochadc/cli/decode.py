"""`stochadc decode`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import common
from .reading import CaptureArgument, reading_capture, with_choices

if TYPE_CHECKING:
    from stochadc.model.capture import Choices

commands = typer.Typer()


@commands.command()
@with_choices
def decode(
    spec: common.SpecArgument,
    capture: CaptureArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV to write, with columns code,volts.")],
    calibration: common.CalibrationOption = None,
    as_json: common.JsonOption = False,
    *,
    choices: "Choices",
) -> None:
    """Turn captured comparator bits into the codes that the core would give."""
    from stochadc.model import decoding

    with reading_capture(choices) as reading:
        result = decoding.decode(spec, capture, output, calibration=calibration, **reading)
    text = f"Wrote {result.samples} samples to {output}; {result.clipped} are clipped."
    common.report({**asdict(result), "output": output, "notes": reading["notes"]}, text, as_json)
