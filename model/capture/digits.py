"""Columns of hex, binary, octal or decimal text, turned into packed words a block at a time."""

import re
from decimal import Decimal

import numpy as np

from stochadc.model.arrays import Bools
from stochadc.model.formats.delimited import Block, Cells, characters
from stochadc.model.words import Words, from_integers, pack, word_bytes

DIGIT_BITS = {"hex": 4, "octal": 3, "binary": 1}
_DIGITS = {"hex": b"0123456789abcdefABCDEF", "octal": b"01234567", "binary": b"01", "decimal": b"0123456789"}
_PREFIXES = {"hex": rb"0x|\d*'h", "octal": rb"0o|\d*'o", "binary": rb"0b|\d*'b", "decimal": rb"\d*'d"}
_UNDEFINED = re.compile(rb"(0[xb]|\d*'[hbod])?(?!0x)[\da-f_]*+[xzu][\da-fxzu_]*+", re.IGNORECASE)


def only(cells: Cells, allowed: bytes) -> bool:
    return not cells.tobytes().translate(None, allowed + b"\0")


def containing(cells: Cells, wanted: bytes) -> Bools:
    flags = np.zeros(256, bool)
    flags[list(wanted)] = True
    return np.logical_or.reduce(flags[characters(cells)], axis=1)


def digit_count(width: int, radix: str) -> int:
    return -(-width // DIGIT_BITS[radix])


def prefixed_radix(cells: Cells) -> str | None:
    """The radix that every cell spells out, as in `0x1f` or `8'h1f`."""
    texts = cells.tolist()
    for radix, prefix in _PREFIXES.items():
        spelled = re.compile(b"(?:%s)[%s_]+" % (prefix, _DIGITS[radix]), re.IGNORECASE)
        # `0b10` is also four hex digits.
        if 2 * sum(map(bool, map(spelled.fullmatch, texts))) > len(texts) and not (
            radix == "binary" and len(set(texts)) == 1 and texts[0][:1] == b"0"
        ):
            return radix
    return None


def undefined_rows(cells: Cells) -> Bools:
    """The cells with an X, Z or U among their digits."""
    undefined = np.zeros(len(cells), bool)
    data = cells.tobytes()
    if data.startswith(b"0x") and np.strings.startswith(cells, b"0x").all():
        data = characters(cells)[:, 2:].tobytes()
    if any(letter in data for letter in b"xXzZuU"):
        rows = np.flatnonzero(containing(cells, b"xXzZuU"))
        undefined[rows] = [bool(_UNDEFINED.fullmatch(cell)) for cell in cells[rows].tolist()]
    return undefined


def bare_digits(block: Block, place: int, radix: str) -> Cells:
    """A column without prefixes and underscores, refusing any cell that is not a number in this radix."""
    cells = block.cells(place)
    allowed = _DIGITS[radix] + b"-" * (radix == "decimal")
    if radix == "hex" and cells.itemsize > 2 and np.strings.startswith(cells, b"0x").all():
        cells = np.ascontiguousarray(characters(cells)[:, 2:]).view(f"S{cells.itemsize - 2}")[:, 0]
    if not only(cells, allowed):
        decoration = re.compile(rb"^(?:%s)|_%s" % (_PREFIXES[radix], b"|h$" * (radix == "hex")), re.IGNORECASE)
        cells = np.array([decoration.sub(b"", cell) for cell in cells.tolist()])
    if not only(cells, allowed) or not characters(cells)[:, 0].all():
        row = next(row for row, cell in enumerate(cells.tolist()) if not cell or cell.translate(None, allowed))
        raise block.error(row, place, f"is not a whole {radix} number")
    return cells


def to_words(block: Block, place: int, digits: Cells, radix: str, width: int) -> Words:
    """Pack what `bare_digits` gave, refusing any value that needs more than `width` bits."""
    words = _decimal_words(block, place, digits, width) if radix == "decimal" else _aligned_words(digits, radix, width)
    size = word_bytes(width)
    excess = words[:, size - 1] >> (width - 8 * size + 7) > 1
    if words.shape[1] > size:
        excess |= words[:, size:].any(axis=1)
    if excess.any():
        raise block.error(int(excess.argmax()), place, f"needs more than {width} bits")
    return np.ascontiguousarray(words[:, :size])


def _aligned_words(digits: Cells, radix: str, width: int) -> Words:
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


def _decimal_words(block: Block, place: int, digits: Cells, width: int) -> Words:
    """One spare byte shows a value that does not fit. Negative values are two's complement."""
    values = []
    for row, cell in enumerate(digits.tolist()):
        if not cell.removeprefix(b"-").isdigit():
            raise block.error(row, place, "is not a whole decimal number")
        # Python's own parser stops at 4300 digits, and a word may have 19729.
        value = int(cell) if len(cell) < 4000 else int(Decimal(cell[: width // 3 + 9].decode()))
        values.append(value % (1 << width) if -(1 << (width - 1)) <= value < 1 << width else 1 << width)
    return from_integers(values, width + 8)
