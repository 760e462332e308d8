"""CSV of the Vivado ILA: its own columns, then one for each probe. Newer versions add a row of radixes."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.plain import headed

SIGNATURE = rb'(?i)^"?Sample in Buffer"?[,;\t|]'


def read(file: File) -> TextTable:
    line, names = file.find("Sample in Buffer")
    below, radixes = file.find(after=line)
    line, radixes = (below, radixes) if radixes[0].lower().startswith("radix") else (line, [])
    return TextTable(file, headed(names, radixes), line)
