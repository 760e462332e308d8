"""`stochadc calibrate`."""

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
def calibrate(
    spec: common.SpecArgument,
    capture: CaptureArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The calibration file to write.")],
    ramp: common.RampOption = None,
    sine: common.SineOption = None,
    as_json: common.JsonOption = False,
    *,
    choices: "Choices",
) -> None:
    """Learn one chip's table from its comparator bits or raw index, captured on a ramp or a sine."""
    from stochadc.model import calibration

    common.protect_inputs([output], spec, capture)
    with reading_capture(choices) as reading:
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
