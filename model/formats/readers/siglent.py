"""CSV of Siglent oscilloscopes: settings, of which `Source` names the channels, then `Second,Volt`."""

from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?(?:Record Length|Source)\W[\s\S]*?^"?Second\W+(?:Volt|Value)'


def read(path: Path) -> Table:
    top = Top(path)
    line, units = top.find(r"\ASecond$")
    sources = next((row[1:] for row in top.rows.values() if row[0].lower() == "source"), [])
    names = (sources + [""] * len(units))[: len(units) - 1]
    return top.table([Column("Second", "time"), *(Column(name, unit="V") for name in names)], line)
