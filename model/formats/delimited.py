"""Text tables as people and spreadsheets save them, read in blocks so that memory stays bounded.

    table = Table(path)
    place = table.choose(column, [place for place in table.numeric_columns() if not table.is_counter(place)])
    volts = np.concatenate([block.numbers(place) for block in table.blocks()])

Every refusal is an `InputError` that names the file and the line.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self, TextIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stochadc.model.arrays import Bools, Floats, Ints, chunks
from stochadc.model.errors import InputError

from .spelled_numbers import may_be_thousands, parse_number
from .table_layout import ONE_COLUMN, SPACES, find_layout, is_comment, is_value, split

Cells = NDArray[np.bytes_]
Progress = Callable[[float], None]

MAX_LINE = 1 << 22
MAX_COLUMNS = 16384
_NAME_LENGTH = 256
_BLOCK = 1 << 20
_HEAD_LINES = 400
_NEWLINE = ord("\n")
_QUALIFIER = r"[ _]?(in buffer|in window|unit:.*|number|no\.?|index|id|#|stamp|[fpnuμm]?s|[\[(]\D*[\])])?"
_TIME = re.compile(f"(time|t|sample|n){_QUALIFIER}")
_COUNTER = re.compile(f"(no|nr|#|row|run|point|iteration|mc_iteration|trial|seed|id|trigger){_QUALIFIER}")


def shown(text: str) -> str:
    """A user's text, quoted for a one-line message."""
    return repr(text if len(text) <= 48 else f"{text[:45]}...")


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of the names that `wanted` means; it may leave out case, a bus range, a unit and the hierarchy."""

    def bare(name: str) -> str:
        return re.sub(r"\s*(\[[^\]]*\]|\([^)]*\))$", "", name)

    wanted = wanted.strip()
    if exact := [place for place, name in enumerate(names) if name == wanted]:
        return exact
    for form in (str, bare, leaf_name, lambda name: bare(leaf_name(name))):
        if found := [place for place, name in enumerate(names) if form(name).casefold() == wanted.casefold()]:
            return found
    return []


def choose(path: Path, names: Sequence[str], wanted: str | None, candidates: Sequence[int], option: str) -> int:
    """The place of the column that `wanted` names or numbers from 1, or else of the only candidate."""
    if wanted is not None:
        candidates = matching(wanted, names)
        if not candidates and wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(names):
            return int(wanted) - 1
        if not candidates:
            raise InputError(f"{path}: no column is named {shown(wanted)}; there are {listed(names)}")
    if len(candidates) == 1:
        return candidates[0]
    offered = [names[place] for place in candidates] or names
    problem = "several columns fit" if candidates else "no column fits"
    way = "its number from 1" if len(set(offered)) < len(offered) else "one"
    raise InputError(f"{path}: {problem}; name {way} with {option}: {listed(offered)}")


def leaf_name(name: str) -> str:
    """A signal's name without its hierarchy."""
    return re.split(r"[/|]|\.(?![.\d])", name)[-1]


def existing_file(source: str | PathLike[str]) -> Path:
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    return path


def characters(cells: Cells) -> NDArray[np.uint8]:
    """The cells' bytes `[rows, longest]`, padded with zeros on the right."""
    return np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), cells.itemsize)


