"""Numbers as people, spreadsheets and circuit simulators spell them."""

import math
import re
import unicodedata

# SPICE reads "M" as milli and Spectre as mega, so that one is left out rather than guessed.
_EXPONENTS = {"a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "G": 9, "T": 12}
_EXPONENTS |= {"U": -6, "N": -9, "P": -12, "meg": 6, "Meg": 6, "MEG": 6}
_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++))(?:[eE]([+-]?\d{1,4}))? ?([a-zA-Zμ]*?)([Vvs]?)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


def may_be_thousands(text: str) -> bool:
    """Whether the text, like `1,234` or `1.234`, is one number in some countries and another elsewhere."""
    return bool(_EITHER_MARK.fullmatch(text))


def parse_number(text: str) -> float | None:
    """The finite value of `8.91e-3`, `0,00891`, `8.91m`, `8.91 mV` or `1,234.5`; None for anything else.

    A lone comma or point is the decimal mark; see `may_be_thousands`.
    """
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if (grouped := _THOUSANDS.fullmatch(text)) and not may_be_thousands(text):
        text = text.replace(grouped[1], "")
    match = _NUMBER.fullmatch(text.replace(",", "."))
    if not match or match[3] not in _EXPONENTS:
        return None
    value = float(f"{match[1]}e{int(match[2] or 0) + _EXPONENTS[match[3]]}")
    return value if math.isfinite(value) else None


def unit_scale(unit: str) -> float | None:
    """What one `mV`, `uV` or `ns` is in volts or seconds; None for any other text."""
    return parse_number(f"1 {unit}") if unit[-1:] in ("V", "v", "s") else None
