"""CSV of LiteScope: names, widths, then binary values. Each sample has two rows, with `scope_clk` 1 and 0."""

import re

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.table import Column

SIGNATURE = rb"(?i)\bscope.clk\b.*\n+(?:[^\d\n]*+[1-9]\d{0,4}\b)+[^\d\n]*$"


def read(file: File) -> TextTable:
    line, names = file.find("^scope.clk$")
    line, widths = file.find(after=line)
    columns = [
        Column(name, "falling clock" if re.fullmatch("(?i)scope.clk", name) else "data", int(width), "binary")
        if re.fullmatch(r"[1-9]\d{0,4}", width)
        else Column(name)
        for name, width in zip(names, widths, strict=False)
    ]
    return TextTable(file, columns, line)
