"""CSV of Saleae Logic: the time, in seconds or as an ISO date, then a column for each channel."""

from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb"\ATime ?\[s\], ?Channel \d"


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find("^Channel")
    return top.table([Column(names[0], "time"), *map(Column, names[1:])], line)
