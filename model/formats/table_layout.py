"""Finding a text table's separator, header and first row from the top of its file."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from .spelled_numbers import parse_number, unit_scale

SPACES = " "
ONE_COLUMN = "\x1f"

_WORD = re.compile(r"(0[xbo]|\d*'s?[hbod])?[0-9a-fxzu_]+h?", re.IGNORECASE)
_MISSING = re.compile(r"[+-]?(nan|inf|infinity)|n/?a|null|#[a-z/0]+[!?]?|-+", re.IGNORECASE)
_UNIT = re.compile(
    r"[\[(].*[\])]|-|#|units?|lsbs?|volts?|seconds?|(radix\W+)?(hex|binary|octal|(un)?signed|ascii)", re.I
)
_COMMENT = re.compile(r"\s*(//|```|#(?![A-Z/0]+[!?]?(\W|$)))")

Row = list[str]


@dataclass(frozen=True)
class TableLayout:
    separator: str
    titles: list[Row]  # the rows above the header
    names: Row  # empty where the file gives none
    units: Row  # the row of units or radixes under the header
    start: int  # how many lines lie above the first row of the body
    needed: int  # a row of values with fewer cells than this is cut short


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def split(line: str, separator: str) -> Row:
    if separator == SPACES:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a cell too long for the csv module keeps its quotes, and is refused by name later
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a bus value or the mark of a missing one, rather than a name."""
    return bool(_WORD.fullmatch(cell) or _MISSING.fullmatch(cell)) or parse_number(cell) is not None


def find_layout(lines: list[str]) -> TableLayout | None:
    """The layout that these first lines of a file show, or None if they hold no values."""
    separator = _separator(lines)
    rows = {number: split(line, separator) for number, line in enumerate(lines) if not is_comment(line)}
    rows = {number: row for number, row in rows.items() if any(row)}
    filled = {number: {place for place, cell in enumerate(row) if is_value(cell)} for number, row in rows.items()}
    numbers = [number for number in rows if filled[number]]
    if not numbers:
        return None
    late = numbers[len(numbers) // 2 :]
    votes = Counter(place for number in late for place in filled[number])
    columns = {place for place, count in votes.items() if 2 * count >= len(late)} or filled[late[0]]

    def is_body(number: int) -> bool:
        later = [rows[other] for other in numbers if other > number]
        return bool(filled[number] & columns) and not _names_columns(rows[number], later)

    start = next((number for number in numbers if filled[number] >= columns and is_body(number)), late[0])
    # A damaged first row belongs to the body, where it is refused, and not to the titles, where it would vanish.
    for number in reversed([number for number in rows if number < start]):
        if not is_body(number) and not _is_damaged_value(rows, number):
            break
        start = number
    width = Counter(len(rows[number]) for number in late).most_common(1)[0][0]
    return _with_header(lines, separator, start, width, max(columns) + 1)


def _names_columns(row: Row, later: list[Row]) -> bool:
    """Whether a row is a header although it has cells such as `adc`, `b0` or `x` that could be bus values."""
    values = [(place, cell) for place, cell in enumerate(row) if is_value(cell)]
    if all(cell == "-" for _, cell in values) and len(values) < len(row):
        return True
    if not later or not all(cell[0].isalpha() and _WORD.fullmatch(cell) for _, cell in values):
        return False
    if len(values) < sum(map(bool, row)):
        return True
    for place, cell in values:
        below = [other[place] for other in later if place < len(other)]
        hexadecimal = any(re.fullmatch(r"0\d+|\d*+[a-f][\da-f]*+", other, re.IGNORECASE) for other in below)
        undefined = set(cell.lower()) <= set("xzu") and (len(cell) > 1 or len(values) == len(row) > 2)
        if not undefined and (cell.lower().startswith(("adc", "dac")) or not hexadecimal):
            return True
    return False


def _is_damaged_value(rows: dict[int, Row], number: int) -> bool:
    """In a single column, `about 12` right under a name is no second header."""
    return number - 1 in rows and len(rows[number]) == 1 and bool(re.fullmatch(r"\S+ [-+\d.,]+", rows[number][0]))


def _with_header(lines: list[str], separator: str, start: int, width: int, needed: int) -> TableLayout:
    above = {number: split(line.lstrip("#/ "), separator) for number, line in enumerate(lines[:start])}
    above = {number: row for number, row in above.items() if any(row) and not re.match('```|"?sep=', lines[number])}
    nearest = list(above)[::-1][:3]
    units: Row = []
    if len(nearest) > 1 and _gives_units(above[nearest[0]]):
        units = above.pop(nearest.pop(0))
    fitting = [number for number in nearest if len(above[number]) >= needed]
    if not fitting and separator != SPACES and len(names := above.get(start - 1, [])) > 1:
        # Rows longer than their header, as unquoted decimal commas leave them, are then refused by line.
        return TableLayout(separator, [], names, [""] * len(names), start, len(names))
    if not fitting:
        return TableLayout(separator, list(above.values()), [""] * width, _padded(units, width), start, needed)
    header = max(fitting, key=lambda number: min(needed, sum(map(bool, above[number][:needed]))))
    width = max(width, len(above[header])) if separator != SPACES else width
    titles = [row for number, row in above.items() if number < header]
    # A heading between the header and the first values, as Cadence writes one, is part of the body.
    start = min([start, *(number for number in above if number > header)])
    names = above[header] if len(above[header]) <= width else []
    return TableLayout(separator, titles, _padded(names, width), _padded(units, width), start, needed)


def _gives_units(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell) or unit_scale(cell)) for cell in filled) > len(filled)


def _padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


def _separator(lines: list[str]) -> str:
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?', lines[0].strip(" \n")):
        return declared[1]
    text = [line for line in lines if re.search(r"\w", line) and not is_comment(line)]
    late = text[len(text) // 2 :]
    for separator in ("\t", ";", ",", "|"):
        if 2 * sum(len(split(line, separator)) > 1 for line in late) >= max(len(late), 1):
            return ONE_COLUMN if separator == "," and _commas_are_decimal(text) else separator
    spaced = sum(sum(map(is_value, line.split(" ")[:64])) > 1 and "\u00a0" not in line for line in late)
    return SPACES if 2 * spaced > len(late) else ONE_COLUMN


def _commas_are_decimal(text: list[str]) -> bool:
    """Whether lines such as `0,25` stand under a single name, and do not start with a row number."""
    first = next((number for number, line in enumerate(text) if parse_number(line) is not None), 0)
    wholes = [line.partition(",")[0].strip() for line in text[first:]]
    counting = any(wholes == [str(origin + step) for step in range(len(wholes))] for origin in (0, 1))
    return (
        first > 0 and "," not in text[first - 1] and not counting and all(line.count(",") < 2 for line in text[first:])
    )
