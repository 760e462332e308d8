"""CSV of DSView: comments, then the time and the channels, which are named by bare numbers."""

from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?; Channels \(\d+/\d+\)(?!:)[\s\S]*?Time\(s\)'


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find(r"^Time\(s\)")
    return top.table(
        [Column(name, "time") if "time" in name.lower() else Column(name, width=1) for name in names], line
    )
