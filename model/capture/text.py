"""Captures in text: one word a line, CSV, Vivado ILA and Quartus SignalTap."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import Block, Cells, Table, shown
from stochadc.model.formats.table_layout import is_value
from stochadc.model.words import Words, pack, unpack

from .buses import Bus, choose_bus, choose_codes, choose_words, declared_width, find_buses, is_output, whole_buses
from .digits import bare_digits, containing, digit_count, only, prefixed_radix, to_words, undefined_rows
from .radix import code_radix, padded_rows, stated_radix, word_radix
from .sampling import sample_blocks
from .source import MAX_CODE_WIDTH, Request, UndefinedRows

_BITS = {b"0", b"1", b"x", b"X"}
Parser = Callable[[Block], Words]


class TextCapture:
    def __init__(self, request: Request) -> None:
        self._request, self._table = request, Table(request.path)
        table = self._table
        self._first_cells = [table.head.cells(place) for place in range(len(table.names))]
        self._data = [place for place in range(len(table.names)) if self._is_data(place)]
        self._flags = self._find_flags() if len(self._data) > 1 else []
        flags = set(self._flags)
        widths = [declared_width(name) or (1 if place in flags else None) for place, name in enumerate(table.names)]
        self._buses = find_buses(table.names, widths)
        data = set(self._data)
        self._candidates = [place for place in whole_buses(self._buses) if place in data or place >= len(widths)]

    def _is_data(self, place: int) -> bool:
        cells = [cell.decode() for cell in self._first_cells[place][:16].tolist() if cell]
        return bool(cells) and 2 * sum(map(is_value, cells)) >= len(cells) and not self._table.is_counter(place)

    def _find_flags(self) -> list[int]:
        """The columns that hold one bit."""
        names, first = self._table.names, self._first_cells
        outputs = {place for place in self._data if is_output(names[place])}
        flags = [place for place in self._data if set(first[place].tolist()) <= _BITS and place not in outputs]
        # A ramp starts with zeros and ones too, so a column that has not yet fallen is followed to the end.
        doubtful = {place for place in flags if (first[place][1:] >= first[place][:-1]).all()}
        doubtful = {place for place in doubtful if not names[place].endswith(("]", ">"))}
        wider: set[int] = set()
        for block in self._table.blocks() if doubtful and (self._request.all_columns or not outputs) else ():
            if block.bits(places := list(doubtful - wider)) is None:
                wider |= {place for place in places if containing(block.cells(place), b"23456789").any()}
            if wider == doubtful:
                break
        return [place for place in flags if place not in wider]

    def _fitting(self, width: int) -> list[int]:
        def fits(place: int) -> bool:
            bus = self._buses[place]
            if bus.width or is_output(bus.name):
                return bus.width == width and not is_output(bus.name)
            cells = self._first_cells[place]
            size = int(np.median(np.strings.str_len(cells))) - (2 if prefixed_radix(cells) else 0)
            return size in (width, digit_count(width, "hex"), digit_count(width + -width % 8, "hex")) and size > 1

        return [place for place in self._candidates if fits(place)]

    def has_bus(self, width: int) -> bool:
        fitting = self._fitting(width)
        if self._request.column is None:
            return bool(fitting)
        return choose_bus(self._request, self._buses, []) in [self._buses[place] for place in fitting]

    def holds_words(self, width: int) -> bool:
        if self.has_bus(width):
            return True
        bus = self._code_buses[0]
        if is_output(bus.name) or bus.width:
            return not is_output(bus.name) and (bus.width or 0) > width.bit_length()
        # With no name or width to go by, a cell too long for an index makes it a word.
        place = bus.parts[0].place
        longest = max(len(str(width)), 4) + (2 if prefixed_radix(self._first_cells[place]) else 0)
        columns = (block.cells(place) for block in self._table.blocks())
        return any(np.strings.str_len(cells).max() > longest and b"." not in cells.tobytes() for cells in columns)

    def words(self, width: int) -> Iterator[Words]:
        rest = self._candidates or self._flags
        bus = choose_words(self._request, self._buses, width, self._fitting(width), rest)
        parse: Parser | None = None
        for block in self._samples(bus):
            # A fault in the rows is worth hearing of before any doubt about the radix.
            parse = parse or self._word_parser(bus, width)
            yield parse(block)

    @cached_property
    def _code_buses(self) -> list[Bus]:
        narrow = [place for place in self._candidates if (self._buses[place].width or 0) <= MAX_CODE_WIDTH]
        return choose_codes(self._request, self._buses, narrow or self._candidates or self._flags)

    def code_names(self) -> list[str]:
        return [bus.name for bus in self._code_buses]

    def codes(self) -> Iterator[Sequence[Floats]]:
        buses = self._code_buses
        parsers = [self._code_parser(bus) for bus in buses]
        if len(buses) == 1:
            yield from ([parsers[0](block)] for block in self._samples(buses[0]))
            return
        # Records side by side may differ in length, so a column may end early; it may not start again.
        ended = [False] * len(buses)
        records: list[Floats] = []
        for block in sample_blocks(self._request, self._table, self._flags, buses[0]):
            records = []
            for number, (bus, parse) in enumerate(zip(buses, parsers, strict=True)):
                filled = np.flatnonzero(block.cells(bus.parts[0].place) != b"")
                if len(filled) and ended[number]:
                    raise block.error(int(filled[0]), bus.parts[0].place, "follows an empty cell")
                records.append(parse(block.take(slice(filled[-1] + 1))) if len(filled) else np.empty(0))
                if len(records[-1]) < len(block) and not ended[number]:
                    ended[number] = True
                    self._request.note(f"column {shown(bus.name)} is empty from line {block.lines[len(records[-1])]}")
            yield records
        if not records:
            raise InputError(f"{self._request.path}: holds no defined sample")

    def _samples(self, bus: Bus) -> Iterator[Block]:
        padding, places = UndefinedRows(self._request), [part.place for part in bus.parts]
        last: Block | None = None
        for block in sample_blocks(self._request, self._table, self._flags, bus):
            undefined = np.zeros(len(block), bool)
            for place in places if len(places) == 1 or block.bits(places) is None else ():
                undefined |= undefined_rows(block.cells(place))
            if len(block := block.take(padding.defined(block.lines, undefined))):
                yield block
                last = block
        padding.finish()
        if last is not None:
            self._note_short_ending(last.take(slice(-2, None)), bus.parts[-1].place)

    def _note_short_ending(self, rows: Block, place: int) -> None:
        """Digits lost from an unpadded number leave another number, so all that can be done is to say so."""
        sizes = np.strings.str_len(rows.cells(place))
        if sizes[-1] < sizes[0] and place == len(self._table.names) - 1 and not self._request.ends_with_newline():
            self._request.note(f"line {rows.lines[-1]} is short and has no line end: the file may be cut off")

    def _word_parser(self, bus: Bus, width: int) -> Parser:
        if len(bus.parts) == 1:
            return self._column_parser(bus.parts[0].place, width)
        parsers = [(self._column_parser(part.place, part.width or 1), part.width or 1) for part in bus.parts]
        places = [part.place for part in bus.parts]

        def joined(block: Block) -> Words:
            bits = block.bits(places) if len(places) == width else None
            return pack(np.hstack([unpack(parse(block), size) for parse, size in parsers]) if bits is None else bits)

        return joined

    def _column_parser(self, place: int, width: int) -> Parser:
        radix = "binary" if width == 1 else word_radix(self._request, self._table, place, width)
        padding = _Padding(
            self._request, place, None if radix == "decimal" or width == 1 else _full_sizes(width, radix)
        )

        def parse(block: Block) -> Words:
            digits = bare_digits(block, place, radix)
            padding.check(block, digits, f"{width} bits in {radix}")
            return to_words(block, place, digits, radix, width)

        return parse

    def _code_parser(self, bus: Bus) -> Callable[[Block], Floats]:
        place, width = bus.parts[0].place, min(bus.width or MAX_CODE_WIDTH, MAX_CODE_WIDTH)
        if len(bus.parts) > 1 and bus.width == width:
            joined = self._word_parser(bus, width)
            return lambda block: _as_numbers(joined(block))
        if (bus.width or 0) > width or (self._is_long(place) and not stated_radix(self._request, self._table, place)):
            raise self._table.head.error(0, place, "looks like comparator bits, not a code; give the spec with `spec`")
        radix = code_radix(self._request, self._table, place, bus.width)
        if radix == "decimal":
            return lambda block: block.numbers(place)
        padding = _Padding(self._request, place, None)

        def parse(block: Block) -> Floats:
            digits = bare_digits(block, place, radix)
            padding.check(block, digits, "the rows above")
            return _as_numbers(to_words(block, place, digits, radix, width))

        return parse

    def _is_long(self, place: int) -> bool:
        cells = self._first_cells[place]
        limit = MAX_CODE_WIDTH if only(cells, b"01xX") else MAX_CODE_WIDTH // 4
        return int(np.median(np.strings.str_len(cells))) > limit and b"." not in cells.tobytes().replace(b",", b".")


class _Padding:
    """Once a column shows leading zeros, every cell must have the full number of digits."""

    def __init__(self, request: Request, place: int, allowed: range | None) -> None:
        self._place, self._allowed, self._size = place, allowed, 0
        self._may_be_cut = bool(allowed) and not request.ends_with_newline()

    def check(self, block: Block, digits: Cells, subject: str) -> None:
        sizes = np.strings.str_len(digits)
        if not self._size and (padded := padded_rows(digits)).any():
            usual = int(np.median(sizes[padded]).round())
            self._size = usual if self._allowed is None or usual in self._allowed else self._allowed[0]
        if not self._size and self._may_be_cut and self._allowed:
            # Without leading zeros, only a last row shorter than every one before it shows the cut.
            self._may_be_cut = len(sizes) > 1 and bool((sizes[:-1] == self._allowed[0]).all())
            self._size = self._allowed[0] if self._may_be_cut and sizes[-1] < self._allowed[0] else 0
        if self._size and (wrong := sizes != self._size).any():
            row = int(wrong.argmax())
            cause = "cut off or of the wrong width" if sizes[row] < self._size else "of the wrong width"
            raise block.error(row, self._place, f"is {cause}: {sizes[row]} digits, where {subject} take {self._size}")


def _full_sizes(width: int, radix: str) -> range:
    """A word may be filled out to whole bytes."""
    return range(digit_count(width, radix), digit_count(width + -width % 8, radix) + 1)


def _as_numbers(words: Words) -> Floats:
    return np.pad(words, ((0, 0), (0, 8 - words.shape[1]))).view("<u8")[:, 0].astype(float)
