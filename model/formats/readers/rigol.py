"""CSV of Rigol oscilloscopes: `X`, the channels, `Start` and `Increment`, which only the row of units fills."""

from pathlib import Path

from stochadc.model.formats.plain import Top, headed
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?X\W.*\WStart\W+Increment\b'


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find("^Increment$")
    line, units = top.find(after=line)
    return top.table([Column("X", "time"), *headed(names[1:-2], units[1:])], line)
