"""Tables whose columns are stored one by one: arrays, and the named results of a simulator's runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from stochadc.model.arrays import Ints, chunks
from stochadc.model.errors import InputError

from .names import listed, shown
from .table import Block, Column, Table

MAX_RECORDS = 256
_BLOCK_BYTES = 3 << 20
Result = tuple[int, str]  # a line number and the text of a value


class ArrayTable(Table):
    """`cells(place)` gives a whole column. `lines` has each value's line, if the file is text."""

    def __init__(
        self, path: Path, columns: Sequence[Column], cells: Callable[[int], np.ndarray], lines: Sequence[Ints] = ()
    ) -> None:
        if not columns:
            raise InputError(f"{path}: holds no samples that are numbers")
        super().__init__(path, columns)
        self._cells, self._lines = cells, lines
        self.is_text = bool(lines)
        self.position = "line {}" if lines else "sample {} (from 0)"

    def blocks(self, places: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Block]:
        length, *others = {len(self._cells(place)) for place in places}
        if others:
            raise InputError(f"{self.path}: {listed([self.names[place] for place in places])} differ in length")
        positions = self._lines[places[0]] if self._lines else range(length)
        # A row costs its own bytes, and those of its value as a float.
        row_bytes = sum(self._cells(place)[:1].nbytes + 8 for place in places)
        for rows in chunks(length, row_bytes, _BLOCK_BYTES):
            columns = {place: np.asarray(self._cells(place)[rows]) for place in places}
            yield Block(self, positions[rows], columns, rows.stop / length)


def arrays_table(path: Path, load: Callable[[], Mapping[str, np.ndarray]]) -> Table:
    """A vector is a column. A matrix is records along its shorter axis, and also one column of comparator words."""
    columns: dict[tuple[str, int | None], Column] = {}
    for name, array in load().items():
        if array.dtype.kind in "biuf" and array.ndim and array.size:
            records = min(array.shape) if array.ndim == 2 and array.dtype != bool else 0
            for record in range(records if records <= MAX_RECORDS else 0):
                columns[name, record] = Column(name and f"{name}({record + 1})")
            columns[name, None] = Column(name or "the array" * (array.ndim > 1), shape=array.shape[1:])
    keys = list(columns)

    def column(place: int) -> np.ndarray:
        name, record = keys[place]
        array = load()[name]
        return array if record is None else (array if array.shape[0] < array.shape[1] else array.T)[record]

    return ArrayTable(path, list(columns.values()), column)


def results_table(path: Path, results: Mapping[str, Sequence[Result]], settings: Collection[str] = ()) -> Table:
    """A column for each name."""
    columns = [Column(name, "setting" if name in settings else "data") for name in results]
    cells = [np.array([text[:256].strip().encode() for _, text in column]) for column in results.values()]
    lines = [np.array([line for line, _ in column]) for column in results.values()]
    return ArrayTable(path, columns, cells.__getitem__, lines)


def runs_table(path: Path, entries: Iterable[tuple[Hashable, str, Result]], settings: Collection[str] = ()) -> Table:
    """A row for each run and a column for each name, from (run, name, result). A missing result is an empty cell."""
    runs: dict[Hashable, Result] = {}
    named: dict[str, dict[Hashable, Result]] = defaultdict(dict)
    for run, name, result in entries:
        runs.setdefault(run, (result[0], ""))
        if named[name].setdefault(run, result)[1] != result[1]:
            raise InputError(f"{path}, line {result[0]}: a second result named {shown(name)} in one run")
    if len(named) > MAX_RECORDS:
        raise InputError(f"{path}: {len(named)} different outputs; the limit is {MAX_RECORDS}")
    return results_table(path, {name: list((runs | found).values()) for name, found in named.items()}, settings)
