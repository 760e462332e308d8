"""From the spec's pin names to a board's header pins."""

import json
from collections.abc import Iterator, Sequence

from amaranth.build import Pins, Platform, Resource, Subsignal

from stochadc.model.errors import InputError

from .catalog import Board


def header_pins(board: Board, platform: Platform, names: Sequence[str], taken: Sequence[Resource]) -> list[str]:
    """The package pin of each name, which is a header's (`pmod_0:1`) or the package's own (`B11`).

    What is returned is the board definition's text and never the user's, so nothing else can reach a constraint file.
    """
    headers = {name: pin for connector in platform.connectors.values() for name, pin in connector}
    known = {name.casefold(): pin for name, pin in headers.items()} | {pin.casefold(): pin for pin in headers.values()}
    users = {pin: f"the board's {resource.name}" for resource in taken for pin in _pins_of(resource)}
    pins = []
    for name in names:
        shown, pin = json.dumps(name[:40]), known.get(name.strip().casefold())
        if pin is None:
            example, example_pin = next(item for item in headers.items() if item[1] not in users)
            connectors = ", ".join(f"{kind}_{number}" for kind, number in platform.connectors)
            raise InputError(
                f"board.pins: {shown} is not on a header of {board.name} ({connectors}); "
                f'name a pin as "{example}", or by its package pin "{example_pin}"'
            )
        if pin in users:
            raise InputError(f"board.pins: {shown} is package pin {pin}, which is taken by {users[pin]}")
        users[pin] = shown
        pins.append(pin)
    return pins


def _pins_of(signal: Subsignal) -> Iterator[str]:
    for part in signal.ios:
        yield from part.names if isinstance(part, Pins) else _pins_of(part)
