"""NumPy's `.npy`: one array."""

import warnings
from tokenize import TokenError

import numpy as np

from stochadc.model.formats.file import File
from stochadc.model.formats.stored import arrays_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"\A\x93NU"


def read(file: File) -> Table:
    def mapped() -> dict[str, np.ndarray]:
        """Mapped afresh for each block, which lets the pages of the last one go."""
        try:
            with warnings.catch_warnings(action="ignore"):  # of a damaged header, which is refused here
                return {"": np.load(file.path, mmap_mode="r")}
        except (ValueError, EOFError, SyntaxError, TokenError, OverflowError, TypeError):
            file.refuse("the array is cut off, damaged or not numeric")

    return arrays_table(file.path, mapped)
