"""Value change dumps, sampled as a register would: just before each rising clock edge."""

from collections.abc import Iterator, Sequence
from io import BufferedReader
from itertools import islice
from typing import Any, cast

import numpy as np
from vcd.reader import Token, TokenKind, VCDParseError, tokenize

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import listed, matching, shown
from stochadc.model.words import Words, from_integers

from .buses import (
    Bus,
    choose_bus,
    choose_codes,
    choose_words,
    find_buses,
    find_clock,
    find_valid,
    is_output,
    whole_buses,
)
from .source import MAX_CODE_WIDTH, Request, UndefinedRows

_CHANGES = (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR, TokenKind.CHANGE_REAL)
_BATCH = 4096


class VcdCapture:
    def __init__(self, request: Request) -> None:
        self._request = request
        if not request.ends_with_newline():
            raise InputError(f"{request.path}: the last line has no line end, so the dump seems cut off")
        self._names: list[str] = []
        self._ids: list[str] = []
        widths: list[int | None] = []
        scopes: list[str] = []
        with request.path.open("rb") as stream:
            for token in self._tokens(stream):
                if token.kind is TokenKind.SCOPE:
                    scopes.append(token.scope.ident)
                elif token.kind is TokenKind.UPSCOPE:
                    scopes = scopes[:-1]
                elif token.kind is TokenKind.VAR:
                    self._names.append(".".join([*scopes, token.var.ref_str]))
                    self._ids.append(token.var.id_code)
                    widths.append(None if token.var.type_.value.startswith("real") else token.var.size)
                elif token.kind is TokenKind.ENDDEFINITIONS:
                    break
        self._buses = find_buses(self._names, widths)
        self._flags = [place for place, width in enumerate(widths) if width == 1]
        # A net has a name in each module that it passes through; the outermost stands for them all.
        places = sorted(whole_buses(self._buses), key=lambda place: -self._buses[place].name.count("."))
        nets = {tuple(self._ids[part.place] for part in self._buses[place].parts): place for place in places}
        self._candidates = sorted(nets.values())

    def _tokens(self, stream: BufferedReader) -> Iterator[Token]:
        try:
            yield from tokenize(stream)
        except VCDParseError as error:
            cause = shown(str(error).partition(" ")[2])
            raise InputError(f"{self._request.path}, line {error.loc.line}: not valid VCD: {cause}") from None
        except ValueError as error:
            raise InputError(f"{self._request.path}: not valid VCD: {shown(str(error))}") from None

    def _fitting(self, width: int) -> list[int]:
        fitting = [place for place in self._candidates if self._buses[place].width == width]
        return self._preferring("i_bits", [place for place in fitting if not is_output(self._buses[place].name)])

    def _preferring(self, port: str, places: list[int]) -> list[int]:
        """The outermost signals named as the core's port, if there are any among these."""
        names = {place: self._buses[place].name for place in places}
        depths = {place: name.count(".") for place, name in names.items() if matching(port, [name])}
        return [place for place, depth in depths.items() if depth == min(depths.values())] or places

    def has_bus(self, width: int) -> bool:
        if self._request.column is None:
            return bool(self._fitting(width))
        return choose_bus(self._request, self._buses, []).width == width

    def holds_words(self, width: int) -> bool:
        if self.has_bus(width):
            return True
        bus = self._code_buses()[0]
        return not is_output(bus.name) and (bus.width or 0) > width.bit_length()

    def words(self, width: int) -> Iterator[Words]:
        bus = choose_words(self._request, self._buses, width, self._fitting(width), self._candidates)
        if bus.width is None:
            raise InputError(f"{self._request.path}: {shown(bus.name)} is a real number, not comparator bits")
        for samples in self._batches([bus]):
            yield from_integers((sample[0] for sample in samples), width)

    def _code_buses(self) -> list[Bus]:
        narrow = [place for place in self._candidates if (self._buses[place].width or 0) <= MAX_CODE_WIDTH]
        return choose_codes(self._request, self._buses, self._preferring("o_code", narrow) or self._candidates)

    def code_names(self) -> list[str]:
        return [bus.name for bus in self._code_buses()]

    def codes(self) -> Iterator[Sequence[Floats]]:
        buses = self._code_buses()
        if any((bus.width or 0) > MAX_CODE_WIDTH for bus in buses):
            problem = f"{shown(buses[0].name)} looks like comparator bits, not codes; give the spec with `spec`"
            raise InputError(f"{self._request.path}: {problem}")
        for samples in self._batches(buses):
            yield list(np.array(samples, dtype=float).T)

    def _batches(self, buses: Sequence[Bus]) -> Iterator[list[list[Any]]]:
        padding, edges = UndefinedRows(self._request), self._edges(buses)
        while batch := list(islice(edges, _BATCH)):
            lines, undefined = np.array([line for line, _ in batch]), np.array([None in row for _, row in batch])
            if kept := batch[padding.defined(lines, undefined)]:
                yield [sample for _, sample in kept]
        padding.finish()

    def _edges(self, buses: Sequence[Bus]) -> Iterator[tuple[int, list[Any]]]:
        """The line of each valid clock edge, and the buses' values there; None for an undefined one."""
        request, size = self._request, self._request.path.stat().st_size
        clock = find_clock(request, self._names, self._flags, buses[0])
        if clock is None:
            offered = listed([self._names[place] for place in self._flags]) or "it has no one-bit signal"
            raise InputError(f"{request.path}: a dump lists only changes, so name its clock with `clock`: {offered}")
        valid = find_valid(request, self._names, self._flags, buses[0])
        gate = "" if valid is None else f" at which {shown(self._names[valid])} is 1"
        request.note(f"took one sample just before each rising edge of {shown(self._names[clock])}{gate}")
        places = [clock, clock if valid is None else valid, *(part.place for bus in buses for part in bus.parts)]
        settled: dict[str, Any] = {self._ids[place]: None for place in places}
        changed: dict[str, Any] = {}
        clock_id = self._ids[clock]
        with request.path.open("rb") as stream:
            for token in self._tokens(stream):
                if token.kind is TokenKind.CHANGE_TIME:
                    settled |= changed
                    changed = {}
                elif token.kind in _CHANGES:
                    name, value = cast(tuple[str, Any], token.data)
                    if name not in settled:
                        continue
                    value = {"0": 0, "1": 1}.get(value) if isinstance(value, str) else value
                    rises = name == clock_id and value == 1 and changed.get(name, settled[name]) == 0
                    changed[name] = value
                    if rises and (valid is None or settled[self._ids[valid]] != 0):
                        line = token.span.start.line
                        known = valid is None or settled[self._ids[valid]] == 1
                        yield line, [self._value(bus, settled, line) if known else None for bus in buses]
                        if request.progress and line % 64 == 0:
                            request.progress(stream.tell() / size)

    def _value(self, bus: Bus, settled: dict[str, Any], line: int) -> float | None:
        total = 0
        for part in bus.parts:
            value = settled[self._ids[part.place]]
            if value is None or (part.width is None and abs(value) < 1e300):
                return value
            if part.width is None or not isinstance(value, int) or value >> part.width:
                raise InputError(f"{self._request.path}, line {line}: {shown(bus.name)} holds a value that cannot fit")
            total |= value << part.shift
        return total
