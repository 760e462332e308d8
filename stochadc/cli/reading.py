"""The argument and the options of every command that reads a capture."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .common import progress, show_notes

if TYPE_CHECKING:
    from stochadc.model.capture import Choices, Reading

CaptureArgument = Annotated[
    Path, typer.Argument(metavar="CAPTURE", help="Text, an analyser's or oscilloscope's CSV, VCD, FST, .npy or .mat.")
]
# One for each key of `Choices`: its placeholder and its help.
_OPTIONS = {
    "column": ("NAME", "The capture's signal or column, or a range of bits such as D7:D0."),
    "radix": ("hex|binary|octal|decimal", "The capture's radix, if it does not show."),
    "clock": ("NAME|none", "The signal whose rising edges mark the capture's samples."),
    "valid": ("NAME|none", "The flag that is high in each of the capture's samples."),
    "holds": ("bits|index|codes", "What the capture holds, if it does not show."),
}


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, and pass those that were used as its keyword `choices`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        choices = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, choices=choices)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "choices"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, typer.Option(metavar=placeholder, help=text)],
        )
        for name, (placeholder, text) in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run


@contextmanager
def reading_capture(choices: Choices) -> Iterator[Reading]:
    """The keywords for a function that reads a capture. Shows its progress, and then its notes on standard error."""
    notes: list[str] = []
    with progress("Reading") as advance:
        yield {**choices, "notes": notes, "progress": advance}
    show_notes(notes)
