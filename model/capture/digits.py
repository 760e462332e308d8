"""Columns of hex, binary, octal or decimal text, turned into packed words a block at a time."""

import re
from decimal import Decimal

import numpy as np

from stochadc.model.arrays import Bools
from stochadc.model.formats.spelled_numbers import Cells, only
from stochadc.model.formats.table import Block
from stochadc.model.words import Words, from_integers, word_bytes

DIGITS = {"hex": "0123456789abcdefABCDEF", "octal": "01234567", "binary": "01", "decimal": "-0123456789"}
PREFIXES = {"hex": r"0x|\d*'h|h", "octal": r"0o|\d*'o", "binary": r"0b|\d*'b|b", "decimal": r"\d*'d"}
PADDED = re.compile(r"\n0.")  # in `as_lines`, a cell that starts with a zero which only fills it out
_DIGIT_BITS = {"hex": 4, "octal": 3, "binary": 1}
_UNDEFINED = re.compile(r"(0[xb]|\d*'[hbod]|h)?(?!0x)[\da-f_]*+[xzu][\da-fxzu_]*+", re.IGNORECASE)


def as_lines(cells: list[str]) -> str:
    """One text with a line feed before each cell. Searching it is far quicker than searching every cell."""
    return "\n" + "\n".join(cells)


def digit_counts(width: int, radix: str) -> range:
    """How long a word with leading zeros may be. It may be filled out to whole bytes."""
    bits = _DIGIT_BITS[radix]
    return range(-(-width // bits), -(-8 * word_bytes(width) // bits) + 1)


def undefined_cells(cells: Cells) -> Bools:
    """The cells with an X, Z or U among their digits, and the numbers that are NaN."""
    if not isinstance(cells, list):
        return cells != cells if cells.ndim == 1 else np.zeros(len(cells), bool)
    text = as_lines(cells)
    if not any(letter in text for letter in "XzZuU") and ("x" not in text or text.count("x") == text.count("\n0x")):
        return np.zeros(len(cells), bool)
    return np.array([bool(_UNDEFINED.fullmatch(cell)) for cell in cells])


class DigitColumn:
    """Reads one column of text as words of `width` bits. With `exact`, leading zeros must fill out just that width."""

    def __init__(self, place: int, radix: str, width: int, *, exact: bool) -> None:
        self._place, self._radix, self._width = place, radix, width
        self._full = digit_counts(width, radix) if exact and radix != "decimal" else range(0)
        self._size = 0  # the length of every cell, once leading zeros have shown one

    def words(self, block: Block) -> Words:
        digits, text = self._bare_digits(block)
        sizes = set(map(len, digits))
        self._check_length(block, digits, text, sizes)
        if self._radix == "hex":
            size = max(word_bytes(4 * max(sizes)), word_bytes(self._width))
            if size <= word_bytes(self._width + 8):
                text = text if sizes == {2 * size} else "".join([cell.zfill(2 * size) for cell in digits])
                return np.frombuffer(bytes.fromhex(text), np.uint8).reshape(len(digits), size)[:, ::-1]
        if self._radix == "decimal":
            values = [_twos_complement(cell, self._width) for cell in digits]
        else:
            values = [int(cell, 1 << _DIGIT_BITS[self._radix]) for cell in digits]
        if max(values) >> self._width:
            block.refuse(
                [value >> self._width > 0 for value in values], self._place, f"needs more than {self._width} bits"
            )
        return from_integers(values, self._width)

    def _bare_digits(self, block: Block) -> tuple[list[str], str]:
        """The cells without prefixes and underscores, also `as_lines`. Refuses any that is no number in this radix."""
        digits, allowed, prefix = block.texts(self._place), DIGITS[self._radix], PREFIXES[self._radix]
        text = as_lines(digits)
        if not only(text, allowed) and (shared := re.match(f"\n({prefix})", text, re.IGNORECASE)):
            text = text.replace(shared[0], "\n")
            digits = text.split("\n")[1:]
        if not only(text, allowed) or not all(digits) or "-" in text:
            suffix = "h?" if self._radix == "hex" else ""
            spelling = re.compile(f"(?:{prefix})?((?:-(?=\\d))?[{allowed.lstrip('-')}]+){suffix}", re.IGNORECASE)
            found = [spelling.fullmatch(cell.replace("_", "")) for cell in block.texts(self._place)]
            digits = [match[1] if match and only(match[1], allowed) else "" for match in found]
            block.refuse([not cell for cell in digits], self._place, f"is not a whole {self._radix} number")
            text = as_lines(digits)
        return digits, text

    def _check_length(self, block: Block, digits: list[str], text: str, sizes: set[int]) -> None:
        """Once a column shows leading zeros, every cell must be as long."""
        full = self._full
        if not self._size and PADDED.search(text):
            usual = round(np.median([len(cell) for cell in digits if cell[0] == "0" and len(cell) > 1]))
            self._size = usual if not full or usual in full else full[0]
        # Without leading zeros, only a last row shorter than every one before it shows a cut.
        elif not self._size and full and block.table.open_ended and len(digits[-1]) < full[0]:
            self._size = full[0] if set(map(len, digits[:-1])) == {full[0]} else 0
        if self._size and sizes != {self._size}:
            size = next(len(cell) for cell in digits if len(cell) != self._size)
            subject = f"{self._width} bits in {self._radix}" if full else "the rows above"
            cause = "cut off or of the wrong width" if size < self._size else "of the wrong width"
            problem = f"is {cause}: {size} digits, where {subject} take {self._size}"
            block.refuse([len(cell) == size for cell in digits], self._place, problem)


def _twos_complement(cell: str, width: int) -> int:
    """A value that does not fit becomes the first that is too large."""
    # Python's own parser stops at 4300 digits, and a word may have 19729.
    value = int(cell) if len(cell) < 4000 else int(Decimal(cell[: width // 3 + 9]))
    return value % (1 << width) if -(1 << (width - 1)) <= value < 1 << width else 1 << width
