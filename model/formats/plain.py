"""Text tables as people and spreadsheets save them: finding the separator, the header and the first row."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from stochadc.model.errors import InputError

from .delimited import ONE_COLUMN, SPACES, TextTable, is_comment, numbered_lines, split
from .headings import radix_named, unit_scale
from .names import shown
from .spelled_numbers import MISSING, is_value, parse_number
from .table import Column, Table

MAX_COLUMNS = 16384
_UNIT = re.compile(r"[\[(].*[\])]|-|#|%|units?|lsbs?", re.IGNORECASE)
Row = list[str]


class Top:
    """The first lines of a text file. `rows` has the cells of each, by its number from 0, but for empty ones and
    comments."""

    def __init__(self, path: Path) -> None:
        self.path, self.lines, size = path, dict[int, str](), 0
        for number, line in numbered_lines(path):
            if any(line.count(separator) > MAX_COLUMNS for separator in ",;\t| "):
                raise InputError(f"{path}: over {MAX_COLUMNS} columns; give each sample a row and each bus a column")
            if line.strip():
                self.lines[number - 1], size = line, size + len(line)
            # A very wide table shows its layout in a few lines.
            if len(self.lines) >= (16 if size > 1 << 16 else 200):
                break
        self.separator = _separator(list(self.lines.values()))
        rows = {number: split(line, self.separator) for number, line in self.lines.items() if not is_comment(line)}
        self.rows = {number: row for number, row in rows.items() if any(row)}

    def find(self, pattern: str = "", after: int = -1) -> tuple[int, Row]:
        """The first row below line `after` with a cell that matches `pattern`, without its empty last cells."""
        for number, row in self.rows.items():
            if number > after and re.search(pattern, "\n".join(row), re.IGNORECASE | re.MULTILINE):
                return number, row[: max(place for place, cell in enumerate(row, 1) if cell)]
        raise InputError(f"{self.path}: found no rows of values")

    def table(self, columns: Sequence[Column], after: int) -> Table:
        """The table whose rows follow line `after`."""
        start = self.find(after=after)[0]
        later = [number for number in self.rows if number >= start]
        typical = max(later[:16], key=lambda number: sum(map(is_value, self.rows[number][: len(columns)][-4:])))
        return TextTable(self.path, columns, self.separator, start, self.lines[typical])


def headed(names: Row, units: Row) -> list[Column]:
    return [Column(name, unit=unit) for name, unit in zip_longest(names, units[: len(names)], fillvalue="")]


def read(path: Path) -> Table:
    top = Top(path)
    filled = {number: {at for at, cell in enumerate(row) if is_value(cell)} for number, row in top.rows.items()}
    numbers = [number for number in top.rows if filled[number]]
    if not numbers:
        first = next(iter(top.lines.values()), "")
        raise InputError(f"{path}: found no rows of values; the file starts with {shown(first.strip())}")
    late = numbers[len(numbers) // 2 :]
    votes = Counter(place for number in late for place in filled[number])
    columns = {place for place, count in votes.items() if 2 * count >= len(late)} or filled[late[0]]

    def is_body(number: int) -> bool:
        later = [top.rows[other] for other in numbers if other > number]
        return bool(filled[number] & columns) and not _names_columns(top.rows[number], later)

    start = next((number for number in numbers if filled[number] >= columns and is_body(number)), late[0])
    # A damaged first row belongs to the body, where it is refused, and not to the titles, where it would vanish.
    for number in reversed([number for number in top.rows if number < start]):
        damaged = number - 1 in top.rows and re.fullmatch(r"\S+ [-+\d.,]+", "\n".join(top.rows[number]))
        if not is_body(number) and not damaged:
            break
        start = number
    width = Counter(len(top.rows[number]) for number in late).most_common(1)[0][0]
    names, units = _header(top, start, width, max(columns) + 1)
    return top.table(headed(names, units), start - 1)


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


def _header(top: Top, start: int, width: int, needed: int) -> tuple[Row, Row]:
    """The names and the units above line `start`, where rows have `width` cells and values in the first `needed`."""
    lines = [line for number, line in top.lines.items() if number < start and not re.match('```|"?sep=', line)]
    above = [row for line in lines if any(row := split(line.lstrip("#/ "), top.separator))][::-1][:3]
    units = above.pop(0) if len(above) > 1 and _gives_units(above[0]) else []
    if fitting := [row for row in above if len(row) >= needed]:
        names = max(fitting, key=lambda row: sum(map(bool, row[:needed])))
        if top.separator != SPACES or len(names) <= width:
            return [name for name, _ in zip_longest(names, range(width), fillvalue="")], units
    elif top.separator != SPACES and len(names := top.rows.get(start - 1, [])) > 1:
        return names, []  # rows longer than their header, as unquoted decimal commas leave them, are refused by line
    return [""] * width, units


def _gives_units(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    radixes = [cell for cell in filled if radix_named(cell) and re.search(r"(hex|binary|octal|signed)$", cell, re.I)]
    return 2 * (len(radixes) + sum(bool(_UNIT.fullmatch(cell) or unit_scale(cell)) for cell in filled)) > len(filled)


def _separator(lines: list[str]) -> str:
    if lines and (declared := re.fullmatch(r'"?sep=([ !#-~\t])"?', lines[0].strip(" "))):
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
