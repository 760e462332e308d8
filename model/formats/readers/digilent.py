"""CSV of Digilent WaveForms: comments, then the time and the channels. A bus is decimal, `h3F` or `b0101`."""

import re
from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'\A"?#Digilent WaveForms (?:Logic|Oscilloscope)[\s\S]*?^"?Time \(s\)'


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find(r"Time \(s\)")
    cells = [cell for number, row in top.rows.items() if number > line for cell in enumerate(row)]
    radixes = {place: "binary" for place, cell in cells if re.fullmatch("b[01]+", cell)}
    radixes |= {place: "hex" for place, cell in cells if cell.startswith("h")}
    return top.table([Column(name, radix=radixes.get(place, "decimal")) for place, name in enumerate(names)], line)
