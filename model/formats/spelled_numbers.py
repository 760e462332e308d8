"""Numbers as people, spreadsheets and circuit simulators spell them."""

import math
import re
import unicodedata
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from stochadc.model.arrays import Floats

Cells = NDArray[np.bytes_]
NUMERALS = b"0123456789+-.,eE"

# SPICE reads "M" as milli and Spectre as mega, so that one is left out rather than guessed.
_EXPONENTS = {"a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "G": 9, "T": 12}
_EXPONENTS |= {"U": -6, "N": -9, "P": -12, "meg": 6, "Meg": 6, "MEG": 6}
_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++))(?:[eE]([+-]?\d{1,4}))? ?([a-zA-Zμ]*?)([Vvs]?)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_FIXED_POINT = re.compile(rb"(?![0.,]{16})0+(?:[.,](0*))?\0*")  # with no more digits than a float holds
_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_WORD = re.compile(r"(0[xbo]|\d*'s?[hbod]|h)?[0-9a-fxzu_]+h?", re.IGNORECASE)
# What spreadsheets and simulators write for a result that they lack. Cadence's is 1.11111e+36.
MISSING = re.compile(
    r"[+-]?(nan|inf|infinity|1\.1+e\+?36)|n/?a|null|nil|none|#[a-z/0]+[!?]?|-+|(eval |sim )?err(or)?|fail(ed)?", re.I
)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a bus value or the mark of a missing one, rather than a name."""
    return bool(_WORD.fullmatch(cell) or MISSING.fullmatch(cell)) or parse_number(cell) is not None


def parse_number(text: str) -> float | None:
    """The finite value of `8.91e-3`, `0,00891`, `8.91m`, `8.91 mV` or `1,234.5`; None for anything else.

    A lone comma or point is the decimal mark; see `thousands_row`.
    """
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if (grouped := _THOUSANDS.fullmatch(text)) and not _EITHER_MARK.fullmatch(text):
        text = text.replace(grouped[1], "")
    match = _NUMBER.fullmatch(text.replace(",", "."))
    if not match or match[3] not in _EXPONENTS:
        return None
    value = float(f"{match[1]}e{int(match[2] or 0) + _EXPONENTS[match[3]]}")
    return value if math.isfinite(value) else None


def characters(cells: Cells) -> NDArray[np.uint8]:
    """The cells' bytes `[rows, longest]`, padded with zeros on the right."""
    return np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), cells.itemsize)


def texts(cells: np.ndarray) -> list[str]:
    return [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells.tolist()]


def only(cells: Cells, allowed: bytes) -> bool:
    return not cells.tobytes().translate(None, allowed + b"\0")


def parse_numbers(cells: np.ndarray) -> Floats:
    """`parse_number` of a whole column, with NaN for None."""
    if cells.dtype.kind != "S":
        with np.errstate(over="ignore", invalid="ignore"):
            return cells.astype(float)
    # Cells of one pattern, such as `00.000`, are a sum over their digits.
    patterns = cells.tobytes().translate(_AS_ZEROS)
    if (first := _FIXED_POINT.fullmatch(patterns[: cells.itemsize])) and patterns == first[0] * len(cells):
        digits = characters(cells)[:, np.frombuffer(first[0], np.uint8) == ord("0")] - ord("0")
        return digits @ 10.0 ** np.arange(digits.shape[1])[::-1] / 10 ** len(first[1] or "")
    if only(cells, NUMERALS):
        with suppress(ValueError):  # the slow way finds the row
            return np.frombuffer(cells.tobytes().replace(b",", b"."), cells.dtype).astype(float)
    return np.array(list(map(parse_number, texts(cells))), float)


def thousands_row(cells: Cells, separator: str) -> int | None:
    """The first row like `1,234` or `1.234` whose meaning neither the other cells nor the separator settle."""
    for mark in (b",",) if separator == "," else (b",", b"."):
        marked = (cell for cell in cells if mark in cell)
        if mark in cells.tobytes() and all(_EITHER_MARK.fullmatch(cell.decode()) for cell in marked):
            rows = np.flatnonzero(np.strings.find(cells, mark) >= 0)
            # A thousands separator leaves the numbers under 1000 without a mark.
            unmarked = len(rows) >= 4 and np.strings.isdigit(np.strings.lstrip(cells, b"+-")).any()
            if unmarked or (mark == b"," and separator != ";"):
                return int(rows[0])
    return None
