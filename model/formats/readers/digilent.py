"""CSV of Digilent WaveForms: comments, then the time and the channels. A bus is decimal, `h3F` or `b0101`."""

import re

from stochadc.model.formats.file import File
from stochadc.model.formats.plain import under_header
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'\A"?#Digilent WaveForms (?:Logic|Oscilloscope)[\s\S]*?^"?Time \(s\)'


def read(file: File) -> Table:
    line, names = file.find(r"Time \(s\)")
    cells = [cell for number, row in file.rows.items() if number > line for cell in enumerate(row)]
    radixes = {place: "binary" for place, cell in cells if re.fullmatch("b[01]+", cell)}
    radixes |= {place: "hex" for place, cell in cells if cell.startswith("h")}
    columns = [Column(name, radix=radixes.get(place, "decimal")) for place, name in enumerate(names)]
    return under_header(file, line, columns)
