"""The body of every text table, cut into cells by NumPy's `loadtxt`."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from io import TextIOWrapper
from os import SEEK_END, PathLike
from pathlib import Path

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.errors import InputError

from .spelled_numbers import characters, is_value
from .table import HEAD_ROWS, Block, Column, Progress, Table

SPACES = " "
ONE_COLUMN = "\x1f"
MAX_LINE = 1 << 22
_BLOCK = 1 << 20  # characters, at most
_BLOCK_ROWS = 1 << 14
_COMMENT = re.compile(r"\s*(//|```|; [A-Za-z]|#(?![A-Z/0]+[!?]?(\W|$)))")


def existing_file(source: str | PathLike[str]) -> Path:
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    return path


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def split(line: str, separator: str) -> list[str]:
    """The cells of one line of a header, or of an untidy body."""
    if separator == SPACES:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a cell too long for the csv module keeps its quotes, and is refused by name later
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def text_pieces(path: Path, size: int = 1 << 16, skip: int = 0, progress: Progress | None = None) -> Iterator[str]:
    """Whole lines, about `size` characters at a time, after the first `skip` lines."""
    try:
        with path.open("rb") as raw, TextIOWrapper(raw, encoding="utf-8-sig") as stream:
            for _ in range(skip):
                stream.readline()
            while text := stream.read(size):
                text += (rest := stream.readline(MAX_LINE))
                if len(rest) == MAX_LINE:
                    raise InputError(f"{path}: a line is longer than the limit of {MAX_LINE} characters")
                if "\0" in text:
                    raise UnicodeError
                yield text if text.endswith("\n") else text + "\n"
                if progress:
                    progress(raw.tell() / path.stat().st_size)
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text, nor a binary format that can be read; save it as UTF-8") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    return enumerate((line for text in text_pieces(path) for line in text[:-1].split("\n")), 1)


def ends_with_newline(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(-1, SEEK_END)
        return stream.read() in b"\r\n"


class TextTable(Table):
    """The rows after the first `start` lines, of which `first` is one. Empty rows and comments are passed over."""

    is_text = True

    def __init__(self, path: Path, columns: Sequence[Column], separator: str, start: int, first: str) -> None:
        cells = split(first, separator)
        # Many tools end each row with a separator.
        spare = [] if any(cells[len(columns) :]) else [Column("", "other")] * (len(cells) - len(columns))
        super().__init__(path, [*columns, *spare])
        self.separator, self._start = separator, start
        filled = [count for count, cell in enumerate(cells[: len(columns)], 1) if is_value(cell)]
        self._needed = max(filled, default=0)  # a row of values with fewer cells is cut off
        self._row_length = len(first) + 1
        self._sizes = np.array([len(cell) or 1 for cell in cells] + [1] * len(columns))[: len(self.columns)] + 1

    def head(self, place: int) -> np.ndarray:
        return self._head[place][:HEAD_ROWS]

    @cached_property
    def _head(self) -> Block:
        for block in self.blocks(range(len(self.columns)), rows=HEAD_ROWS):
            return block
        raise InputError(f"{self.path}: found no rows of values")

    def blocks(
        self, places: Sequence[int], progress: Progress | None = None, rows: int = _BLOCK_ROWS
    ) -> Iterator[Block]:
        line, sizes = self._start + 1, np.ones_like(self._sizes)
        sizes[list(places)] = self._sizes[list(places)]
        for text in text_pieces(self.path, min(_BLOCK, rows * max(8, self._row_length)), self._start, progress):
            plain = not any(mark in text for mark in "#`") and not ("/" in text and "//" in text)
            if plain and len(self.columns) == 1 and (cells := _equal_lines(text)) is not None:
                yield Block(self, range(line, line + len(cells)), {0: cells})
                line += len(cells)
                continue
            spaced = self.separator != SPACES and (" " in text or ("\t" in text and self.separator != "\t"))
            *lines, _ = (text.replace(f"{self.separator} ", self.separator) if spaced else text).split("\n")
            numbers, line = range(line, line + len(lines)), line + len(lines)
            if plain and text.isascii() and not ('"' in text and ' "' in text) and not text.isspace():
                with suppress(ValueError):  # of a row that needs tidying, or an error with its line
                    blocks = list(self._cut(lines, numbers, places, sizes, tidy=False))
                    if spaced:
                        blocks = [replace(b, values={at: np.strings.strip(b[at]) for at in places}) for b in blocks]
                    if all(characters(block[places[0]])[:, 0].all() for block in blocks):
                        yield from blocks
                        continue
            if tidy := dict(self._tidied(lines, numbers)):
                yield from self._cut(list(tidy.values()), np.array(list(tidy)), places, sizes, tidy=True)

    def _tidied(self, lines: list[str], numbers: range) -> Iterator[tuple[int, str]]:
        width = len(self.columns)
        for number, line in zip(numbers, lines, strict=True):
            cells = split(line.replace(ONE_COLUMN, "\ufffd"), self.separator)
            if not any(cells) or is_comment(line):
                continue
            if any(cells[width:]) or (len(cells) < self._needed and any(map(is_value, cells))):
                problem = "the row is cut off" if len(cells) < width else "the row is too long"
                raise InputError(f"{self.where(number)}: {problem}, with {len(cells)} of {width} cells")
            # loadtxt stores text as Latin-1, so this leaves UTF-8 in the cells.
            yield number, ONE_COLUMN.join((cells + [""] * width)[:width]).encode().decode("latin-1")

    def _cut(
        self, lines: list[str], numbers: Ints | range, places: Sequence[int], sizes: Ints, *, tidy: bool
    ) -> Iterator[Block]:
        """loadtxt shortens a cell to fit, so `sizes` grow until each wanted cell leaves a byte to spare."""
        while len(lines) == 1 or len(lines) * sizes.sum() <= 8 * max(_BLOCK, 1 << 16):
            rows = np.loadtxt(
                lines,
                np.dtype([("", f"S{size}") for size in sizes.tolist()]),
                comments=None,
                delimiter=ONE_COLUMN if tidy else None if self.separator == SPACES else self.separator,
                quotechar=None if tidy else '"',
                ndmin=1,
            )
            last_bytes = rows.view(np.uint8).reshape(len(numbers), sizes.sum())[:, sizes.cumsum()[list(places)] - 1]
            full = last_bytes.any(axis=0)
            if not full.any():
                yield Block(self, numbers, {place: rows[f"f{place}"].copy() for place in places})
                return
            sizes[np.array(places)[full]] += 1 + sizes[np.array(places)[full]] // 2
        # One long cell must not widen a whole block of short ones.
        for half in (slice(len(lines) // 2), slice(len(lines) // 2, None)):
            yield from self._cut(lines[half], numbers[half], places, np.full_like(sizes, 2), tidy=tidy)


def _equal_lines(text: str) -> np.ndarray | None:
    """Lines of one length, each a single word, need no cutting."""
    size = text.index("\n")
    if not size or len(text) % (size + 1) or not text.isascii() or any(mark in text for mark in ' \t"'):
        return None
    rows = np.frombuffer(text.encode(), np.uint8).reshape(-1, size + 1)
    cells = np.ascontiguousarray(rows[:, :-1])
    return cells.view(f"S{size}")[:, 0] if (rows[:, -1] == ord("\n")).all() and cells.min() > ord("\n") else None
