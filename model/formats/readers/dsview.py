"""CSV of DSView: comments, then the time and the channels, which are named by bare numbers."""

from stochadc.model.formats.file import File
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?; Channels \(\d+/\d+\)(?!:)[\s\S]*?Time\(s\)'


def read(file: File) -> Table:
    line, names = file.find(r"^Time\(s\)")
    columns = [Column(name, "time") if "time" in name.lower() else Column(name, width=1) for name in names]
    return under_header(file, line, columns)
