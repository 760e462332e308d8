"""Columns of hex, binary, octal or decimal text, turned into packed words a block at a time."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from stochadc.model.arrays import Bools
from stochadc.model.formats.spelled_numbers import Cells, characters, only
from stochadc.model.formats.table import Block
from stochadc.model.words import Words, from_integers, pack

_DIGIT_BITS = {"hex": 4, "octal": 3, "binary": 1}
_DIGITS = {"hex": b"0123456789abcdefABCDEF", "octal": b"01234567", "binary": b"01", "decimal": b"0123456789"}
_PREFIXES = {"hex": rb"0x|\d*'h|h", "octal": rb"0o|\d*'o", "binary": rb"0b|\d*'b", "decimal": rb"\d*'d"}
_UNDEFINED = re.compile(rb"(0[xb]|\d*'[hbod]|h)?(?!0x)[\da-f_]*+[xzu][\da-fxzu_]*+", re.IGNORECASE)


def containing(cells: Cells, wanted: bytes) -> Bools:
    flags = np.zeros(256, bool)
    flags[list(wanted)] = True
    return np.logical_or.reduce(flags[characters(cells)], axis=1)


def digit_count(width: int, radix: str) -> int:
    return -(-width // _DIGIT_BITS[radix])


def padded_rows(cells: Cells) -> Bools:
    """The cells that start with a zero which only fills them out."""
    text = characters(cells)
    return (text[:, 0] == ord("0")) & text[:, 1:2].any(axis=1)


def prefixed_radix(cells: Cells) -> str | None:
    """The radix that most cells spell out, as in `0x1f` or `8'h1f`."""
    texts = cells[:400].tolist()
    for radix, prefix in _PREFIXES.items():
        spelled = re.compile(b"(?:%s)[%s_]+" % (prefix, _DIGITS[radix]), re.IGNORECASE)
        # `0b10` is also four hex digits.
        if 2 * sum(map(bool, map(spelled.fullmatch, texts))) > len(texts) and not (
            radix == "binary" and len(set(texts)) == 1 and texts[0][:1] == b"0"
        ):
            return radix
    return None


def plain_bits(block: Block, places: Sequence[int]) -> Bools | None:
    """Many columns at once, `[rows, places]`, if every cell of them is a plain 0 or 1."""
    cells = np.stack([block[place] for place in places], axis=1)
    if cells.dtype == "S2":
        cells = cells.view("<u2") - np.uint16(ord("0"))
    return cells == 1 if cells.dtype.kind != "S" and ((cells == 0) | (cells == 1)).all() else None


def undefined_cells(cells: np.ndarray) -> Bools:
    """The cells with an X, Z or U among their digits, and the numbers that are NaN."""
    if cells.dtype.kind != "S":
        return cells != cells if cells.ndim == 1 and cells.dtype.kind in "fO" else np.zeros(len(cells), bool)
    undefined, text = np.zeros(len(cells), bool), characters(cells)
    if cells[0].startswith(b"0x") and np.strings.startswith(cells, b"0x").all():
        text = text[:, 2:]
    if any(letter in data for data in [text.tobytes()] for letter in b"xXzZuU"):
        rows = np.flatnonzero(containing(cells, b"xXzZuU"))
        undefined[rows] = [bool(_UNDEFINED.fullmatch(cell)) for cell in cells[rows].tolist()]
    return undefined


def undefined_rows(block: Block, places: Sequence[int]) -> Bools:
    if len(places) > 1 and plain_bits(block, places) is not None:
        return np.zeros(len(block), bool)
    return np.logical_or.reduce([undefined_cells(block[place]) for place in places])


def bare_digits(block: Block, place: int, radix: str) -> Cells:
    """A column without prefixes and underscores, refusing any cell that is not a number in this radix."""
    cells, allowed = block[place], _DIGITS[radix] + b"-" * (radix == "decimal")
    prefix = _PREFIXES[radix] + b"|b" * (radix == "binary")
    if (found := re.match(prefix + b"(?=.)", cells[0], re.IGNORECASE)) and np.strings.startswith(cells, found[0]).all():
        text = np.pad(characters(cells)[:, len(found[0]) :], ((0, 0), (0, 1)))
        cells = text.view(f"S{text.shape[1]}")[:, 0]
    if not only(cells, allowed):
        decoration = re.compile(rb"^(?:%s)|_%s" % (prefix, b"|h$" * (radix == "hex")), re.IGNORECASE)
        cells = np.array([decoration.sub(b"", cell) for cell in cells.tolist()])
        wrong = np.array([bool(cell.translate(None, allowed)) for cell in cells.tolist()])
        block.refuse(wrong | (cells == b""), place, f"is not a whole {radix} number")
    block.refuse(characters(cells)[:, 0] == 0, place, f"is not a whole {radix} number")
    return cells if characters(cells)[:, -1].any() else cells.astype(f"S{np.strings.str_len(cells).max()}")


def digit_words(block: Block, place: int, digits: Cells, radix: str, width: int) -> Words:
    """Pack what `bare_digits` gave into at least `width` bits."""
    if radix == "decimal":
        wrong = [not cell.removeprefix(b"-").isdigit() for cell in digits.tolist()]
        block.refuse(np.array(wrong), place, "is not a whole decimal number")
        return from_integers((_twos_complement(cell, width) for cell in digits.tolist()), width + 8)
    count = max(digits.itemsize, digit_count(width, radix))
    count += count % 2 * (radix == "hex")
    if count > digits.itemsize or not characters(digits)[:, -1].all():
        digits = np.strings.rjust(digits, count, b"0").astype(f"S{count}")
    if radix == "hex":
        return np.frombuffer(bytes.fromhex(digits.tobytes().decode()), np.uint8).reshape(len(digits), -1)[:, ::-1]
    lowest_first = characters(digits)[:, ::-1]
    if radix == "binary":
        return pack(lowest_first == ord("1"))
    return pack((lowest_first[:, :, None] >> np.arange(3, dtype=np.uint8)) & 1)


def _twos_complement(cell: bytes, width: int) -> int:
    """A value that does not fit becomes the first that is too large."""
    # Python's own parser stops at 4300 digits, and a word may have 19729.
    value = int(cell) if len(cell) < 4000 else int(Decimal(cell[: width // 3 + 9].decode()))
    return value % (1 << width) if -(1 << (width - 1)) <= value < 1 << width else 1 << width
