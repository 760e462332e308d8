"""Numbers as people, spreadsheets and circuit simulators spell them."""

import math
import re
import unicodedata
from contextlib import suppress

import numpy as np

from stochadc.model.arrays import Floats

Cells = list[str] | np.ndarray  # text as it was written, or numbers with NaN where a value is undefined
NUMERALS = "0123456789+-.,eE"
# SPICE reads "M" as milli and Spectre as mega, so that one is left out rather than guessed.
_EXPONENTS = {"a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "G": 9, "T": 12}
_EXPONENTS |= {"U": -6, "N": -9, "P": -12, "meg": 6, "Meg": 6, "MEG": 6}
_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++))(?:[eE]([+-]?\d{1,4}))? ?([a-zA-Zμ]*?)([Vvs]?)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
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


def only(text: str, allowed: str) -> bool:
    """Whether lines of text have no other characters than these."""
    return not text.encode().translate(None, f"{allowed}\n".encode())


def parse_numbers(cells: Cells) -> Floats:
    """`parse_number` of a whole column, with NaN for None."""
    if not isinstance(cells, list):
        with np.errstate(over="ignore", invalid="ignore"):
            return cells.astype(float)
    if only(text := "\n".join(cells), NUMERALS):
        with suppress(ValueError):  # the slow way finds the row
            return np.array(text.replace(",", ".").split("\n") if "," in text else cells, float)
    return np.array([parse_number(cell) for cell in cells], float)


def thousands_row(cells: list[str], separator: str) -> int | None:
    """The first row like `1,234` or `1.234` whose meaning neither the other cells nor the separator settle."""
    for mark in "," if separator == "," else ",.":
        if mark in "".join(cells) and all(_EITHER_MARK.fullmatch(cell) for cell in cells if mark in cell):
            rows = [row for row, cell in enumerate(cells) if mark in cell]
            # A thousands separator leaves the numbers under 1000 without a mark.
            unmarked = len(rows) >= 4 and any(cell.lstrip("+-").isdigit() for cell in cells)
            if unmarked or (mark == "," and separator != ";"):
                return rows[0]
    return None
