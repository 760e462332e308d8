"""CSV of LiteScope: names, widths, then binary values. Each sample has two rows, with `scope_clk` 1 and 0."""

import re
from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb"(?i)\bscope.clk\b.*\n+(?:[^\d\n]*+[1-9]\d{0,4}\b)+[^\d\n]*$"


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find("^scope.clk$")
    line, widths = top.find(after=line)
    columns = [
        Column(name, "falling clock" if re.fullmatch("(?i)scope.clk", name) else "data", int(width), "binary")
        if re.fullmatch(r"[1-9]\d{0,4}", width)
        else Column(name)
        for name, width in zip(names, widths, strict=False)
    ]
    return top.table(columns, line)
