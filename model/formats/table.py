"""What every format's reader gives: described columns, and rows in blocks so that memory stays bounded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.errors import InputError

from .names import shown
from .spelled_numbers import parse_numbers, thousands_row

Progress = Callable[[float], None]
# A `window` column counts the samples of each trigger window, and a `trigger` is high once in each. A `setting` is a
# parameter of a simulation. Only `data` is read without being asked for.
Role = Literal["data", "time", "counter", "window", "trigger", "falling clock", "setting", "other"]
HEAD_ROWS = 4096


@dataclass(frozen=True)
class Column:
    name: str  # empty where the file gives none
    role: Role = "data"
    width: int | None = None  # in bits, where the file declares it
    radix: str | None = None
    unit: str = ""
    shape: tuple[int, ...] = ()  # of one row, where that is an array


@dataclass(frozen=True)
class Block:
    """Some rows of some columns. A column holds UTF-8 cells, or numbers with NaN where a value is undefined."""

    table: "Table"
    positions: Ints | range  # each row's line, sample number or time
    values: Mapping[int, np.ndarray]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, place: int) -> np.ndarray:
        return self.values[place]

    def take(self, rows: slice | Bools | Ints) -> Self:
        positions = self.positions[rows] if isinstance(rows, slice) else np.asarray(self.positions)[rows]
        return type(self)(self.table, positions, {place: self[place][rows] for place in self.values})

    def refuse(self, wrong: Bools, place: int, problem: str) -> None:
        """Raise an error that names the position, column and text of the first `wrong` row, if there is one."""
        if wrong.any():
            row = int(wrong.argmax())
            text = texts(self[place][row : row + 1])[0]
            column = f", column {shown(self.table.names[place])}" if len(self.table.columns) > 1 else ""
            subject = shown(text) if text else "the empty cell"
            raise InputError(f"{self.table.where(self.positions[row])}{column}: {subject} {problem}")

    def numbers(self, place: int) -> Floats:
        """One column as finite numbers, in any spelling that `parse_number` knows."""
        cells = self[place]
        if cells.dtype.kind == "S" and (row := thousands_row(cells, self.table.separator)) is not None:
            problem = "could hold a decimal mark or a thousands separator; save it as CSV with decimal points only"
            self.refuse(np.arange(len(self)) == row, place, problem)
        with np.errstate(over="ignore", invalid="ignore"):
            values = parse_numbers(cells) if cells.dtype.kind == "S" else cells.astype(float)
        if cells.dtype.kind not in "biu":
            self.refuse(~np.isfinite(values), place, "is not a finite number")
        return values

    def levels(self, place: int) -> tuple[Bools, Bools]:
        """Where a one-bit column is low, and where it is high. An undefined bit is neither."""
        cells = self[place]
        low, high = (cells == level for level in ((b"0", b"1") if cells.dtype.kind == "S" else (0, 1)))
        if not (low | high).all():
            undefined = np.isin(cells, [b"x", b"X"]) if cells.dtype.kind == "S" else cells != cells
            self.refuse(~(low | high | undefined), place, "is not a bit")
        return low, high


def texts(cells: np.ndarray) -> list[str]:
    return [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells.tolist()]


class Table(ABC):
    position = "line {}"
    separator = ","  # between cells of text; it tells which decimal mark is likely
    changes_only = False  # there are no rows, so only a clock can say where the samples are
    is_text = False

    def __init__(self, path: Path, columns: Sequence[Column]) -> None:
        self.path, self.columns = path, list(columns)
        self.names = [column.name[:256] or str(place + 1) for place, column in enumerate(columns)]

    def where(self, position: int) -> str:
        return f"{self.path}, {self.position.format(position)}"

    def places(self, *roles: Role) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.role in roles]

    @abstractmethod
    def blocks(self, places: Sequence[int], progress: Progress | None = None) -> Iterator[Block]:
        """These columns, from the top each time. `progress` is called with the share that has been read."""

    def head(self, place: int) -> np.ndarray:
        """The first rows of a column, for deciding what it holds."""
        return next(self.blocks([place]))[place][:HEAD_ROWS]

    def before_edges(
        self, places: Sequence[int], clock: int, *, rising: bool, progress: Progress | None
    ) -> Iterator[Block]:
        """What a register would take: the last row before each edge of `clock`."""
        waiting: Block | None = None
        for block in self.blocks([*places, clock], progress):
            before, after = block.levels(clock)[:: 1 if rising else -1]
            if waiting is not None and after[0]:
                yield waiting
            yield block.take(np.flatnonzero(before[:-1] & after[1:]))
            waiting = block.take(slice(-1, None)) if before[-1] else None
