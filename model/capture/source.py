"""What every capture format is asked, and what it answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import SEEK_END
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import Progress
from stochadc.model.words import Words

Radix = Literal["hex", "binary", "octal", "decimal"]
MAX_RECORDS = 256
MAX_CODE_WIDTH = 48


@dataclass(frozen=True)
class Request:
    """The file, the user's choices for reading it, and where notes and progress go."""

    path: Path
    column: str | None = None
    radix: str | None = None
    clock: str | None = None
    all_columns: bool | None = None  # None where the command has no such option
    continuous: bool = False  # the samples must form one unbroken record
    wants_index: bool = False  # of a board's capture, which holds both the code and the raw index
    notes: list[str] = field(default_factory=list)
    progress: Progress | None = None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def ends_with_newline(self) -> bool:
        with self.path.open("rb") as stream:
            stream.seek(-1, SEEK_END)
            return stream.read() in b"\r\n"


class Source(Protocol):
    def has_bus(self, width: int) -> bool:
        """Whether the file shows, by a declaration or by its shape, that it holds words of this width."""

    def holds_words(self, width: int) -> bool:
        """Whether the file holds comparator words, of this width or a wrong one, rather than a core's output."""

    def words(self, width: int) -> Iterator[Words]: ...

    def code_names(self) -> Sequence[str]:
        """The columns that `codes` reads."""

    def codes(self) -> Iterator[Sequence[Floats]]:
        """The next samples of each record."""


class UndefinedRows:
    """Analysers pad a record with X at either end. Those rows are skipped with a note; any other is refused."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._started = False
        self._leading = self._trailing = self._trailing_line = 0

    def defined(self, lines: Ints, undefined: Bools) -> slice:
        """The rows to keep of the next block."""
        good = np.flatnonzero(~undefined)
        start, stop = (int(good[0]), int(good[-1]) + 1) if len(good) else (len(lines), len(lines))
        if self._started:
            start, stop = 0, stop if len(good) else 0
        if len(good) and (self._trailing or undefined[start:stop].any()):
            line = self._trailing_line or lines[start + undefined[start:stop].argmax()]
            raise InputError(f"{self._request.path}, line {line}: an undefined bit in the middle of the record")
        if stop < len(lines):
            self._trailing_line = self._trailing_line or int(lines[stop])
        self._leading += start
        self._trailing += len(lines) - stop
        self._started |= bool(len(good))
        return slice(start, stop)

    def finish(self) -> None:
        if not self._started:
            raise InputError(f"{self._request.path}: holds no defined sample")
        for count, end in ((self._leading, "start"), (self._trailing, "end")):
            if count:
                self._request.note(f"skipped {count} undefined row{'s' * (count > 1)} at the {end}")
