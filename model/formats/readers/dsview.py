"""CSV of DSView: comments, then the time and the channels, which are named by bare numbers."""

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.table import Column

SIGNATURE = rb'(?i)^"?; Channels \(\d+/\d+\)(?!:)[\s\S]*?Time\(s\)'


def read(file: File) -> TextTable:
    line, names = file.find(r"^Time\(s\)")
    return TextTable(
        file, [Column(name, "time") if "time" in name.lower() else Column(name, width=1) for name in names], line
    )
