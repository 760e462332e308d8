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
_BLOCK_BYTES = 2 << 20
Fetch = Callable[[np.ndarray], np.ndarray]
Result = tuple[int, str]  # a line number and the text of a value


class ArrayTable(Table):
    """An array for each column. `lines` has each value's line, if the file is text. `fetch` reads part of an array."""

    def __init__(
        self,
        path: Path,
        columns: Sequence[tuple[Column, np.ndarray]],
        lines: Sequence[Ints] = (),
        fetch: Fetch = np.array,
    ) -> None:
        if not columns:
            raise InputError(f"{path}: holds no samples that are numbers")
        super().__init__(path, [column for column, _ in columns])
        self._arrays, self._lines, self._fetch = [np.asarray(array) for _, array in columns], lines, fetch
        self.is_text, self.position = bool(lines), "line {}" if lines else "sample {} (from 0)"

    def blocks(self, places: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Block]:
        length, *others = {len(self._arrays[place]) for place in places}
        if others:
            raise InputError(f"{self.path}: {listed([self.names[place] for place in places])} differ in length")
        positions = self._lines[places[0]] if self._lines else range(length)
        # A row costs its own bytes, and those of its value as a float.
        for rows in chunks(length, sum(self._arrays[place][:1].nbytes + 8 for place in places), _BLOCK_BYTES):
            columns = {place: self._fetch(self._arrays[place][rows]) for place in places}
            yield Block(self, positions[rows], columns, rows.stop / length)


def arrays_table(path: Path, arrays: Mapping[str, np.ndarray], fetch: Fetch = np.array) -> Table:
    """A vector is a column. A matrix is records along its shorter axis, and also one column of comparator words."""
    columns = []
    for name, array in arrays.items():
        if array.dtype.kind in "biuf" and array.ndim and array.size:
            if array.ndim == 2 and array.dtype != bool and min(array.shape) <= MAX_RECORDS:
                records = enumerate(array if array.shape[0] < array.shape[1] else array.T, 1)
                columns += [(Column(name and f"{name}({number})"), record) for number, record in records]
            columns.append((Column(name or ("the array" if array.ndim > 1 else ""), shape=array.shape[1:]), array))
    return ArrayTable(path, columns, fetch=fetch)


def results_table(path: Path, results: Mapping[str, Sequence[Result]], settings: Collection[str] = ()) -> Table:
    """A column for each name."""
    columns, lines = [], []
    for name, found in results.items():
        cells = np.array([text[:256].strip().encode() for _, text in found])
        columns.append((Column(name, "setting" if name in settings else "data"), cells))
        lines.append(np.array([line for line, _ in found]))
    return ArrayTable(path, columns, lines)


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
