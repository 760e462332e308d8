"""MATLAB's `.mat`, up to version 7: each numeric variable that is more than one number."""

import warnings
from pathlib import Path

import numpy as np

from stochadc.model.errors import InputError
from stochadc.model.formats.stored import arrays_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"\AMATLAB \d\.\d MAT-file"


def read(path: Path) -> Table:
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="error"):
            variables = loadmat(path, squeeze_me=True, appendmat=False)
    except Exception:  # SciPy has no one error for a damaged file
        raise InputError(f"{path}: cut off, damaged or of version 7.3; in MATLAB, save it with -v7") from None
    arrays = {name: value for name, value in variables.items() if isinstance(value, np.ndarray) and value.size > 1}
    return arrays_table(path, lambda: arrays)
