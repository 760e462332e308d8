"""A record of samples that can be read many times, and that goes to a scratch file once it is long."""

from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Floats, Ints, chunks

_PIECE = 1 << 18
_ITEM = np.dtype(float).itemsize


class Record:
    """Samples in order, with their `low` and `high`, and whether all are `whole` numbers. Use it in a `with`."""

    def __init__(self, pieces: Iterable[ArrayLike] = ()) -> None:
        self._file = SpooledTemporaryFile(1 << 20)  # noqa: SIM115 (closed on leaving the record's own `with`)
        self._length = 0
        self.low, self.high, self.whole = np.inf, -np.inf, True
        try:
            for piece in pieces:
                self.append(piece)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._length

    def append(self, piece: ArrayLike) -> None:
        values = np.ascontiguousarray(piece, dtype=float)
        self._file.seek(self._length * _ITEM)
        self._file.write(values.data)
        self._length += len(values)
        self.low, self.high = float(values.min(initial=self.low)), float(values.max(initial=self.high))
        self.whole = self.whole and bool((values == np.rint(values)).all())

    def read(self, start: int, stop: int, step: int = 1) -> Floats:
        stop = min(stop, self._length)
        parts = [np.empty(0)]
        for first in range(start, stop, size := step * -(-_PIECE // step)):
            self._file.seek(first * _ITEM)
            parts.append(np.frombuffer(self._file.read(min(size, stop - first) * _ITEM))[::step].copy())
        return np.concatenate(parts)

    def pieces(self, samples: int | None = None, start: int = 0) -> Iterator[Floats]:
        """The values in order: all of them, or so many from `start`."""
        parts = chunks(samples or self._length, 1, _PIECE)
        return (self.read(start + rows.start, start + rows.stop) for rows in parts)

    def mapped(self, function: Callable[[Floats], ArrayLike]) -> "Record":
        return Record(map(function, self.pieces()))

    def histogram(self, lowest: int, size: int, samples: int) -> Ints:
        """How often each whole number from `lowest` occurs among the first `samples`."""
        counts = np.zeros(size, np.int64)
        for piece in self.pieces(samples):
            found = np.bincount((piece - lowest).astype(np.int64))
            counts[: len(found)] += found
        return counts
