"""What every format's reader gives: described columns, and rows in blocks so that memory stays bounded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.errors import InputError

from .names import shown
from .spelled_numbers import only, parse_numbers, texts, thousands_row

Progress = Callable[[float], None]
# A `window` column counts the samples of each trigger window, and a `trigger` is high once in each. A `setting` is a
# parameter of a simulation. Only `data` is read without being asked for.
Role = Literal["data", "time", "counter", "window", "trigger", "falling clock", "setting", "other"]
HEAD_ROWS = 4096


@dataclass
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
    columns: Mapping[int, np.ndarray]
    share: float = 1.0  # of the table, read so far

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, place: int) -> np.ndarray:
        return self.columns[place]

    def take(self, rows: slice | Bools | Ints) -> Self:
        positions = self.positions[rows] if isinstance(rows, slice) else np.asarray(self.positions)[rows]
        return replace(self, positions=positions, columns={place: self[place][rows] for place in self.columns})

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
        if self[place].dtype.kind == "S" and (row := thousands_row(self[place], self.table.separator)) is not None:
            problem = "could hold a decimal mark or a thousands separator; save it as CSV with decimal points only"
            self.refuse(np.arange(len(self)) == row, place, problem)
        values = parse_numbers(self[place])
        self.refuse(~np.isfinite(values), place, "is not a finite number")
        return values

    def levels(self, place: int) -> tuple[Bools, Bools]:
        """Where a one-bit column is low, and where it is high. An undefined bit is neither."""
        low, high, undefined = bit_states(self[place])
        self.refuse(~(low | high | undefined), place, "is not a bit")
        return low, high


def bit_states(cells: np.ndarray) -> tuple[Bools, Bools, Bools]:
    """Which cells are 0, which are 1, and which are X."""
    if cells.dtype.kind != "S":
        return cells == 0, cells == 1, cells != cells
    if b"." in cells.tobytes() and only(cells, b"01.+eE"):  # as from a program that keeps every number as a float
        return (values := parse_numbers(cells)) == 0, values == 1, np.zeros(len(cells), bool)
    return cells == b"0", cells == b"1", (cells == b"x") | (cells == b"X")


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

    def head(self, place: int) -> np.ndarray:
        """The first rows of a column, for deciding what it holds."""
        return next(self.blocks([place]))[place][:HEAD_ROWS]

    def before_edges(self, places: Sequence[int], numeric: Collection[int], clock: int, level: int) -> Iterator[Block]:
        """What a register would take: the last row before each change of `clock` to `level`."""
        waiting: Block | None = None
        for block in self.blocks([*places, clock], numeric):
            before, after = block.levels(clock)[:: 1 if level else -1]
            if waiting is not None and after[0]:
                yield waiting
            yield block.take(np.flatnonzero(before[:-1] & after[1:]))
            waiting = block.take(slice(-1, None)) if before[-1] else None
