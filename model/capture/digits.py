"""Columns of hex, binary, octal or decimal text, turned into packed words a block at a time."""

import re
from decimal import Decimal

import numpy as np

from stochadc.model.arrays import Bools
from stochadc.model.formats.spelled_numbers import Cells, characters, only
from stochadc.model.formats.table import Block
from stochadc.model.words import Words, from_integers, pack, word_bytes

DIGITS = {"hex": b"0123456789abcdefABCDEF", "octal": b"01234567", "binary": b"01", "decimal": b"0123456789"}
PREFIXES = {"hex": rb"0x|\d*'h|h", "octal": rb"0o|\d*'o", "binary": rb"0b|\d*'b", "decimal": rb"\d*'d"}
_DIGIT_BITS = {"hex": 4, "octal": 3, "binary": 1}
_UNDEFINED = re.compile(rb"(0[xb]|\d*'[hbod]|h)?(?!0x)[\da-f_]*+[xzu][\da-fxzu_]*+", re.IGNORECASE)


def digit_counts(width: int, radix: str) -> range:
    """How long a word with leading zeros may be. It may be filled out to whole bytes."""
    bits = _DIGIT_BITS[radix]
    return range(-(-width // bits), -(-8 * word_bytes(width) // bits) + 1)


def padded_rows(cells: Cells) -> Bools:
    """The cells that start with a zero which only fills them out."""
    text = characters(cells)
    return (text[:, 0] == ord("0")) & text[:, 1:2].any(axis=1)


def undefined_cells(cells: np.ndarray) -> Bools:
    """The cells with an X, Z or U among their digits, and the numbers that are NaN."""
    if cells.dtype.kind != "S":
        return cells != cells if cells.ndim == 1 else np.zeros(len(cells), bool)
    prefixed = cells[0].startswith(b"0x") and np.strings.startswith(cells, b"0x").all()
    text = characters(cells)[:, 2 if prefixed else 0 :].tobytes()
    if not any(letter in text for letter in b"xXzZuU"):
        return np.zeros(len(cells), bool)
    return np.array([bool(_UNDEFINED.fullmatch(cell)) for cell in cells.tolist()])


class DigitColumn:
    """Reads a column of text as words of at least `width` bits. If `exact`, leading zeros fill out just that width."""

    def __init__(self, place: int, radix: str, width: int, *, exact: bool) -> None:
        self._place, self._radix, self._width = place, radix, width
        self._full = digit_counts(width, radix) if exact and radix != "decimal" else range(0)
        self._size = 0  # the length of every cell, once leading zeros have shown one

    def words(self, block: Block) -> Words:
        digits, radix = self._bare_digits(block), self._radix
        sizes = np.strings.str_len(digits)
        self._check_length(block, digits, sizes)
        if radix == "decimal":
            return from_integers((_twos_complement(cell, self._width) for cell in digits.tolist()), self._width + 8)
        count = max(sizes.max(), digit_counts(self._width, radix)[0])
        count += count % 2 * (radix == "hex")
        digits = (np.strings.rjust(digits, count, b"0") if sizes.min() < count else digits).astype(f"S{count}")
        if radix == "hex":
            return np.frombuffer(bytes.fromhex(digits.tobytes().decode()), np.uint8).reshape(len(digits), -1)[:, ::-1]
        lowest_first = characters(digits)[:, ::-1]
        if radix == "binary":
            return pack(lowest_first == ord("1"))
        return pack((lowest_first[:, :, None] >> np.arange(3, dtype=np.uint8)) & 1)

    def _bare_digits(self, block: Block) -> Cells:
        """The cells without prefixes and underscores. Refuses any that is not a number in this radix."""
        cells, radix = block[self._place], self._radix
        prefix = PREFIXES[radix] + (b"|b" if radix == "binary" else b"")
        if (shared := re.match(prefix, cells[0], re.IGNORECASE)) and np.strings.startswith(cells, shared[0]).all():
            text = np.pad(characters(cells)[:, len(shared[0]) :], ((0, 0), (0, 1)))
            cells = text.view(f"S{text.shape[1]}")[:, 0]
        if not only(cells, DIGITS[radix]):
            sign, suffix = b"-?" if radix == "decimal" else b"", b"h?" if radix == "hex" else b""
            spelling = re.compile(b"(?:%s)?(%s[%s]+)%s" % (prefix, sign, DIGITS[radix], suffix), re.IGNORECASE)
            found = (spelling.fullmatch(cell.replace(b"_", b"")) for cell in block[self._place].tolist())
            cells = np.array([match[1] if match else b"" for match in found])
        block.refuse(characters(cells)[:, 0] == 0, self._place, f"is not a whole {radix} number")
        return cells

    def _check_length(self, block: Block, digits: Cells, sizes: np.ndarray) -> None:
        """Once a column shows leading zeros, every cell must be as long."""
        full = self._full
        if not self._size and (padded := padded_rows(digits)).any():
            usual = round(np.median(sizes[padded]))
            self._size = usual if not full or usual in full else full[0]
        # Without leading zeros, only a last row shorter than every one before it shows a cut.
        elif not self._size and full and block.table.open_ended and block.share == 1 and sizes[-1] < full[0]:
            self._size = full[0] if set(sizes[:-1]) == {full[0]} else 0
        if self._size and (wrong := sizes != self._size).any():
            size, subject = sizes[wrong.argmax()], f"{self._width} bits in {self._radix}" if full else "the rows above"
            cause = "cut off or of the wrong width" if size < self._size else "of the wrong width"
            block.refuse(wrong, self._place, f"is {cause}: {size} digits, where {subject} take {self._size}")


def _twos_complement(cell: bytes, width: int) -> int:
    """A value that does not fit becomes the first that is too large."""
    # Python's own parser stops at 4300 digits, and a word may have 19729.
    value = int(cell) if len(cell) < 4000 else int(Decimal(cell[: width // 3 + 9].decode()))
    return value % (1 << width) if -(1 << (width - 1)) <= value < 1 << width else 1 << width
