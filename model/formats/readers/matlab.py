"""MATLAB's `.mat`, up to version 7: each numeric variable that is more than one number."""

import pickle

from stochadc.model.formats.file import File
from stochadc.model.formats.stored import arrays_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"\AMATLAB \d\.\d MAT-file"
_LOAD = """import pickle, sys, warnings, numpy, scipy.io
warnings.simplefilter("error")
variables = scipy.io.loadmat(sys.argv[1], squeeze_me=True, appendmat=False).items()
arrays = {name: value for name, value in variables if type(value) is numpy.ndarray and value.size > 1}
pickle.dump({name: array for name, array in arrays.items() if not array.dtype.hasobject}, sys.stdout.buffer)"""


def read(file: File) -> Table:
    arrays = file.run_apart(_LOAD, "cut off, damaged or of version 7.3; in MATLAB, save it with -v7")
    return arrays_table(file.path, pickle.loads(arrays))