@dataclass(frozen=True)
class Block:
    """Some rows of a table. Cell `place` of row `k` is `data[starts[k, place] : ends[k, place]]`."""

    table: "Table"
    lines: Ints  # each row's line number, from 1
    data: NDArray[np.uint8]
    starts: Ints
    ends: Ints

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: slice | Bools | Ints) -> Self:
        return type(self)(self.table, self.lines[rows], self.data, self.starts[rows], self.ends[rows])

    def cells(self, place: int) -> Cells:
        """One column as UTF-8, without the spaces around each cell."""
        starts = self.starts[:, place]
        sizes = self.ends[:, place] - starts
        longest = max(1, int(sizes.max(initial=0)))
        text = sliding_window_view(self.data, longest)[starts]
        if sizes.min(initial=longest) < longest:
            text *= np.arange(longest) < sizes[:, None]
        cells = text.view(f"S{longest}")[:, 0]
        return np.strings.strip(cells) if (text == ord(" ")).any() or (text == ord("\t")).any() else cells

    def bits(self, places: Sequence[int]) -> Bools | None:
        """Many columns at once, `[rows, places]`, if every cell of them is a plain 0 or 1."""
        starts, ends = self.starts[:, places], self.ends[:, places]
        digits = self.data[ends - 1]
        single = ends - starts == 1 + (self.data[starts] == ord(" "))
        return np.ascontiguousarray(digits == ord("1")) if (single & (digits | 1 == ord("1"))).all() else None

    def texts(self, place: int) -> list[str]:
        return [cell.decode().strip() for cell in self.cells(place).tolist()]

    def error(self, row: int, place: int, problem: str) -> InputError:
        """An error that names the cell's line, column and text."""
        text = self.take(slice(row, row + 1)).texts(place)[0]
        column = f", column {shown(self.table.names[place])}" if len(self.table.names) > 1 else ""
        subject = shown(text) if text else "the empty cell"
        return InputError(f"{self.table.path}, line {self.lines[row]}{column}: {subject} {problem}")

    def numbers(self, place: int) -> Floats:
        """One column as finite numbers, in any spelling that `parse_number` knows."""
        cells = self.cells(place)
        text = characters(cells)
        if not text.tobytes().translate(None, b"0123456789\0") and text[:, 0].all() and cells.itemsize < 16:
            values = np.zeros(len(cells))
            for digits in text.T:
                values = np.where(digits, values * 10 + (digits - ord("0")), values)
            return values
        self._refuse_ambiguous_marks(place, cells)
        if not text.tobytes().translate(None, b"0123456789+-.,eE\0"):
            try:
                values = np.where(text == ord(","), np.uint8(ord(".")), text).view(cells.dtype)[:, 0].astype(float)
                if np.isfinite(values).all():
                    return values
            except ValueError:
                pass  # the slow way finds the line
        spelled = [parse_number(cell) for cell in self.texts(place)]
        if None in spelled:
            raise self.error(spelled.index(None), place, "is not a finite number")
        return np.array(spelled, dtype=float)

    def _refuse_ambiguous_marks(self, place: int, cells: Cells) -> None:
        """`1,234` or `1.234` needs another cell of its column, or the file's separator, to say what it means."""
        for mark in (b",", b"."):
            rows = np.flatnonzero(np.strings.find(cells, mark) >= 0)
            if not len(rows) or not all(may_be_thousands(cell.decode()) for cell in cells[rows]):
                continue
            usual = (mark == b",") == (self.table.separator == ";")
            whole_elsewhere = 4 <= len(rows) < len(cells)
            if (not usual and mark == b",") or whole_elsewhere:
                problem = "could hold a decimal mark or a thousands separator; save it without thousands separators"
                raise self.error(int(rows[0]), place, problem)


