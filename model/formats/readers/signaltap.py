"""CSV of Quartus SignalTap: under `Groups:` each bus with its bits and radix, then the table under `Data:`."""

from pathlib import Path

from stochadc.model.formats.headings import radix_named
from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?time unit: '


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find("time unit:")
    groups = {row[0].removesuffix("=").strip(): row for number, row in top.rows.items() if number < line}
    radixes = {name: radix_named(next(filter(None, reversed(row)))) for name, row in groups.items()}
    return top.table([Column("time", "time"), *(Column(name, radix=radixes.get(name)) for name in names[1:])], line)
