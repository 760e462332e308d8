"""What ngspice prints, alone or within a log: vectors in pages under `Index`, and lines of `name = value`."""

import re
from collections import defaultdict

from stochadc.model.formats.file import File
from stochadc.model.formats.stored import Result, results_table
from stochadc.model.formats.table import Table

# A table's title may have such lines too, but would not give one name three times.
SIGNATURE = rb"^Index +\S.*\n+-{20}|^([A-Za-z_][\w.()]*) *= *[-+.\d](?:.*\n(?:.*\n){0,200}?\1 *=){2}"
_NAMED = re.compile(r"([A-Za-z_][\w.()]*)( *)= *(.*?)(?: +\w+ *=.*)?")
_FAILED = re.compile(r" *\.?meas \w+ (\S+) .*failed!")


def read(file: File) -> Table:
    printed: dict[str, list[Result]] = defaultdict(list)
    measured: dict[str, list[Result]] = defaultdict(list)
    names: list[str] = []
    for number, line in file.lines():
        if line.startswith("Index "):
            names = line.split()[1:]
        elif re.match(r"\d+\t", line):
            for name, text in zip(names, line.split("\t")[1:] + [""] * len(names), strict=False):
                printed[name].append((number, text))
        elif found := _NAMED.fullmatch(line[:256].rstrip()):
            (measured if len(found[2]) > 1 else printed)[found[1]].append((number, found[3]))
        elif found := _FAILED.match(line):
            measured[found[1]].append((number, "failed"))
    # `meas` pads the name and shows its own result, which a `print` after it only repeats.
    results = {name: max(measured[name], printed[name], key=len) for name in [*printed, *measured]}
    return results_table(file.path, {name: column for name, column in results.items() if len(column) > 1})
