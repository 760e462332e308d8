"""A column's radix: as the user or the file states it, or else the only one that its digits leave."""

import re
from collections.abc import Collection, Iterator
from typing import NoReturn

import numpy as np

from stochadc.model.formats.names import shown
from stochadc.model.formats.spelled_numbers import Cells, only

from .digits import DIGITS, PREFIXES, digit_counts, padded_rows, undefined_cells
from .source import MAX_CODE_WIDTH, NOT_CODES, Source

_NOT_BINARY = rb"[2-9a-f]"
_LETTER = rb"^(?!\d+e\d+$).*[a-f]"  # but for the `e` of an exponent
_ALSO_DECIMAL = rb"^\d+(e\d+|a|f)$"  # with an exponent or a SPICE suffix
_ENDS_IN_NINE = re.compile(rb"\d{0,14}9")
# So many hex digits are all 0 to 9 less than once in a million: (10/16)^32.
_CONVINCING = 32


def prefixed_radix(cells: Cells) -> str | None:
    """The radix that most cells spell out, as in `0x1f` or `8'h1f`."""
    texts = cells[:400].tolist()
    if len(set(texts)) == 1 and texts[0].lower().startswith(b"0b"):  # `0b10` is also four hex digits
        return None
    shares = {radix: _share(b"^(?:%s)[%s_]+$" % (prefix, DIGITS[radix]), texts) for radix, prefix in PREFIXES.items()}
    return next((radix for radix, share in shares.items() if share > 1 / 2), None)


def _stated_radix(source: Source, place: int) -> str | None:
    return source.radix or source.table.columns[place].radix or prefixed_radix(source.table.head(place))


def word_radix(source: Source, place: int, width: int) -> str:
    if radix := _stated_radix(source, place):
        return radix
    hex_digits = digit_counts(width, "hex")[0]
    bare_list = len(source.table.columns) == 1 and not source.table.columns[0].name
    for cells in _defined_cells(source, place):
        sizes, padded = np.strings.str_len(cells), padded_rows(cells).any()
        unlike_hex = np.median(sizes) > hex_digits + 1 or 16 <= np.median(sizes) < hex_digits
        if unlike_hex and _share(_NOT_BINARY, cells[:: 1 + len(cells) // 256].tolist()) < 1 / 8:
            return "binary"
        if re.search(b"[a-fA-F]", cells.tobytes()) or (bare_list and padded):
            return "hex"
        if sizes.max() > hex_digits and not padded:
            return "decimal"
    return "hex" if source.table.path.suffix.lower() == ".hex" else _ambiguous(source, place, "hex")


def code_radix(source: Source, place: int, width: int | None) -> str:
    if radix := _stated_radix(source, place):
        return radix
    head = next(_defined_cells(source, place))
    longest = MAX_CODE_WIDTH if only(head, b"01") else MAX_CODE_WIDTH // 4
    if np.median(np.strings.str_len(head)) > longest and only(head, DIGITS["hex"] + b"_"):
        source.refuse(f"{shown(head[0].decode())} {NOT_CODES}")
    if source.table.path.suffix.lower() == ".hex":
        return "hex"
    seen: set[bytes] = set()
    for cells in _defined_cells(source, place):
        if sum(map(cells.tobytes().count, b".,-+")) > len(cells) / 16:
            return "decimal"
        seen.update(cells[:: 1 + len(cells) // 4096].tolist())
        # One stray cell must not change a column's radix; it is refused by its line instead.
        if _share(_LETTER, seen) > max(1 / len(seen), 1 / 20):
            return "hex"
        sizes, padded = set(map(len, seen)), _share(b"^0.", seen)
        binary = len(seen) > 1 and _share(_NOT_BINARY, seen) <= 1 / 8
        if binary and len(sizes) == 1 and (padded or sizes == {width}):
            return "binary"
        # Hex that has both 19 and 20 would have passed through the letters.
        carries = any(b"%0*d" % (len(cell), int(cell) + 1) in seen for cell in seen if _ENDS_IN_NINE.fullmatch(cell))
        if not binary and (carries or (_free_digits(seen) > _CONVINCING and _share(b"e", seen) < 1 / 20)):
            return "decimal"
    if max(sizes) == 1:
        return "decimal"
    if binary:
        _ambiguous(source, place, "binary")
    full_length = width is not None and width > 3 and sizes == {digit_counts(width, "hex")[0]}
    # Below 10 the two agree.
    differ = _share(rb"^(?!0*\d$)", seen) and not _share(rb"[^\da-f]", seen)
    if differ and (_share(_ALSO_DECIMAL, seen) or full_length or padded):
        _ambiguous(source, place, "hex")
    return "decimal"


def _share(pattern: bytes, cells: Collection[bytes]) -> float:
    """The share of the cells in which a pattern is found."""
    return sum(map(bool, map(re.compile(pattern, re.IGNORECASE).search, cells))) / len(cells)


def _free_digits(cells: set[bytes]) -> int:
    """How many digits could have been a letter: those after the first, once for each different start."""
    return len({bare[:end] for cell in cells for bare in [cell.strip(b"0")[:16]] for end in range(2, len(bare) + 1)})


def _defined_cells(source: Source, place: int) -> Iterator[Cells]:
    found = False
    for block in source.table.blocks([place]):
        if len(cells := block[place][~undefined_cells(block[place]) & (block[place] != b"")]):
            found = True
            yield cells
    if not found:
        source.refuse(f"holds no defined sample in column {shown(source.table.names[place])}")


def _ambiguous(source: Source, place: int, radix: str) -> NoReturn:
    subject = f"column {shown(name)}" if (name := source.table.columns[place].name) else "the values"
    source.refuse(f"{subject} could be {radix} or decimal; say which with `radix`")
