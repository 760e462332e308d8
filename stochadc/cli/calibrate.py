"""`stochadc calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from . import common

commands = typer.Typer()


@commands.command()
def calibrate(
    spec: common.SpecArgument,
    capture: common.CaptureArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The calibration file to write.")],
    ramp: common.RampOption = None,
    sine: common.SineOption = None,
    column: common.ColumnOption = None,
    radix: common.RadixOption = None,
    clock: common.ClockOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Learn one chip's table from its comparator bits or raw index, captured on a ramp or a sine."""
    from stochadc.model import calibration
    from stochadc.model.output_files import refuse_overwriting

    refuse_overwriting(output, spec, capture)
    with common.reading_capture(column, radix, clock) as reading:
        result = calibration.calibrate(spec, capture, ramp=ramp, sine=sine, **reading)
    result.save(output)
    lines = [f"Wrote {output}, from {result.samples} samples of a {result.shape}."]
    if result.enob_before is not None and result.enob_after is not None:
        lines.append(
            f"ENOB {result.enob_before:.2f} before, {result.enob_after:.2f} after "
            f"(on this record, against the best-fitting {result.shape}, with the range as full scale)."
        )
    figures = result.model_dump(include={"shape", "low", "high", "enob_before", "enob_after"})
    figures |= {"samples": result.samples, "output": output, "notes": reading["notes"]}
    common.report(figures, "\n".join(lines), as_json)
