"""CSV of Keysight InfiniiVision oscilloscopes: `x-axis` and the channels by number, then a row of units."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.plain import headed
from stochadc.model.formats.table import Column

SIGNATURE = rb'(?i)^[" ]*x-axis\W.*\n\W*second\W'


def read(file: File) -> TextTable:
    line, names = file.find("x-axis")
    line, units = file.find(after=line)
    return TextTable(file, [Column("x-axis", "time"), *headed(names[1:], units[1:])], line)
