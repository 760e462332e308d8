"""What a column's heading says, in any format: its role, its width, its radix and its unit."""

import re
from unicodedata import normalize

import numpy as np

from .spelled_numbers import is_value, parse_number, texts
from .table import Role, Table

BUS_RANGE = re.compile(r"(.*?)\s*[\[<](\d{1,6})(?::|\.\.)(\d{1,6})[\]>]")
WALL_CLOCK = re.compile(r"\d:\d\d:\d\d")
_QUALIFIER = r"[ _/]?(in buffer|number|no\.?|index|id|#|stamp)?[ _/]?([fpnuμm]?s(ec|econds?)?|[\[(]\D*[\])])?"
_TIME = re.compile(f"((system|date|start|elapsed|sample)?[ _]?time|t|sample|n|seconds?|tick|.+ x){_QUALIFIER}")
COUNTER = re.compile(f"(no|nr|#|row|run|point|iteration|mc_iteration|trial|seed|id|trigger){_QUALIFIER}")
_RADIXES = {"hex": "hex", "bin": "binary", "oct": "octal", "uns": "decimal", "sig": "decimal", "dec": "decimal"}
_PREFIXES = {"f": -15, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "": 0, "k": 3}
_PREFIXES |= {"femto": -15, "pico": -12, "nano": -9, "micro": -6, "milli": -3}
_PREFIX = "|".join(_PREFIXES)
_UNIT = re.compile(f"({_PREFIX}) ?(v|volts?|s|secs?|seconds?)(?: ?(?:dc|rms))?")
# A last word such as `a` or `s` is as likely to be part of the name, so without brackets only these count as units.
_LAST_WORD = re.compile(
    r"(?:^|[ _/,.-])([fpnuμmk][vsa]|[nuμm] v|v|[a-z]*(?:volt|second)s?|lsbs?|%|pct|ppm|db|k)$", re.I
)
_RUN_ON = re.compile(r"(?<=[A-Za-z])([muμn]V)$")
# The brackets of `v(out)` or `VT("/out")` hold a node.
_BRACKETED = re.compile(r"(?!(?:v|vt|vdc|i|abs)\((?!.?v\))[^)]*\)$).*[\[(]([^\d\[\]()\"/]+)[\])]", re.I)


def radix_named(text: str) -> str | None:
    return _RADIXES.get(re.sub(r"^radix\W+", "", text.lower())[:3])


def unit_scale(unit: str) -> tuple[float, str] | None:
    """What one `mV`, `MV` or `ns` is, as a number and `V` or `s`; None for any other text. Nothing here is mega."""
    match = _UNIT.fullmatch(unit.strip().casefold().removeprefix("in "))
    return (10.0 ** _PREFIXES[match[1]], "V" if match[2][0] == "v" else "s") if match else None


def with_headings(table: Table) -> Table:
    """The table, with whatever each heading adds to what the format's reader knew."""
    for place, column in enumerate(table.columns):
        name = normalize("NFKC", column.name[:256])
        if column.role == "data" and not (column.width or column.shape or table.changes_only):
            column.role = _role(table, place, name.casefold()) if name or table.is_text else "data"
        if not column.width and (bounds := BUS_RANGE.fullmatch(name)):
            column.width = abs(int(bounds[2]) - int(bounds[3])) + 1
        unit = _BRACKETED.fullmatch(name) or _LAST_WORD.search(name) or _RUN_ON.search(name)
        column.unit = column.unit.strip("[]()-") or (unit[1] if unit else "")
        column.radix = column.radix or radix_named(column.unit)
    return table


def _role(table: Table, place: int, name: str) -> Role:
    cells = [cell for cell in texts(table.head(place)[:16]) if cell]
    if cells and WALL_CLOCK.search(cells[0]):
        return "time"
    if not cells or 2 * sum(map(is_value, cells)) < len(cells):
        return "other"
    if name == "sample in window":
        return "window"
    if name not in ("", "index", "i", "k", "n", "sample", "samples"):
        return "time" if _TIME.fullmatch(name) else "counter" if COUNTER.fullmatch(name) else "data"
    # Such a name also suits data, so the column must count, and another must be left.
    if len(table.columns) == 1 or len(cells) < (2 if name else 3):
        return "data"
    numbers = np.array([parse_number(cell) for cell in cells[:8]], dtype=float)
    steps = np.diff(numbers)
    counts = numbers[0] in (0, 1) and (steps == 1).all()
    if name in ("n", "sample"):  # in the first column, sample numbers may start anywhere and have gaps
        return "time" if counts or (place == 0 and (steps >= 0).all() and np.mean(steps == 1) > 0.4) else "data"
    return "counter" if counts else "data"
