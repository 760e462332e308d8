"""Finding a column's radix: from the user, from the file's own statement, or from its digits."""

import re

import numpy as np

from stochadc.model.arrays import Bools
from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import Cells, Table, characters, shown

from .digits import containing, digit_count, only, prefixed_radix, undefined_rows
from .source import Request

_STATED = {"hex": "hex", "bin": "binary", "oct": "octal", "uns": "decimal", "sig": "decimal", "dec": "decimal"}
_LETTERS = b"abcdefABCDEF"


def stated_radix(request: Request, table: Table, place: int) -> str | None:
    """From ``radix``, Vivado's radix row, SignalTap's groups, a prefix on each cell, or the file's suffix."""
    if request.radix:
        return request.radix
    statements = [re.sub(r"^radix\W+", "", table.unit(place).lower())]
    for row in table.titles:
        if row[0].removesuffix("=").strip() == table.names[place]:
            statements.append(next(cell for cell in reversed(row) if cell).lower())
    for statement in statements:
        if statement[:3] in _STATED:
            return _STATED[statement[:3]]
    return prefixed_radix(table.head.cells(place))


def word_radix(request: Request, table: Table, place: int, width: int) -> str:
    if radix := stated_radix(request, table, place):
        return radix
    plain_text = len(table.names) == 1 and not table.has_header
    hex_digits = digit_count(width, "hex")
    for block in table.blocks():
        cells = _defined(block.cells(place))
        sizes = np.strings.str_len(cells)
        if not len(cells):
            continue
        size = np.median(sizes)
        unlike_hex = size > hex_digits + 1 or 16 <= size < hex_digits
        if unlike_hex and containing(cells, b"23456789" + _LETTERS).mean() < 1 / 8:
            return "binary"
        if containing(cells, _LETTERS).any() or (plain_text and _is_padded(cells)):
            return "hex"
        if sizes.max() > hex_digits and not _is_padded(cells):
            return "decimal"
    if table.path.suffix.lower() == ".hex" or width == 1:
        return "hex"
    raise _ambiguous(table, place)


def code_radix(request: Request, table: Table, place: int, width: int | None) -> str:
    if radix := stated_radix(request, table, place):
        return radix
    if table.path.suffix.lower() == ".hex":
        return "hex"
    sizes: set[int] = set()
    for block in table.blocks():
        cells = _defined(block.cells(place)[:: 1 + len(block) // 4096])
        if not len(cells):
            continue
        sizes.update(np.strings.str_len(cells).tolist())
        if containing(cells, b".,-+").mean() > 1 / 16:
            return "decimal"
        # One stray word, or exponents such as 1e3, must not turn a decimal column into hex.
        if containing(cells, b"abcdfABCDF").sum() > max(1, len(cells) / 20):
            return "hex"
        if only(cells, b"01") and len(sizes) == 1 and (_is_padded(cells) or min(sizes) == width or min(sizes) > 5):
            if len(set(cells.tolist())) > 1:
                return "binary"
        elif len(set(cells.tolist())) > 64:
            return "decimal"
    if width and width > 3 and sizes == {digit_count(width, "hex")}:
        raise _ambiguous(table, place)
    return "decimal"


def _defined(cells: Cells) -> Cells:
    return cells[~undefined_rows(cells) & (cells != b"")]


def _is_padded(cells: Cells) -> bool:
    return bool(padded_rows(cells).any())


def padded_rows(cells: Cells) -> Bools:
    """The cells that start with a zero which only fills them out."""
    text = characters(cells)
    return (text[:, 0] == ord("0")) & text[:, 1:2].any(axis=1)


def _ambiguous(table: Table, place: int) -> InputError:
    column = f"column {shown(table.names[place])}" if table.has_header else "the words"
    return InputError(f"{table.path}: {column} could be hex or decimal; say which with `radix`")
