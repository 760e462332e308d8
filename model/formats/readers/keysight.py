"""CSV of Keysight InfiniiVision oscilloscopes: `x-axis` and the channels by number, then a row of units."""

from pathlib import Path

from stochadc.model.formats.plain import Top, headed
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^[" ]*x-axis\W.*\n\W*second\W'


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find("x-axis")
    line, units = top.find(after=line)
    return top.table([Column("x-axis", "time"), *headed(names[1:], units[1:])], line)
