"""`stochadc decode`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from . import common

commands = typer.Typer()


@commands.command()
def decode(
    spec: common.SpecArgument,
    capture: common.CaptureArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV to write, with columns code,volts.")],
    calibration: common.CalibrationOption = None,
    column: common.ColumnOption = None,
    radix: common.RadixOption = None,
    clock: common.ClockOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Turn captured comparator bits into the codes that the core would give."""
    from stochadc.model import decoding

    with common.reading_capture(column, radix, clock) as reading:
        result = decoding.decode(spec, capture, output, calibration=calibration, **reading)
    text = f"Wrote {result.samples} samples to {output}; {result.clipped} are clipped."
    common.report({**asdict(result), "output": output, "notes": reading["notes"]}, text, as_json)
