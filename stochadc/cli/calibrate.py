"""`stochadc calibrate`."""

import re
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
def calibrate(
    spec: common.SpecArgument,
    capture: CaptureArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The calibration file to write.")],
    ramp: waveforms.RampOption = None,
    sine: waveforms.SineOption = None,
    shifted: Annotated[
        Path | None, typer.Option(metavar="CAPTURE", help="A second record of any smooth source, moved by a constant.")
    ] = None,
    uniform: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LO HI", help="The capture is samples, or a histogram, spread evenly between these ends."),
    ] = None,
    track: Annotated[
        Path | None,
        typer.Option(metavar="OLD.json", help="Refresh this calibration from a live signal or its histogram."),
    ] = None,
    trust_source: Annotated[
        bool, typer.Option("--trust-source", help="Take the table even if the spec's offsets do not explain it.")
    ] = False,
    c_array: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the table or mask as a C array, named after the file."),
    ] = None,
    as_json: common.JsonOption = False,
    *,
    choices: "Choices",
) -> None:
    """Learn one chip's table, or a pruned core's mask, from its comparator bits or raw index."""
    from stochadc.model import calibration
    from stochadc.model.errors import InputError
    from stochadc.model.output_files import write_files

    common.protect_inputs([output, c_array], spec, capture, shifted, track)
    if c_array and c_array.resolve() == output.resolve():
        raise InputError(f"{output}: give `c_array` and `output` different names")
    with reading_capture(choices) as reading:
        result = calibration.calibrate(
            spec,
            capture,
            ramp=waveforms.ends(ramp),
            sine=waveforms.ends(sine),
            shifted=shifted,
            uniform=uniform,
            track=track,
            trust_source=trust_source,
            **reading,
        )
    if c_array:
        from stochadc.hdl.axi import firmware

        name = re.sub(r"^(?=\d)|\W", "_", c_array.stem, flags=re.ASCII)
        write_files(c_array.parent, {c_array.name: firmware.c_array(calibration.apply_calibration(spec, result), name)})
    result.save(output)
    figures = result.figures() | {"output": output, "notes": reading["notes"]}
    common.report(figures, f"Wrote {output}, from {result.source}.\n{result.summary()}".rstrip(), as_json)
