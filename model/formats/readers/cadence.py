"""The detail view of Cadence ADE as CSV: for each point a row of `Parameters:`, then a row for each output."""

import re

from stochadc.model.formats.file import File
from stochadc.model.formats.names import choose, matching
from stochadc.model.formats.stored import Result, runs_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"(?i)^(?=.*\bPoint\b)(?=.*\bTest\b)(?=.*\bOutput\b).*\b(?:Nominal|Pass/Fail)\b"
_NOT_CORNERS = ("point", "test", "output", "spec", "weight", "pass/fail", "min", "max", "mean", "median", "std dev", "")


def read(file: File) -> Table:
    start, names = file.find("^Output$")
    point, test, output = (choose(file.path, names, name, [], "a header") for name in ("Point", "Test", "Output"))
    corners = matching("Nominal", names) or [at for at, name in enumerate(names) if name.lower() not in _NOT_CORNERS]
    tests = {row[test] for number, row in file.rows.items() if number > start and len(row) > test and row[test]}
    entries: list[tuple[str, str, Result]] = []
    settings: dict[str, Result] = {}
    for number, line in file.lines():
        if number <= start or not (row := file.cells(line)):
            continue
        if "Parameters:" in line:
            settings |= {name: (number, text) for name, text in re.findall(r'(\w+)=([^\s,;|"]+)', line)}
        elif len(row) <= max(point, test, output, *corners):
            file.refuse(f"the row is cut off, with {len(row)} of {len(names)} cells", number)
        elif row[output]:
            entries += [(row[point], name, result) for name, result in settings.items()]
            for corner in corners:
                parts = [row[test]] * (len(tests) > 1) + [names[corner]] * (len(corners) > 1) + [row[output]]
                entries.append((row[point], "/".join(parts), (number, row[corner])))
    return runs_table(file.path, entries, settings)
