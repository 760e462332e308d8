"""Opening a file of any supported format as a `Table`.

Each module of `readers` knows one format. It has a `SIGNATURE`, a pattern that only that format's first bytes match,
and `read(file)`, which says where the table is and what the file states of its columns. Any other file is plain text.
"""

import pkgutil
import re
from importlib import import_module
from os import PathLike

from . import plain, readers
from .file import File
from .headings import with_headings
from .table import Table

_READERS = [import_module(found.name) for found in pkgutil.iter_modules(readers.__path__, f"{readers.__name__}.")]


def open_table(path: str | PathLike[str]) -> Table:
    file = File(path)
    if file.start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        file.refuse("a workbook or archive; unpack it, or export it as CSV or as one .npy array")
    reader = next((reader for reader in _READERS if re.search(reader.SIGNATURE, file.start, re.MULTILINE)), plain)
    return with_headings(reader.read(file))
