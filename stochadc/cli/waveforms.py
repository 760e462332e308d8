"""The options `--ramp` and `--sine`, which take the input's end points or nothing."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

# Click has no option of two values or none, so a bare one is given these. Nobody can type a NUL.
_NO_ENDS = ("\0", "\0")

RampOption = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="[LO HI]", help="The input was a ramp or triangle, between these end points if known."),
]
SineOption = Annotated[
    tuple[str, str] | None, typer.Option(metavar="[LO HI]", help="The input was a sine, between these peaks if known.")
]


class OptionalEnds(TyperCommand):
    """A command whose `--ramp` and `--sine` need not be followed by numbers."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled, numbers = [], [*map(_is_number, args), False, False]
        for place, word in enumerate(args):
            filled.append(word)
            if word in ("--ramp", "--sine") and not numbers[place + 1]:
                filled += _NO_ENDS
            elif word in ("--ramp", "--sine") and not numbers[place + 2]:
                raise typer.BadParameter("give two numbers or none", ctx, param_hint=word)
        return super().parse_args(ctx, filled)


def ends(option: tuple[str, str] | None) -> tuple[float, float] | bool:
    """The option as Python takes it: its two numbers, or else whether it was given."""
    if option is None or tuple(option) == _NO_ENDS:
        return option is not None
    if not all(map(_is_number, option)):
        raise typer.BadParameter("give two numbers or none", param_hint="--ramp or --sine")
    return float(option[0]), float(option[1])


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
