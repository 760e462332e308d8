"""What ngspice's `wrdata` writes: the time or run before each vector, or only once, with or without names."""

from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

# Each value has a place for its sign before it and a space after it.
SIGNATURE = rb"\A(?: \S.*\n)?(?:[ -]\d\.\d+e[-+]\d\d ){2,} *$"


def read(path: Path) -> Table:
    top = Top(path)
    line, first = top.find(r"\A-?\d")
    names = top.rows.get(line - 1, []) + [""] * len(first)
    body = [row for number, row in top.rows.items() if number >= line and len(row) == len(first)]
    scales = [all(row[place] == row[0] for row in body) and place % 2 == 0 for place in range(len(first))]
    columns = [Column(name, "time" if scale else "data") for name, scale in zip(names, scales, strict=False)]
    return top.table(columns, line - 1)
