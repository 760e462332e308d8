"""Array type names, and the chunking that keeps memory bounded."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Seed = int | np.random.Generator | np.random.SeedSequence


def nearest(values: ArrayLike) -> Ints:
    """The nearest integers, the same on every machine.

    A symmetric array puts some constants exactly on a half, where the last digit of a logarithm would decide.
    """
    return np.floor(np.asarray(values) + (0.5 + 2**-17)).astype(np.int64)


def chunks(rows: int, row_size: int, limit: int = 1 << 18) -> Iterator[slice]:
    """Slices over `rows` rows that each hold about `limit` elements."""
    step = max(1, limit // max(1, row_size))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
