"""CSV of LiteScope: names, widths, then binary values. Each sample has two rows, with `scope_clk` 1 and 0."""

from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)\bscope_clk\b.*\n+(?:"?[1-9]\d*"?[,;\t|] ?)+$'


def read(path: Path) -> Table:
    top = Top(path)
    line, widths = top.find(r"\d+$")
    names = top.rows[max((number for number in top.rows if number < line), default=line)]
    columns = [
        Column(name, "falling clock" if name.lower() == "scope_clk" else "data", int(width), "binary")
        for name, width in zip(names, widths, strict=False)
        if width.isdecimal() and len(width) < 7
    ]
    return top.table(columns, line)
