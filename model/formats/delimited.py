"""The body of every text table, cut into cells by NumPy's `loadtxt`."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from .file import ONE_COLUMN, SPACES, File, Row
from .spelled_numbers import Cells, is_value
from .table import HEAD_ROWS, Block, Column, Table

_BLOCK = 1 << 20  # characters, at most
_BLOCK_ROWS = 1 << 14


class TextTable(Table):
    """The rows below line `after`. Empty rows and comments are passed over."""

    is_text = True

    def __init__(self, file: File, columns: Sequence[Column], after: int) -> None:
        self._file, self._start = file, file.find(after=after)[0]
        first = [row for line, row in file.rows.items() if line > after][:16]
        typical = max(first, key=lambda row: sum(map(is_value, row[: len(columns)][-4:])))
        # Many tools end each row with a separator.
        spare = [] if any(typical[len(columns) :]) else [Column("", "other") for _ in typical[len(columns) :]]
        super().__init__(file.path, [*columns, *spare])
        self.separator, self.open_ended = file.separator, file.open_ended
        self._needed = max(
            (count for count, cell in enumerate(typical[: len(columns)], 1) if is_value(cell)), default=0
        )
        self._row_length = max(8, len(",".join(typical)))

    def head(self, place: int) -> list[str]:
        return self._head.texts(place)[:HEAD_ROWS]

    @cached_property
    def _head(self) -> Block:
        return next(self.blocks(range(len(self.columns)), rows=HEAD_ROWS))

    def blocks(self, places: Sequence[int], numeric: Collection[int] = (), rows: int = _BLOCK_ROWS) -> Iterator[Block]:
        whole = {place for place in numeric if not set("".join(self.head(place))) & set(".,:eE")}
        start = self._start
        for text, share in self._file.pieces(min(_BLOCK, rows * self._row_length), start - 1):
            lines = text.removesuffix("\n").split("\n")
            numbers, start = range(start, start + len(lines)), start + len(lines)
            # A last row without a line end stays as written, since its digits may show that it is cut off.
            columns = self._cut(text, lines, places, whole) if whole and text.endswith("\n") else None
            if columns := columns or self._cut(text, lines, places, ()):
                yield Block(self, numbers, columns, share)
            elif tidy := dict(self._tidied(lines, numbers)):
                columns = {place: [row[place] for row in tidy.values()] for place in places}
                yield Block(self, np.array(list(tidy)), columns, share)

    def _cut(
        self, text: str, lines: list[str], places: Sequence[int], whole: Collection[int]
    ) -> dict[int, Cells] | None:
        """The columns, if every line is a full row, with an integer in each of the `whole` places."""
        if "#" in text or "`" in text or ("/" in text and "//" in text) or (whole and not text.isascii()):
            return None
        if self.separator == ONE_COLUMN and len(self.columns) == 1 and not whole and '"' not in text:
            columns: dict[int, Cells] = {0: lines}
        else:
            kinds = dict.fromkeys(places, "O") | dict.fromkeys(whole, "i8")
            fields = [("", kinds.get(place, "U1")) for place in range(len(self.columns))]
            delimiter = None if self.separator == SPACES else self.separator
            try:
                with warnings.catch_warnings(action="error"):  # NumPy 2.0 only warns of a fraction in an integer
                    table = np.loadtxt(lines, fields, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
            except (ValueError, Warning):
                return None
            if len(table) != len(lines) or ('"' in text and ' "' in text):
                return None
            columns = {at: table[f"f{at}"].copy() if at in whole else table[f"f{at}"].tolist() for at in places}
        if " " in text or "\t" in text or not text.isascii():
            columns |= {place: list(map(str.strip, columns[place])) for place in places if place not in whole}
        return columns if whole or all(columns[places[0]]) else None

    def _tidied(self, lines: list[str], numbers: range) -> Iterator[tuple[int, Row]]:
        """The slow way, for lines among which some are empty, comments, or of another length."""
        width = len(self.columns)
        for number, cells in zip(numbers, map(self._file.cells, lines), strict=True):
            if any(cells[width:]) or (len(cells) < self._needed and any(map(is_value, cells))):
                problem = "the row is cut off" if len(cells) < width else "the row is too long"
                self._file.refuse(f"{problem}, with {len(cells)} of {width} cells", number)
            if cells:
                yield number, cells + [""] * (width - len(cells))
