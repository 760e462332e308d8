"""A column's radix: as the user or the file states it, or else the only one that its digits leave."""

import re
from collections.abc import Collection, Iterator
from itertools import compress
from statistics import median
from typing import NoReturn

from stochadc.model.formats.names import shown
from stochadc.model.formats.spelled_numbers import only

from .digits import DIGITS, PADDED, PREFIXES, as_lines, digit_counts, undefined_cells
from .source import MAX_CODE_WIDTH, NOT_CODES, Source

_NOT_BINARY = "[2-9a-f]"
_LETTER = r"^(?!\d+e\d+$).*[a-f]"  # but for the `e` of an exponent
# So many hex digits are all 0 to 9 less than once in a million: (10/16)^32.
_CONVINCING = 32


def prefixed_radix(cells: list[str]) -> str | None:
    """The radix that most cells spell out, as in `0x1f` or `8'h1f`."""
    cells = cells[:400]
    for radix, prefix in PREFIXES.items():
        # `b10` is also three hex digits, and so is `0b10` four, unless the cells differ.
        hexadecimal = radix == "binary" and only(as_lines(cells), DIGITS["hex"])
        if hexadecimal and (len(set(cells)) == 1 or not cells[0].startswith("0")):
            continue
        if _share(f"^(?:{prefix})[{DIGITS[radix]}_]+$", cells) > 1 / 2:
            return radix
    return None


def _stated_radix(source: Source, place: int) -> str | None:
    return source.radix or source.table.columns[place].radix or prefixed_radix(source.table.head(place))


def word_radix(source: Source, place: int, width: int) -> str:
    if radix := _stated_radix(source, place):
        return radix
    hex_digits = digit_counts(width, "hex")[0]
    bare_list = len(source.table.columns) == 1 and not source.table.columns[0].name
    for cells in _defined_cells(source, place):
        size, padded = median(map(len, cells)), PADDED.search(text := as_lines(cells))
        if (size > hex_digits + 1 or 16 <= size < hex_digits) and _share(_NOT_BINARY, cells[:256]) < 1 / 8:
            return "binary"
        if re.search("[a-fA-F]", text) or (bare_list and padded):
            return "hex"
        if max(map(len, cells)) > hex_digits and not padded:
            return "decimal"
    return "hex" if source.table.path.suffix.lower() == ".hex" else _ambiguous(source, place, "hex")


def code_radix(source: Source, place: int, width: int | None) -> str:
    if radix := _stated_radix(source, place):
        return radix
    text = as_lines(head := source.table.head(place))
    longest = MAX_CODE_WIDTH if only(text, "01") else MAX_CODE_WIDTH // 4
    if median(map(len, head)) > longest and only(text, DIGITS["hex"] + "_xXzZuU"):
        source.refuse(f"{shown(head[0])} {NOT_CODES}")
    if source.table.path.suffix.lower() == ".hex":
        return "hex"
    seen: set[str] = set()
    for cells in _defined_cells(source, place):
        if sum(map("".join(cells).count, ".,-+")) > len(cells) / 16:
            return "decimal"
        seen.update(cells[:: 1 + len(cells) // 4096])
        # One stray cell must not change a column's radix; it is refused by its line instead.
        if _share(_LETTER, seen) > max(1 / len(seen), 1 / 20):
            return "hex"
        sizes, padded = set(map(len, seen)), PADDED.search(as_lines(list(seen)))
        binary = len(seen) > 1 and _share(_NOT_BINARY, seen) <= 1 / 8
        if binary and len(sizes) == 1 and (padded or sizes == {width}):
            return "binary"
        if not binary and _free_digits(seen) > _CONVINCING and _share("e", seen) < 1 / 20:
            return "decimal"
    if max(sizes) == 1:
        return "decimal"
    if binary:
        _ambiguous(source, place, "binary")
    full_length = width is not None and width > 3 and sizes == {digit_counts(width, "hex")[0]}
    if only("".join(seen), DIGITS["hex"]) and (_share("e", seen) or full_length or padded):
        numbers = {int(cell) if cell.isdigit() and len(cell) < 16 else 10**16 for cell in seen}
        # Below 10 the two agree. And hex that has both 19 and 20 would have passed through the letters.
        if max(numbers) > 9 and not any(number % 10 == 9 and number + 1 in numbers for number in numbers):
            _ambiguous(source, place, "hex")
    return "decimal"


def _share(pattern: str, cells: Collection[str]) -> float:
    """The share of the cells in which a pattern is found."""
    return sum(map(bool, map(re.compile(pattern, re.IGNORECASE).search, cells))) / len(cells)


def _free_digits(cells: set[str]) -> int:
    """How many digits could have been a letter: those after the first, once for each different start."""
    return len({bare[:end] for cell in cells for bare in [cell.strip("0")[:16]] for end in range(2, len(bare) + 1)})


def _defined_cells(source: Source, place: int) -> Iterator[list[str]]:
    found = False
    for block in source.table.blocks([place]):
        cells = block.texts(place)
        if cells := list(filter(None, compress(cells, (~undefined_cells(cells)).tolist()))):
            found = True
            yield cells
    if not found:
        source.refuse(f"holds no defined sample in column {shown(source.table.names[place])}")


def _ambiguous(source: Source, place: int, radix: str) -> NoReturn:
    subject = f"column {shown(name)}" if (name := source.table.columns[place].name) else "the values"
    source.refuse(f"{subject} could be {radix} or decimal; say which with `radix`")
