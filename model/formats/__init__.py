"""Opening a file of any supported format as a `Table`.

Each module of `readers` knows one format. It has a `SIGNATURE`, a pattern that only that format's first bytes match,
and `read(path)`, which says where the table is and what the file states of its columns. Any other file is plain text.
"""

import pkgutil
import re
from codecs import BOM_UTF8
from importlib import import_module
from os import PathLike

from stochadc.model.errors import InputError

from . import plain, readers
from .delimited import existing_file
from .headings import with_headings
from .table import Table

_SIGNATURE_BYTES = 1 << 14
_READERS = [import_module(found.name) for found in pkgutil.iter_modules(readers.__path__, f"{readers.__name__}.")]


def open_table(source: str | PathLike[str]) -> Table:
    path = existing_file(source)
    with path.open("rb") as stream:
        start = re.sub(rb"\r\n?", b"\n", stream.read(_SIGNATURE_BYTES).removeprefix(BOM_UTF8))
    if start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise InputError(f"{path}: a workbook or archive; unpack it, or export it as CSV or as one .npy array")
    reader = next((reader for reader in _READERS if re.search(reader.SIGNATURE, start, re.MULTILINE)), plain)
    return with_headings(reader.read(path))
