"""The detail view of Cadence ADE as CSV: for each point a row of `Parameters:`, then a row for each output."""

import re
from pathlib import Path

from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import is_comment, numbered_lines, split
from stochadc.model.formats.names import choose, matching
from stochadc.model.formats.plain import Top
from stochadc.model.formats.stored import Result, runs_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"(?i)^(?=.*\bPoint\b)(?=.*\bTest\b)(?=.*\bOutput\b).*\b(?:Nominal|Pass/Fail)\b"
_NOT_CORNERS = ("point", "test", "output", "spec", "weight", "pass/fail", "min", "max", "mean", "median", "std dev", "")


def read(path: Path) -> Table:
    top = Top(path)
    start, names = top.find("^Output$")
    point, test, output = (choose(path, names, name, [], "a header") for name in ("Point", "Test", "Output"))
    corners = matching("Nominal", names) or [at for at, name in enumerate(names) if name.lower() not in _NOT_CORNERS]
    tests = {row[test] for number, row in top.rows.items() if number > start and len(row) > test and row[test]}
    entries: list[tuple[str, str, Result]] = []
    settings: dict[str, Result] = {}
    for number, line in numbered_lines(path):
        row = split(line, top.separator)
        if number <= start + 1 or not any(row) or is_comment(line):
            continue
        if "Parameters:" in line:
            settings |= {name: (number, text) for name, text in re.findall(r'(\w+)=([^\s,;|"]+)', line)}
        elif len(row) <= max(point, test, output, *corners):
            raise InputError(f"{path}, line {number}: the row is cut off, with {len(row)} of {len(names)} cells")
        elif row[output]:
            entries += [(row[point], name, result) for name, result in settings.items()]
            for corner in corners:
                parts = [row[test]] * (len(tests) > 1) + [names[corner]] * (len(corners) > 1) + [row[output]]
                entries.append((row[point], "/".join(parts), (number, row[corner])))
    return runs_table(path, entries, settings)
