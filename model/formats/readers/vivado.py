"""CSV of the Vivado ILA: its own columns, then one for each probe. Newer versions add a row of radixes."""

from stochadc.model.formats.file import File
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?Sample in Buffer"?[,;\t|]'


def read(file: File) -> Table:
    line, names = file.find("Sample in Buffer")
    return under_header(file, line, [Column(name) for name in names])
