"""CSV of Keysight InfiniiVision oscilloscopes: `x-axis` and the channels by number, then a row of units."""

from stochadc.model.formats.file import File
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^[" ]*x-axis\W.*\n\W*second\W'


def read(file: File) -> Table:
    line, names = file.find("x-axis")
    return under_header(file, line, [Column("x-axis", "time"), *map(Column, names[1:])])