class Table:
    """A text table. Making one reads only the top of the file.

    `names` has one entry a column: its header, or its number from "1" where it has none. `units` is the row of units
    under the header, and `titles` holds the rows above it. Empty rows and comments are passed over.
    """

    def __init__(self, source: str | PathLike[str]) -> None:
        self.path = existing_file(source)
        with self._open() as stream:
            head = self._read(stream, 1)
            while head.count("\n") < 16 and len(head) < 4 * MAX_LINE and (more := self._read(stream, 1)):
                head += more
        if "\0" in head:
            raise InputError(f"{self.path}: not a text table in UTF-8; from a spreadsheet, save it as CSV UTF-8")
        lines = _first_lines(head)
        if any(line.count(separator) > MAX_COLUMNS for line in lines for separator in ",;\t| "):
            raise InputError(
                f"{self.path}: more than {MAX_COLUMNS} columns; give each sample a row and each bus a column"
            )
        layout = find_layout(lines)
        if layout is None:
            raise InputError(f"{self.path}: found no rows of values; the file starts with {shown(head.strip())}")
        self._layout = layout
        self.separator, self.titles, self.units = layout.separator, layout.titles, layout.units
        self.names = [name[:_NAME_LENGTH] or str(place + 1) for place, name in enumerate(layout.names)]
        self.has_header = any(layout.names)

    @cached_property
    def head(self) -> Block:
        """The first rows, for deciding what the columns hold."""
        for block in self.blocks():
            return block.take(slice(_HEAD_LINES))
        raise InputError(f"{self.path}: found no rows of values")

    def unit(self, place: int) -> str:
        """A column's unit, from the row of units or from brackets after its name; else empty."""
        bracketed = re.search(r"[\[(]([^\d\[\]()]+)[\])]$", self.names[place])
        return self.units[place].strip("[]()") or (bracketed[1] if bracketed else "")

    def numeric_columns(self) -> list[int]:
        """The columns whose filled cells, in the first rows, are mostly numbers."""
        filled = ([cell for cell in self.head.texts(place)[:32] if cell] for place in range(len(self.names)))
        return [
            place
            for place, cells in enumerate(filled)
            if cells and 2 * sum(parse_number(cell) is not None for cell in cells) >= len(cells)
        ]

    def is_counter(self, place: int) -> bool:
        """Whether a column only numbers, times or marks the rows."""
        name = self._layout.names[place].casefold()
        if name in ("", "index", "i", "k", "n", "sample", "samples"):
            # Such a name also suits data, so the column must count, and another must be left.
            cells = [parse_number(cell) for cell in self.head.texts(place)]
            counts = any(cells[:8] == list(range(origin, origin + len(cells)))[:8] for origin in (0, 1))
            return counts and len(cells) > (1 if name else 2) and len(self.names) > 1
        return bool(_COUNTER.fullmatch(name) or _TIME.fullmatch(name))

    def is_time(self, place: int) -> bool:
        """Whether a column gives each row's time, or its number as a sample."""
        return bool(_TIME.fullmatch(self.names[place].casefold())) and self.is_counter(place)

    def choose(self, column: str | None, candidates: Sequence[int], *, option: str = "`column`") -> int:
        """The place of the column named, or else of the only candidate. `option` is how the user names one."""
        return choose(self.path, self.names, column, candidates, option)

    def blocks(self, progress: Progress | None = None) -> Iterator[Block]:
        """The body, from the top each time. `progress` is called with the share of the file that has been read."""
        size = self.path.stat().st_size
        with self._open() as stream:
            for _ in range(self._layout.start):
                stream.readline()
            line = self._layout.start + 1
            while text := self._read(stream, line):
                text = text if text.endswith("\n") else text + "\n"
                plain = self._plain_block(text, line)
                block = plain or self._untidy_block(text, line)
                # One long row must not widen a whole block of short ones.
                longest = int((block.ends[:, -1] - block.starts[:, 0]).max(initial=0))
                yield from map(block.take, chunks(len(block), longest, 8 * _BLOCK))
                line += len(plain) if plain else text.count("\n")
                if progress:
                    progress(stream.buffer.tell() / size)

    def _open(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", errors="replace")

    def _read(self, stream: TextIO, line: int) -> str:
        text, rest = stream.read(_BLOCK), stream.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            line += text.count("\n")
            raise InputError(f"{self.path}, line {line}: longer than the limit of {MAX_LINE} characters")
        return text + rest

    def _plain_block(self, text: str, line: int) -> Block | None:
        """The fast way, for text in which every line is a full row without quotes."""
        if self.separator == SPACES:
            text = text if not ("  " in text or "\t" in text or " \n" in text) else _single_spaced(text)
        if any(mark in text for mark in '"#`\0') or ("/" in text and "//" in text):
            return None
        block = self._tokenized(text, self.separator, line + np.arange(text.count("\n")))
        if block is None:
            return None
        # A row that starts with a blank may be an empty one.
        suspects = block.take((block.data[block.starts[:, 0]] <= ord(" ")) | (block.starts[:, 0] == block.ends[:, 0]))
        return block if suspects.cells(0).astype(bool).all() else None

    def _untidy_block(self, text: str, first_line: int) -> Block:
        width, lines, rows = len(self.names), [], []
        for line, content in enumerate(text.split("\n")[:-1], first_line):
            cells = split(content.replace("\0", "\ufffd").replace(ONE_COLUMN, "\ufffd"), self.separator)
            if not any(cells) or is_comment(content):
                continue
            if any(cells[width:]) or (len(cells) < self._layout.needed and any(map(is_value, cells))):
                problem = "the row is cut off" if len(cells) < width else "the row is too long"
                raise InputError(f"{self.path}, line {line}: {problem}, with {len(cells)} of {width} cells")
            lines.append(line)
            rows.append(ONE_COLUMN.join((cells + [""] * width)[:width]) + "\n")
        block = self._tokenized("".join(rows), ONE_COLUMN, np.array(lines, dtype=np.int64))
        assert block is not None
        return block

    def _tokenized(self, text: str, separator: str, lines: Ints) -> Block | None:
        data = np.frombuffer(text.encode(), np.uint8)
        ends = np.flatnonzero((data == _NEWLINE) | (data == ord(separator)))
        width = len(self.names)
        if len(ends) != len(lines) * width or (data[ends[width - 1 :: width]] != _NEWLINE).any():
            return None
        starts = np.concatenate([[0], ends + 1])[:-1]
        padded = np.pad(data, (0, int((ends - starts).max(initial=0)) + 1))
        return Block(self, lines, padded, starts.reshape(-1, width), ends.reshape(-1, width))


def _first_lines(head: str) -> list[str]:
    """Enough lines to show the layout; a very wide table shows it in a few."""
    lines = head.split("\n", 100 * _HEAD_LINES)[: 100 * _HEAD_LINES]
    sizes = np.array([len(line) for line in lines])
    filled = np.cumsum(sizes > 0)
    return lines[: np.count_nonzero((filled <= 16) | ((filled <= _HEAD_LINES) & (sizes.cumsum() < 1 << 16)))]


def _single_spaced(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))
