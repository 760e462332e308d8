"""CSV of Siglent oscilloscopes: settings, of which `Source` names the channels, then `Second,Volt`."""

from stochadc.model.formats.file import File
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?(?:Record Length|Source)\W[\s\S]*?^"?Second\W+(?:Volt|Value)'


def read(file: File) -> Table:
    line, units = file.find(r"\ASecond$")
    sources = next((row[1:] for row in file.rows.values() if row[0].lower() == "source"), [])
    names = (sources + [""] * len(units))[: len(units) - 1]
    return under_header(file, line, [Column("Second", "time"), *(Column(name, unit="V") for name in names)])
