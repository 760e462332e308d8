"""Arguments and output that the commands share."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from stochadc.model.capture import Reading
    from stochadc.model.plan import Plan

SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help="A TOML spec file, or the name of a preset.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")]
CalibrationOption = Annotated[Path | None, typer.Option(help="One chip's table, from `stochadc calibrate`.")]
CaptureArgument = Annotated[
    Path, typer.Argument(metavar="CAPTURE", help="A .npy, hex or binary text, CSV, Vivado ILA, SignalTap or VCD file.")
]
ColumnOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The capture's signal or column, if several fit.")
]
RadixOption = Annotated[
    str | None, typer.Option(metavar="hex|binary|octal|decimal", help="The capture's radix, if it does not show.")
]
ClockOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The signal whose rising edges mark the capture's samples.")
]
RampOption = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LO HI", help="The input was a ramp or triangle between these volts."),
]
SineOption = Annotated[
    tuple[float, float] | None, typer.Option(metavar="LO HI", help="The input was a sine between these volts.")
]


def load_plan(spec: str, calibration: Path | None = None) -> Plan:
    if calibration is not None:
        from stochadc.model.calibration_file import apply_calibration

        return apply_calibration(spec, calibration)
    from stochadc.model.compiler import compile_plan

    return compile_plan(spec)


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, and knows no NumPy types."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def report(figures: Mapping[str, Any], text: str, as_json: bool) -> None:
    typer.echo(json.dumps(_plain(figures), indent=2, default=str) if as_json else text)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal's standard error. Call what it yields with the share done, from 0 to 1."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def reading_capture(column: str | None, radix: str | None, clock: str | None) -> Iterator[Reading]:
    """The options for a function that reads a capture. Shows its progress, and then its notes on standard error."""
    notes: list[str] = []
    with progress("Reading") as advance:
        yield {"column": column, "radix": radix and radix.lower(), "clock": clock, "notes": notes, "progress": advance}
    for note in notes:
        typer.echo(f"note: {note}", err=True)
