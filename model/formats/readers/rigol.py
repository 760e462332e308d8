"""CSV of Rigol oscilloscopes: `X`, the channels, `Start` and `Increment`, which only the row of units fills."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.plain import headed
from stochadc.model.formats.table import Column

SIGNATURE = rb'(?i)^"?X\W.*\WStart\W+Increment\b'


def read(file: File) -> TextTable:
    line, names = file.find("^Increment$")
    line, units = file.find(after=line)
    return TextTable(file, [Column("X", "time"), *headed(names[1:-2], units[1:])], line)
