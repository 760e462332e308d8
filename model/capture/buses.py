"""Which signals of a capture form a bus, and which bus, clock or valid flag is meant."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import choose, leaf_name, shown

from .source import MAX_RECORDS, Request

_RANGE = re.compile(r"(.*?)\s*[\[<](\d{1,6})(?::|\.\.)(\d{1,6})[\]>]")
_BIT = re.compile(r"(.*?)[\s_]*[\[<(]?(\d{1,6})[\]>)]?")
_CLOCK = re.compile(r"(.*_)?[a-z]?(clk|clock)(_.*|\d*)", re.IGNORECASE)
_VALID = re.compile(r"(.*_)?t?(valid|vld)(_.*)?", re.IGNORECASE)
_OUTPUT = re.compile(r"(.*_)?(index|codes?)(\W.*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    place: int  # of the column or variable
    shift: int
    width: int | None


@dataclass(frozen=True)
class Bus:
    """One signal, or several slices or single bits of one name. A width of None is not declared."""

    name: str
    parts: tuple[Part, ...]
    width: int | None


def is_output(name: str) -> bool:
    """Whether a signal is named as a converter's output is."""
    return bool(_OUTPUT.fullmatch(leaf_name(name)))


def declared_width(name: str) -> int | None:
    match = _RANGE.fullmatch(name)
    return abs(int(match[2]) - int(match[3])) + 1 if match else None


def find_buses(names: Sequence[str], widths: Sequence[int | None]) -> list[Bus]:
    """Every signal in its own place, followed by the buses that numbered bits and slices add up to."""
    buses = [Bus(name, (Part(place, 0, widths[place]),), widths[place]) for place, name in enumerate(names)]
    slices: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for place, (name, width) in enumerate(zip(names, widths, strict=True)):
        if width and (match := _RANGE.fullmatch(name) or (_BIT.fullmatch(name) if width == 1 else None)):
            slices[match[1]].append((min(map(int, match.groups()[1:])), width, place))
    for stem, members in slices.items():
        members.sort()
        lowest = top = members[0][0]
        for start, width, _ in members:
            top = top + width if start == top else -1
        # A bus that is listed beside its own bits overlaps them, and stays as it is.
        if len(members) > 1 and top > 0:
            parts = tuple(Part(place, start - lowest, width) for start, width, place in members)
            buses.append(Bus(f"{stem or 'columns'}[{top - 1}:{lowest}]", parts, top - lowest))
    return buses


def whole_buses(buses: Sequence[Bus]) -> list[int]:
    """The places of the buses that are neither one bit nor a slice of another."""
    joined = {part.place for bus in buses if len(bus.parts) > 1 for part in bus.parts}
    return [place for place, bus in enumerate(buses) if bus.width != 1 and place not in joined]


def choose_bus(request: Request, buses: Sequence[Bus], candidates: Sequence[int], option: str = "`column`") -> Bus:
    names = [bus.name for bus in buses]
    # A bus's name without its range also matches each of its bits.
    wide = [place for place in whole_buses(buses) if _stem(names[place]) == (request.column or "").casefold()]
    if len(wide) == 1:
        return buses[wide[0]]
    return buses[choose(request.path, names, request.column, candidates, option)]


def choose_words(
    request: Request, buses: Sequence[Bus], width: int, fitting: Sequence[int], rest: Sequence[int]
) -> Bus:
    """The bus of comparator bits: the one that shows the right width, or else the only one that there is."""
    bus = choose_bus(request, buses, fitting or rest)
    if bus.width not in (None, width):
        problem = f"{shown(bus.name)} is {bus.width} bits wide, and the spec has {width} comparators"
        raise InputError(f"{request.path}: {problem}")
    return bus


def choose_codes(request: Request, buses: Sequence[Bus], candidates: Sequence[int]) -> list[Bus]:
    """The bus of codes, by preference one that is named so; under `all_columns`, each candidate."""
    if not request.all_columns or not candidates:
        named = [place for place in candidates if is_output(buses[place].name)]
        if [bus.name for bus in buses] == ["code", "clipped", "index"]:
            named = [2 if request.wants_index else 0]
        option = (
            "`column`, or take them all as records with `all_columns`" if request.all_columns is False else "`column`"
        )
        return [choose_bus(request, buses, named if len(named) == 1 else candidates, option)]
    if len(candidates) > MAX_RECORDS:
        raise InputError(f"{request.path}: {len(candidates)} records; the limit is {MAX_RECORDS}, one a column")
    return [buses[place] for place in candidates]


def find_clock(request: Request, names: Sequence[str], toggling: Sequence[int], bus: Bus) -> int | None:
    if request.clock is not None:
        return choose(request.path, names, request.clock, [], "`clock`")
    clocks = _nearest(names, [place for place in toggling if _CLOCK.fullmatch(leaf_name(names[place]))], bus)
    return choose(request.path, names, None, clocks, "`clock`") if clocks else None


def find_valid(request: Request, names: Sequence[str], flags: Sequence[int], bus: Bus) -> int | None:
    """The valid flag that goes with a bus: `o_valid` for `o_code`, `i_valid` for `i_bits`."""
    found = _nearest(names, [place for place in flags if _VALID.fullmatch(leaf_name(names[place]))], bus)
    if len(found) > 1:
        both = " or ".join(shown(names[place]) for place in found[:2])
        raise InputError(f"{request.path}: {both} could mark the samples of {shown(bus.name)}; export only one")
    # An input's flag says nothing about an output, which comes a pipeline later.
    if not found or {leaf_name(names[found[0]])[:2], leaf_name(bus.name)[:2]} == {"i_", "o_"}:
        return None
    return found[0]


def _stem(name: str) -> str:
    return leaf_name(match[1] if (match := _RANGE.fullmatch(name)) else name).casefold()


def _nearest(names: Sequence[str], places: Sequence[int], bus: Bus) -> list[int]:
    """Those whose name shares most with the bus's: hierarchy first, then the start of the name itself."""

    def closeness(place: int) -> tuple[int, int, int]:
        leaf, bus_leaf = leaf_name(names[place]), leaf_name(bus.name)
        scope, bus_scope = names[place].removesuffix(leaf), bus.name.removesuffix(bus_leaf)
        return _shared(scope, bus_scope), -len(scope), _shared(leaf.split("_"), bus_leaf.split("_"))

    best = max(map(closeness, places), default=None)
    return [place for place in places if closeness(place) == best]


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
