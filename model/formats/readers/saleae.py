"""CSV of Saleae Logic: the time, in seconds or as an ISO date, then a column for each channel."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.table import Column

SIGNATURE = rb"\ATime ?\[s\], ?Channel \d"


def read(file: File) -> TextTable:
    line, names = file.find("^Channel")
    return TextTable(file, [Column(names[0], "time"), *map(Column, names[1:])], line)
