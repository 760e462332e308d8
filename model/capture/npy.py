"""Captures in NumPy's `.npy` format."""

import warnings
from collections.abc import Iterator, Sequence
from tokenize import TokenError

import numpy as np

from stochadc.model.arrays import Floats, chunks
from stochadc.model.errors import InputError
from stochadc.model.words import Words, pack, word_bytes

from .buses import choose_codes, find_buses
from .source import MAX_RECORDS, Request

MAGIC = b"\x93NUMPY"


class NpyCapture:
    def __init__(self, request: Request, array_shape: tuple[int, int] | None) -> None:
        self._request, self._array_shape = request, array_shape
        mapped = self._map()
        self._shape, self._dtype = mapped.shape, mapped.dtype
        if self._dtype.kind not in "biuf" or not mapped.ndim or not mapped.size:
            raise InputError(f"{request.path}: holds {self._description}, which is no samples")

    @property
    def _description(self) -> str:
        return f"{self._dtype.name} {list(self._shape)}"

    def _map(self) -> np.ndarray:
        try:
            with warnings.catch_warnings(action="ignore"):  # of a damaged header, which is refused here
                return np.load(self._request.path, mmap_mode="r")
        except (ValueError, EOFError, SyntaxError, TokenError, OverflowError, TypeError) as error:
            cause = " ".join(str(error).split())[:100]
            raise InputError(f"{self._request.path}: the array is cut off, damaged or not numeric ({cause})") from None

    def _pieces(self, *, transposed: bool = False) -> Iterator[tuple[int, np.ndarray]]:
        samples = self._shape[-1 if transposed else 0]
        for rows in chunks(samples, int(np.prod(self._shape)) // samples * self._dtype.itemsize, 1 << 22):
            # A fresh map for each piece lets the pages of the last one go.
            mapped = self._map()
            yield rows.start, np.array((mapped.T if transposed else mapped)[rows])
            if self._request.progress:
                self._request.progress(rows.stop / samples)

    def _refuse(self, start: int, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            sample = start + int(wrong.reshape(len(wrong), -1).any(axis=1).argmax())
            raise InputError(f"{self._request.path}, sample {sample} (from 0): {problem}")

    def _is_packed(self, width: int) -> bool:
        return self._dtype == np.uint8 and self._shape[1:] == (word_bytes(width),) and width > 1

    def has_bus(self, width: int) -> bool:
        return (len(self._shape) > 1 and int(np.prod(self._shape[1:])) == width) or self._is_packed(width)

    def holds_words(self, width: int) -> bool:
        if self.has_bus(width) or self._dtype.kind == "b" or len(self._shape) > 2:
            return True
        integers = len(self._shape) == 1 and self._dtype.kind in "iu" and width <= 8 * self._dtype.itemsize
        return integers and any(piece.max() > width or piece.min() < 0 for _, piece in self._pieces())

    def words(self, width: int) -> Iterator[Words]:
        integers = len(self._shape) == 1 and self._dtype.kind in "iu" and width <= 8 * self._dtype.itemsize
        if not (integers or self.has_bus(width)) or (len(self._shape) > 2 and self._shape[-2:] != self._array_shape):
            levels, redundancy = self._array_shape or (1, width)
            raise InputError(
                f"{self._request.path}: holds {self._description}; this spec needs booleans [samples, {levels}, "
                f"{redundancy}] or [samples, {width}], or packed bytes [samples, {word_bytes(width)}]"
            )
        for start, piece in self._pieces():
            if integers:
                piece = piece.astype(self._dtype.newbyteorder("<")).view(np.uint8).reshape(len(piece), -1)
            elif not self._is_packed(width):
                if self._dtype.kind != "b":
                    self._refuse(start, (piece != 0) & (piece != 1), "a comparator bit is neither 0 nor 1")
                piece = pack(piece)
            allowed = np.zeros(piece.shape[1], np.uint8)
            allowed[: word_bytes(width)] = pack(np.ones((1, width)))[0]
            if width < 8 * piece.shape[1]:
                self._refuse(start, piece & ~allowed, f"the word needs more than {width} bits")
            yield np.ascontiguousarray(piece[:, : word_bytes(width)])

    def _records(self) -> list[int]:
        """Records lie along the shorter axis."""
        count = min(self._shape) if len(self._shape) == 2 else 1
        if self._dtype.kind == "b" or len(self._shape) > 2 or count > MAX_RECORDS:
            problem = f"{self._description} looks like comparator bits, not codes; give the spec with `spec`"
            raise InputError(f"{self._request.path}: {problem}")
        buses = find_buses([str(number + 1) for number in range(count)], [None] * count)
        return [bus.parts[0].place for bus in choose_codes(self._request, buses, range(count))]

    def code_names(self) -> list[str]:
        return [str(place + 1) for place in self._records()]

    def codes(self) -> Iterator[Sequence[Floats]]:
        records = self._records()
        for start, piece in self._pieces(transposed=self._shape[0] < self._shape[-1]):
            with np.errstate(over="ignore", invalid="ignore"):
                values = piece.reshape(len(piece), -1)[:, records].astype(float)
            self._refuse(start, ~np.isfinite(values), "not a finite number")
            yield list(values.T)
