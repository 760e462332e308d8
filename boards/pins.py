"""From the spec's pin names to a board's package pins."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from amaranth.build import Pins, Platform, Resource, Subsignal

from stochadc.model.errors import InputError
from stochadc.model.spec.board import BoardSpec

from .catalog import Board


@dataclass(frozen=True)
class Wiring:
    """Package pins, in the board definition's text and never the user's, so nothing else reaches a constraint file."""

    comparators: Sequence[str] = ()
    negatives: Sequence[str] = ()  # of differential comparators
    rc: Sequence[str] = ()


def wiring_of(board: Board, platform: Platform, section: BoardSpec | None, taken: Sequence[Resource]) -> Wiring:
    """A name in the spec is a header's (`pmod_0:1`) or the package's own (`B11`). Each pin may have one use."""
    if section is None:
        return Wiring()
    connectors = {
        key: connector for key, connector in platform.connectors.items() if key[0] not in board.analog_headers
    }
    headers = {name: pin for connector in connectors.values() for name, pin in connector}
    known = {name.casefold(): pin for name, pin in headers.items()} | {pin.casefold(): pin for pin in headers.values()}
    users = {pin: f"the board's {resource.name}" for resource in taken for pin in _pins_of(resource)}

    def claim(key: str, name: str, shown: str = "") -> str:
        shown, pin = shown or json.dumps(name[:40]), known.get(name.strip().casefold())
        if pin is None:
            example, example_pin = next(item for item in headers.items() if item[1] not in users)
            raise InputError(
                f"board.{key}: {shown} is not on a header of {board.name} "
                f"({', '.join(f'{kind}_{number}' for kind, number in connectors)}); "
                f'name a pin as "{example}", or by its package pin "{example_pin}"'
            )
        if pin in users:
            raise InputError(f"board.{key}: {shown} is package pin {pin}, which is taken by {users[pin]}")
        users[pin] = shown
        return pin

    comparators, negatives = [claim("pins", name) for name in section.pins], []
    for name, pin in zip(section.pins, comparators, strict=True) if section.differential else ():
        if pin not in board.pairs:
            usable = ", ".join(header for header, pin in headers.items() if pin in board.pairs)
            raise InputError(f"board.pins: {json.dumps(name)} is not the positive pin of a pair; those are {usable}")
        negatives.append(claim("pins", board.pairs[pin], f"the negative pin of {json.dumps(name)}"))
    return Wiring(comparators, negatives, [claim("rc_pins", name) for name in section.rc_pins or ()])


def _pins_of(signal: Subsignal) -> Iterator[str]:
    for part in signal.ios:
        yield from part.names if isinstance(part, Pins) else _pins_of(part)
