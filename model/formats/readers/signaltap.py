"""CSV of Quartus SignalTap: under `Groups:` each bus with its bits and radix, then the table under `Data:`."""

from stochadc.model.formats.file import File
from stochadc.model.formats.headings import radix_named
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?time unit: '


def read(file: File) -> Table:
    line, names = file.find("time unit:")
    groups = {row[0].removesuffix("=").strip(): row for number, row in file.rows.items() if number < line}
    radixes = {name: radix_named(next(filter(None, reversed(row)))) for name, row in groups.items()}
    signals = [Column(name, radix=radixes.get(name)) for name in names[1:]]
    return under_header(file, line, [Column("time", "time"), *signals])
