"""Arguments and output that the commands share."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from stochadc.model.plan import Plan

SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help="A TOML spec file, or the name of a preset.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")]
CalibrationOption = Annotated[Path | None, typer.Option(help="One chip's table, from `stochadc calibrate`.")]


def load_plan(spec: str, calibration: Path | None = None) -> Plan:
    """The spec's plan, with one chip's calibration if that is given. Notes on its offsets go to standard error."""
    if calibration is None:
        from stochadc.model.compiler import compile_plan

        plan = compile_plan(spec)
    else:
        from stochadc.model.calibration.file import apply_calibration

        plan = apply_calibration(spec, calibration)
    show_notes(plan.ladder.notes)
    return plan


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"note: {with_flags(note)}", err=True)


def protect_inputs(outputs: Iterable[Path | None], spec: str | None, *others: object) -> None:
    """Refuse, before the work starts, any output that would replace the spec, a file that it names, or `others`."""
    from stochadc.model.output_files import refuse_overwriting
    from stochadc.model.spec.file import load_spec

    inputs = spec and load_spec(spec), *others
    for output in filter(None, outputs):
        refuse_overwriting(output, *inputs)


def with_flags(text: str) -> str:
    """A message for the command line: each `keyword` in it becomes the option that stands for it."""
    from . import app

    flags: dict[str, str] = {}
    commands: list[Any] = [typer.main.get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        flags |= {option.name: option.opts[0] for option in command.params if option.opts[0].startswith("--")}
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), text)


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
    typer.echo(json.dumps(_plain(figures), indent=2, default=str) if as_json else with_flags(text))


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal's standard error. Call what it yields with the share done, from 0 to 1."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)
