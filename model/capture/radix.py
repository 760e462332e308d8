"""A column's radix: as the user or the file states it, or else the only one that its digits leave."""

import re
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from stochadc.model.formats.names import shown
from stochadc.model.formats.spelled_numbers import Cells, only

from .digits import containing, digit_count, padded_rows, prefixed_radix, undefined_cells
from .source import Source

_LETTERS = b"abcdefABCDEF"
_EXPONENT = re.compile(rb"\d+e\d+", re.IGNORECASE)
# So many hex digits are all 0 to 9 less than once in a million: (10/16)^32.
_CONVINCING = 32


def stated_radix(source: Source, place: int) -> str | None:
    return source.radix or source.table.columns[place].radix or prefixed_radix(source.table.head(place))


def word_radix(source: Source, place: int, width: int) -> str:
    if radix := stated_radix(source, place):
        return radix
    hex_digits = digit_count(width, "hex")
    bare_list = len(source.table.columns) == 1 and not source.table.columns[0].name
    for cells in _cells(source, place):
        sizes, padded = np.strings.str_len(cells), padded_rows(cells).any()
        unlike_hex = np.median(sizes) > hex_digits + 1 or 16 <= np.median(sizes) < hex_digits
        if unlike_hex and containing(cells, b"23456789" + _LETTERS).mean() < 1 / 8:
            return "binary"
        if containing(cells, _LETTERS).any() or (bare_list and padded):
            return "hex"
        if sizes.max() > hex_digits and not padded:
            return "decimal"
    return "hex" if source.table.path.suffix.lower() == ".hex" else _ambiguous(source, place, "hex")


def code_radix(source: Source, place: int, width: int | None) -> str:
    if radix := stated_radix(source, place) or ("hex" if source.table.path.suffix.lower() == ".hex" else None):
        return radix
    seen: set[bytes] = set()
    for cells in _cells(source, place):
        if containing(cells, b".,-+").mean() > 1 / 16:
            return "decimal"
        seen.update(cells[:: 1 + len(cells) // 4096].tolist())
        values = np.array(list(seen))
        lettered = [cell for cell in values[containing(values, _LETTERS)].tolist() if not _EXPONENT.fullmatch(cell)]
        # One stray word must not turn a decimal column into hex; it is refused by its line instead.
        if len(lettered) > max(1, len(seen) / 20):
            return "hex"
        sizes, padded = set(map(len, seen)), padded_rows(values).any()
        # One stray number must not turn a binary column into decimal either.
        binary = len(seen) > 1 and containing(values, b"23456789" + _LETTERS).sum() <= len(seen) / 8
        if binary and len(sizes) == 1 and (padded or sizes == {width}):
            return "binary"
        if not binary and _free_digits(seen) > _CONVINCING and containing(values, b"eE").mean() < 1 / 20:
            return "decimal"
    if not seen or max(sizes) == 1:
        return "decimal"
    if binary:
        _ambiguous(source, place, "binary")
    full_length = width is not None and width > 3 and sizes == {digit_count(width, "hex")}
    if only(values, b"0123456789" + _LETTERS) and (containing(values, b"eE").any() or full_length or padded):
        numbers = {int(cell) if cell.isdigit() and len(cell) < 16 else 10**16 for cell in seen}
        # Below 10 the two agree. And hex that has both 19 and 20 would have passed through the letters.
        if max(numbers) > 9 and not any(number % 10 == 9 and number + 1 in numbers for number in numbers):
            _ambiguous(source, place, "hex")
    return "decimal"


def _free_digits(cells: set[bytes]) -> int:
    """How many digits could have been a letter: those after the first, once for each different start."""
    return len({bare[:end] for cell in cells for bare in [cell.strip(b"0")] for end in range(2, len(bare) + 1)})


def _cells(source: Source, place: int) -> Iterator[Cells]:
    for block in source.table.blocks([place]):
        if len(cells := block[place][~undefined_cells(block[place]) & (block[place] != b"")]):
            yield cells


def _ambiguous(source: Source, place: int, radix: str) -> NoReturn:
    subject = f"column {shown(name)}" if (name := source.table.columns[place].name) else "the values"
    source.refuse(f"{subject} could be {radix} or decimal; say which with `radix`")
