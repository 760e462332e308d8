"""CSV of Saleae Logic: the time, in seconds or as an ISO date, then a column for each channel."""

from stochadc.model.formats.file import File
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb"\ATime ?\[s\], ?Channel \d"


def read(file: File) -> Table:
    line, names = file.find("^Channel")
    return under_header(file, line, [Column(names[0], "time"), *map(Column, names[1:])])
