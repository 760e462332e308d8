"""NumPy's `.npy`: one array."""

import warnings
from tokenize import TokenError

import numpy as np

from stochadc.model.formats.file import File
from stochadc.model.formats.stored import arrays_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"\A\x93NU"


def read(file: File) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):  # of a damaged header, which is refused here
            array = np.load(file.path, mmap_mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError, TypeError):
        file.refuse("the array is cut off, damaged or not numeric")

    def fetch(part: np.ndarray) -> np.ndarray:
        """Pages that are read through the array's own mapping would stay in memory, so it only says where they are."""
        offset = array.offset + part.ctypes.data - array.ctypes.data
        if part.flags.c_contiguous:
            return np.fromfile(file.path, part.dtype, part.size, offset=offset).reshape(part.shape)
        return np.ndarray(part.shape, part.dtype, np.memmap(file.path, mode="r"), offset, part.strides).copy()

    return arrays_table(file.path, {"": array}, fetch)
