"""What ngspice's `wrdata` writes: the time or run before each vector, or only once, with or without names."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.table import Column

# Each value has a place for its sign before it and a space after it.
SIGNATURE = rb"\A(?: \S.*\n)?(?:[ -]\d\.\d+e[-+]\d\d ){2,} *$"


def read(file: File) -> TextTable:
    line, first = file.find(r"\A-?\d")
    names = file.rows.get(line - 1, []) + [""] * len(first)
    body = [row for number, row in file.rows.items() if number >= line and len(row) == len(first)]
    scales = [all(row[place] == row[0] for row in body) and place % 2 == 0 for place in range(len(first))]
    columns = [Column(name, "time" if scale else "data") for name, scale in zip(names, scales, strict=False)]
    return TextTable(file, columns, line - 1)
