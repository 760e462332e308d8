"""A user's file: its first bytes, its lines, and the cells of its first rows."""

import csv
import re
import subprocess
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from io import TextIOWrapper
from os import SEEK_END, PathLike
from pathlib import Path
from typing import NoReturn

from stochadc.model.errors import InputError

from .spelled_numbers import is_value, parse_number

SPACES = " "
ONE_COLUMN = "\x1f"
MAX_LINE = 1 << 22
MAX_COLUMNS = 16384
_COMMENT = re.compile(r'\s*(//|```|"?sep=|; [A-Za-z]|#(?![A-Z/0]+[!?]?(\W|$)))')
Row = list[str]


class File:
    """Lines are numbered from 1. `start` has the first bytes, with every line end as a line feed."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            self.refuse("not a regular file" if self.path.exists() else "no such file")
        if not self.path.stat().st_size:
            self.refuse("the file is empty")
        with self.path.open("rb") as stream:
            self.start = re.sub(rb"\r\n?", b"\n", stream.read(1 << 14).removeprefix(BOM_UTF8))
            stream.seek(-1, SEEK_END)
            self.open_ended = stream.read() not in b"\r\n"

    def refuse(self, problem: str, line: int | None = None) -> NoReturn:
        raise InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}") from None

    def run_apart(self, script: str, problem: str) -> bytes:
        """What a Python script prints when given the path. This is for a library that a damaged file can crash."""
        done = subprocess.run([sys.executable, "-P", "-c", script, self.path], capture_output=True, check=False)
        return self.refuse(problem) if done.returncode else done.stdout

    def pieces(self, size: int = 1 << 16, skip: int = 0) -> Iterator[tuple[str, float]]:
        """Whole lines, about `size` characters at a time, after the first `skip`; and the share of the file read."""
        try:
            with self.path.open("rb") as raw, TextIOWrapper(raw, encoding="utf-8-sig") as stream:
                for _ in range(skip):
                    stream.readline()
                while text := stream.read(size):
                    text += (rest := stream.readline(MAX_LINE))
                    if len(rest) == MAX_LINE:
                        self.refuse(f"a line is longer than the limit of {MAX_LINE} characters")
                    if "\0" in text:
                        raise UnicodeError
                    yield text, raw.tell() / self.path.stat().st_size
        except UnicodeError:
            self.refuse("not UTF-8 text, nor a binary format that can be read; save it as UTF-8")

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate((line for text, _ in self.pieces() for line in text.removesuffix("\n").split("\n")), 1)

    @cached_property
    def top(self) -> dict[int, str]:
        """Enough lines to show a table's layout, without the empty ones. A very wide table shows it in a few."""
        top, size = {}, 0
        for number, line in self.lines():
            if any(line.count(separator) > MAX_COLUMNS for separator in ",;\t| "):
                self.refuse(f"over {MAX_COLUMNS} columns; give each sample a row and each bus a column")
            if line.strip():
                top[number], size = line, size + len(line)
            if len(top) >= (16 if size > 1 << 16 else 200):
                break
        return top

    @cached_property
    def separator(self) -> str:
        if declared := re.fullmatch(r'"?sep=([ !#-~\t])"?', self.top.get(1, "").strip(" ")):
            return declared[1]
        text = [line for line in self.top.values() if re.search(r"\w", line) and not _COMMENT.match(line)]
        late = text[len(text) // 2 :]
        for separator in "\t;,|":
            if 2 * sum(len(split(line, separator)) > 1 for line in late) >= max(len(late), 1):
                return ONE_COLUMN if separator == "," and _commas_are_decimal(text) else separator
        spaced = sum(sum(map(is_value, line.split(" ")[:64])) > 1 and "\u00a0" not in line for line in late)
        return SPACES if 2 * spaced > len(late) else ONE_COLUMN

    def cells(self, line: str) -> Row:
        """The cells of a line; none if it is a comment or an empty row."""
        return row if any(row := split(line, self.separator)) and not _COMMENT.match(line) else []

    @cached_property
    def rows(self) -> dict[int, Row]:
        return {number: row for number, line in self.top.items() if (row := self.cells(line))}

    def find(self, pattern: str = "", after: int = 0) -> tuple[int, Row]:
        """The first row below line `after` with a cell that matches `pattern`, without its empty last cells."""
        for number, row in self.rows.items():
            if number > after and re.search(pattern, "\n".join(row), re.IGNORECASE | re.MULTILINE):
                return number, row[: max(place for place, cell in enumerate(row, 1) if cell)]
        self.refuse("found no rows of values")


def split(line: str, separator: str) -> Row:
    if separator == SPACES:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a cell too long for the csv module keeps its quotes, and is refused by name later
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _commas_are_decimal(text: list[str]) -> bool:
    """Whether lines such as `0,25` stand under a single name, and do not start with a row number."""
    first = next((number for number, line in enumerate(text) if parse_number(line) is not None), 0)
    if not first or "," in text[first - 1] or any(line.count(",") > 1 for line in text[first:]):
        return False
    wholes = [line.partition(",")[0].strip() for line in text[first:]]
    return not any(wholes == [str(origin + step) for step in range(len(wholes))] for origin in (0, 1))
