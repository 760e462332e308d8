"""The body of every text table, cut into cells by NumPy's `loadtxt`."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from stochadc.model.arrays import chunks

from .file import SPACES, File
from .spelled_numbers import characters, is_value, only
from .table import HEAD_ROWS, Block, Column, Table

_BLOCK = 1 << 20  # characters, at most
_BLOCK_ROWS = 1 << 14
_CELL_BYTES = 1 << 23  # of one block, in which each cell is as wide as its column's longest


class TextTable(Table):
    """The rows below line `after`. Empty rows and comments are passed over."""

    is_text = True

    def __init__(self, file: File, columns: Sequence[Column], after: int) -> None:
        self._file, self._start = file, file.find(after=after)[0]
        first = [row for line, row in file.rows.items() if line > after][:16]
        typical = max(first, key=lambda row: sum(map(is_value, row[: len(columns)][-4:])))
        named, beyond = typical[: len(columns)], typical[len(columns) :]
        # Many tools end each row with a separator.
        super().__init__(file.path, [*columns, *(Column("", "other") for _ in beyond if not any(beyond))])
        self.separator, self.open_ended = file.separator, file.open_ended
        # A row of values with fewer cells is cut off.
        self._needed = max((count for count, cell in enumerate(named, 1) if is_value(cell)), default=0)
        self._sizes = [len(cell) + 1 for cell in typical] + [1] * (len(columns) - len(typical))

    def head(self, place: int) -> np.ndarray:
        return self._head[place][:HEAD_ROWS]

    @cached_property
    def _head(self) -> Block:
        return next(self.blocks(range(len(self.columns)), rows=HEAD_ROWS))

    def blocks(self, places: Sequence[int], numeric: Collection[int] = (), rows: int = _BLOCK_ROWS) -> Iterator[Block]:
        whole = {place for place in numeric if place in places and only(self.head(place), b"-0123456789xX")}
        start, size = self._start, min(_BLOCK, rows * max(8, sum(self._sizes)))
        for text, share in self._file.pieces(size, start - 1):
            columns = self._quickly(text, places, whole)
            count = len(columns[places[0]]) if columns else text.count("\n")
            if columns:
                yield Block(self, np.arange(start, start + count), columns, share)
            else:
                yield from self._slowly(text, places, start, share)
            start += count

    def _quickly(self, text: str, places: Sequence[int], whole: set[int]) -> dict[int, np.ndarray] | None:
        """The columns, if every line is a full row. Those in `whole` come as integers if they can."""
        if not text.isascii() or "#" in text or "`" in text or ("/" in text and "//" in text):
            return None
        if columns := self._aligned(text, places):
            return columns
        spaced = self.separator != SPACES and (" " in text or ("\t" in text and self.separator != "\t"))
        lines = (text.replace(f"{self.separator} ", self.separator) if spaced else text).removesuffix("\n").split("\n")
        # A last row without a line end stays as written, since its digits may show that it is cut off.
        columns = self._cut(lines, places, whole) if whole and text.endswith("\n") else None
        if (columns := columns or self._cut(lines, places, ())) is None or ('"' in text and ' "' in text):
            return None
        columns |= {at: np.strings.strip(cells) for at, cells in columns.items() if spaced and cells.dtype.kind == "S"}
        first = columns[places[0]]
        return columns if first.dtype.kind != "S" or characters(first)[:, 0].all() else None

    def _aligned(self, text: str, places: Sequence[int]) -> dict[int, np.ndarray] | None:
        """Rows whose cells all start and end at the same places need no parsing."""
        first = text[: text.find("\n") + 1]
        if not first or len(text) % len(first) or any(mark in text for mark in ' \t"'):
            return None
        rows = np.frombuffer(text.encode(), np.uint8).reshape(-1, len(first))
        marks = (rows == ord(self.separator)) | (rows == ord("\n"))
        ends = np.flatnonzero(marks[0])
        alike = (rows[:, ends] == rows[0, ends]).all() and np.count_nonzero(marks) == len(rows) * len(ends)
        if not alike or len(ends) != len(self.columns):
            return None
        cells = {place: rows[:, ends[place - 1] + 1 if place else 0 : ends[place]].copy() for place in places}
        filled = all(part.size for part in cells.values())
        return {place: part.view(f"S{part.shape[1]}")[:, 0] for place, part in cells.items()} if filled else None

    def _cut(self, lines: list[str], places: Sequence[int], whole: Collection[int]) -> dict[int, np.ndarray] | None:
        """loadtxt shortens a cell to fit, so the sizes grow until each wanted cell leaves a byte to spare."""
        sizes, delimiter = self._sizes, None if self.separator == SPACES else self.separator
        while len(lines) * sum(sizes[place] for place in places) <= _CELL_BYTES:
            kinds = {place: "i8" if place in whole else f"S{sizes[place]}" for place in places}
            fields = [("", kinds.get(place, "S1")) for place in range(len(self.columns))]
            try:
                with warnings.catch_warnings(action="error"):  # NumPy 2.0 only warns of a fraction in an integer
                    table = np.loadtxt(lines, fields, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
            except (ValueError, Warning):
                return None
            columns = {place: table[f"f{place}"].copy() for place in places}
            full = [place for place in places if place not in whole and characters(columns[place])[:, -1].any()]
            if not full:
                return columns if len(table) == len(lines) else None
            for place in full:
                sizes[place] += 1 + sizes[place] // 2
        return None

    def _slowly(self, text: str, places: Sequence[int], start: int, share: float) -> Iterator[Block]:
        """For lines among which some are empty, comments, or of another length."""
        width, lines, rows = len(self.columns), [], []
        for line, cells in enumerate(map(self._file.cells, text.split("\n")), start):
            if any(cells[width:]) or (len(cells) < self._needed and any(map(is_value, cells))):
                problem = "the row is cut off" if len(cells) < width else "the row is too long"
                self._file.refuse(f"{problem}, with {len(cells)} of {width} cells", line)
            if cells:
                lines.append(line)
                rows.append(cells + [""] * (width - len(cells)))
        # One long cell must not widen a whole block of short ones.
        for part in chunks(len(rows), max(map(len, text.split("\n"))), _CELL_BYTES):
            columns = {place: np.array([row[place].encode() for row in rows[part]]) for place in places}
            yield Block(self, np.array(lines[part]), columns, share)
