"""Quantities as text, in the spec's unit."""

import math

_PREFIXES = {"a": -18, "f": -15, "p": -12, "n": -9, "µ": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9}
_SI_UNITS = ("V", "s", "A", "F", "C", "W", "J", "K", "T", "m", "Hz", "Pa", "Ω", "ohm", "rad")
_SPELLINGS = {prefix + unit: (power, unit) for prefix, power in (_PREFIXES | {"u": -6}).items() for unit in _SI_UNITS}


def quantity(value: float, unit: str, digits: int = 3) -> str:
    """The value with the SI prefix that suits it: `25 mV`, or `1.2 ns` for 1200 ps. A unit such as LSB gets none."""
    if unit not in _SPELLINGS or not value or not math.isfinite(value):
        return f"{value:.{digits}g} {unit}"
    # Rounding comes first, so that 999.9 mV becomes 1 V.
    rounded = float(f"{value:.{digits}g}")
    factor, prefixed = prefixed_unit(rounded, unit)
    return f"{rounded * factor:.{max(digits, 3)}g} {prefixed}"


def prefixed_unit(size: float, unit: str) -> tuple[float, str]:
    """For an axis or a column of values about this large: what to multiply them by, and their unit then."""
    if unit not in _SPELLINGS or not size or not math.isfinite(size):
        return 1.0, unit
    power, base = _SPELLINGS[unit]
    exponent = int(f"{size:e}".partition("e")[2]) + power
    prefix = max((name for name, step in _PREFIXES.items() if step <= exponent), key=_PREFIXES.__getitem__, default="a")
    return 10.0 ** (power - _PREFIXES[prefix]), prefix + base
