"""Text tables as people and spreadsheets save them: finding the header and the first row."""

import re
from collections import Counter
from itertools import zip_longest

from .delimited import TextTable
from .file import SPACES, File, Row, split
from .headings import unit_scale
from .names import shown
from .spelled_numbers import MISSING, is_value
from .table import Column

_UNIT = re.compile(r"[\[(].*[\])]|-|#|%|units?|lsbs?|(radix\W+)?(hex|binary|octal|(un)?signed|ascii)", re.IGNORECASE)


def under_header(file: File, line: int, columns: list[Column]) -> TextTable:
    """The table whose header is known to be on this line. A row of units or radixes may follow it."""
    below, units = file.find(after=line)
    if not _gives_units(units):
        return TextTable(file, columns, line)
    for column, unit in zip(columns, units, strict=False):
        column.unit = unit
    return TextTable(file, columns, below)


def read(file: File) -> TextTable:
    filled = {number: {at for at, cell in enumerate(row) if is_value(cell)} for number, row in file.rows.items()}
    numbers = [number for number in file.rows if filled[number]]
    if not numbers:
        file.refuse(f"found no rows of values; the file starts with {shown(next(iter(file.top.values()), '').strip())}")
    late = numbers[len(numbers) // 2 :]
    votes = Counter(place for number in late for place in filled[number])
    columns = {place for place, count in votes.items() if 2 * count >= len(late)} or filled[late[0]]

    def is_body(number: int) -> bool:
        later = [file.rows[other] for other in numbers if other > number]
        return bool(filled[number] & columns) and not _names_columns(file.rows[number], later)

    start = next((number for number in numbers if filled[number] >= columns and is_body(number)), late[0])
    # A damaged first row belongs to the body, where it is refused, and not to the titles, where it would vanish.
    for number in reversed([number for number in file.rows if number < start]):
        damaged = number - 1 in file.rows and re.fullmatch(r"\S+ [-+\d.,]+", "\n".join(file.rows[number]))
        if not is_body(number) and not damaged:
            break
        start = number
    width = Counter(len(file.rows[number]) for number in late).most_common(1)[0][0]
    names, units = _header(file, start, width, max(columns) + 1)
    units += [""] * len(names)
    return TextTable(file, [Column(name, unit=unit) for name, unit in zip(names, units, strict=False)], start - 1)


def _names_columns(row: Row, later: list[Row]) -> bool:
    """Whether a row is a header although it has cells such as `adc`, `b0` or `error` that could be values."""
    values = [(place, cell) for place, cell in enumerate(row) if is_value(cell)]
    if all(cell == "-" or cell.lower() in ("err", "error") for _, cell in values):
        return len(values) < len(row) or row != ["-"]
    if not later or not all(cell[0].isalpha() and not MISSING.fullmatch(cell) for _, cell in values):
        return False
    if len(values) < sum(map(bool, row)):
        return True
    for place, cell in values:
        below = [other[place] for other in later if place < len(other)]
        hexadecimal = any(re.fullmatch(r"0\d+|\d*+[a-fh][\da-f]*+", other, re.IGNORECASE) for other in below)
        undefined = set(cell.lower()) <= set("xzu") and (len(cell) > 1 or len(values) == len(row) > 2)
        if not undefined and (cell.lower().startswith(("adc", "dac")) or not hexadecimal):
            return True
    return False


def _header(file: File, start: int, width: int, needed: int) -> tuple[Row, Row]:
    """The names and the units above line `start`, where rows have `width` cells and values in the first `needed`."""
    lines = [line for number, line in file.top.items() if number < start and not re.match('```|"?sep=', line)]
    above = [row for line in lines if any(row := split(line.lstrip("#/ "), file.separator))][::-1][:3]
    units = above.pop(0) if len(above) > 1 and _gives_units(above[0]) else []
    if fitting := [row for row in above if len(row) >= needed]:
        names = max(fitting, key=lambda row: sum(map(bool, row[:needed])))
        if file.separator != SPACES or len(names) <= width:
            return [name for name, _ in zip_longest(names, range(width), fillvalue="")], units
    elif file.separator != SPACES and len(names := file.rows.get(start - 1, [])) > 1:
        return names, []  # rows longer than their header, as unquoted decimal commas leave them, are refused by line
    return [""] * width, units


def _gives_units(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell) or unit_scale(cell)) for cell in filled) > len(filled)
