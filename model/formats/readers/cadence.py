"""The detail view of Cadence ADE as CSV: for each point a row of `Parameters:`, then a row for each output."""

import re
from pathlib import Path

from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import is_comment, numbered_lines, split
from stochadc.model.formats.plain import Top
from stochadc.model.formats.stored import Result, runs_table
from stochadc.model.formats.table import Table

SIGNATURE = rb'(?i)^"?Point\W+Test\W+Output\W'
_NOT_CORNERS = ("point", "test", "output", "spec", "weight", "pass/fail", "min", "max", "mean", "median", "std dev", "")


def read(path: Path) -> Table:
    top = Top(path)
    start, names = top.find("Point$")
    corners = {place: name for place, name in enumerate(names) if name.lower() not in _NOT_CORNERS}
    corners = {place: name for place, name in corners.items() if name.lower() == "nominal"} or corners
    tests = {row[1] for number, row in top.rows.items() if number > start and row[0].isdecimal() and len(row) > 1}
    entries: list[tuple[str, str, Result]] = []
    settings: dict[str, Result] = {}
    for number, line in numbered_lines(path):
        row = split(line, top.separator)
        if number <= start + 1 or not any(row) or is_comment(line):
            continue
        if row[0].startswith("Parameters:"):
            settings |= {name: (number, text) for name, text in re.findall(r'(\w+)=([^\s,;|"]+)', line)}
        elif len(row) <= max([2, *corners]):
            raise InputError(f"{path}, line {number}: the row is cut off, with {len(row)} of {len(names)} cells")
        elif row[0]:
            entries += [(row[0], name, result) for name, result in settings.items()]
            for place, corner in corners.items():
                parts = [row[1]] * (len(tests) > 1) + [corner] * (len(corners) > 1) + [row[2]]
                entries.append((row[0], "/".join(parts), (number, row[place])))
    return runs_table(path, entries, settings)
