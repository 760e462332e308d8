"""CSV of Rigol oscilloscopes: `X`, the channels, `Start` and `Increment`, which only the row of units fills."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.table import Column

SIGNATURE = rb'(?i)^"?X\W.*\WStart\W+Increment\b'


def read(file: File) -> TextTable:
    line, names = file.find("^Increment$")
    line, units = file.find(after=line)
    start = next((place for place, name in enumerate(names) if name.lower() == "start"), 0)
    channels = [Column(name, unit=unit) for name, unit in zip(names[1:start], units[1:], strict=False)]
    added = [Column("", "other") for _ in names[start:]] if len(names) > start + 2 else []
    return TextTable(file, [Column("X", "time"), *channels, *added], line)
