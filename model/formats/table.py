"""What every format's reader gives: described columns, and rows in blocks so that memory stays bounded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.errors import InputError

from .names import shown
from .spelled_numbers import Cells, parse_numbers, thousands_row

Progress = Callable[[float], None]
# A `window` column counts the samples of each trigger window, and a `trigger` is high once in each. A `setting` is a
# parameter of a simulation. Only `data` is read without being asked for.
Role = Literal["data", "time", "counter", "window", "trigger", "falling clock", "setting", "other"]
HEAD_ROWS = 4096
LEVELS = {"0": 0.0, "1": 1.0, "x": np.nan, "X": np.nan}


@dataclass
class Column:
    name: str  # empty where the file gives none
    role: Role = "data"
    width: int | None = None  # in bits, where the file declares it
    radix: str | None = None
    unit: str = ""
    shape: tuple[int, ...] = ()  # of one row, where that is an array
    dtype: str = ""  # NumPy's name for the type of a stored array


@dataclass(frozen=True)
class Block:
    """Some rows of some columns."""

    table: "Table"
    positions: Ints | range  # each row's line, sample number or time
    columns: Mapping[int, Cells]
    share: float = 1.0  # of the table, read so far

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: slice | Bools | Ints) -> Self:
        if isinstance(rows, slice):
            columns = {place: cells[rows] for place, cells in self.columns.items()}
            return replace(self, positions=self.positions[rows], columns=columns)
        columns = {
            place: np.array(cells, object)[rows].tolist() if isinstance(cells, list) else cells[rows]
            for place, cells in self.columns.items()
        }
        return replace(self, positions=np.asarray(self.positions)[rows], columns=columns)

    def refuse(self, wrong: ArrayLike, place: int, problem: str) -> None:
        """Raise an error that names the position, column and text of the first `wrong` row, if there is one."""
        if np.any(wrong):
            row = int(np.argmax(wrong))
            text = self.take(slice(row, row + 1)).texts(place)[0]
            column = f", column {shown(self.table.names[place])}" if len(self.table.columns) > 1 else ""
            subject = shown(text) if text else "the empty cell"
            raise InputError(f"{self.table.where(self.positions[row])}{column}: {subject} {problem}")

    def texts(self, place: int) -> list[str]:
        cells = self.columns[place]
        return cells if isinstance(cells, list) else [str(value).removesuffix(".0") for value in (1 * cells).tolist()]

    def numbers(self, place: int) -> Floats:
        """One column as finite numbers, in any spelling that `parse_number` knows."""
        cells = self.columns[place]
        if isinstance(cells, list) and (row := thousands_row(cells, self.table.separator)) is not None:
            problem = "could hold a decimal mark or a thousands separator; save it as CSV with decimal points only"
            self.refuse(np.arange(len(self)) == row, place, problem)
        values = parse_numbers(cells)
        self.refuse(~np.isfinite(values), place, "is not a finite number")
        return values

    def levels(self, place: int) -> np.ndarray:
        """A one-bit column as 0 and 1, and NaN where it is undefined."""
        cells = self.columns[place]
        levels = np.array([LEVELS.get(cell, 2) for cell in cells]) if isinstance(cells, list) else cells
        self.refuse((levels != 0) & (levels != 1) & (levels == levels), place, "is not a bit")
        return levels


class Table(ABC):
    position = "line {}"
    separator = ","  # between cells of text; it tells which decimal mark is likely
    changes_only = False  # there are no rows, so only a clock can say where the samples are
    is_text = False
    open_ended = False  # the last row has no line end

    def __init__(self, path: Path, columns: Sequence[Column]) -> None:
        self.path, self.columns = path, list(columns)
        self.names = [column.name[:256] or str(place + 1) for place, column in enumerate(columns)]

    def where(self, position: int) -> str:
        return f"{self.path}, {self.position.format(position)}"

    def places(self, *roles: Role) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.role in roles]

    @abstractmethod
    def blocks(self, places: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Block]:
        """These columns, from the top each time. Those that are `numeric` may come as numbers in place of text."""

    def head(self, place: int) -> list[str]:
        """The first rows of a column, for deciding what it holds."""
        return next(self.blocks([place])).take(slice(HEAD_ROWS)).texts(place)

    def before_edges(self, places: Sequence[int], numeric: Collection[int], clock: int, level: int) -> Iterator[Block]:
        """What a register would take: the last row before each change of `clock` to `level`."""
        waiting: Block | None = None
        for block in self.blocks([*places, clock], [*numeric, clock]):
            before, after = block.levels(clock) == 1 - level, block.levels(clock) == level
            if waiting is not None and after[0]:
                yield waiting
            yield block.take(np.flatnonzero(before[:-1] & after[1:]))
            waiting = block.take(slice(-1, None)) if before[-1] else None
