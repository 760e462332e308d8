"""Straight lines that take only shifts and additions. A table that is close to one is cheap to build."""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats, Ints

_MOST_TERMS = 6
_MOST_GUARD_BITS = 3


def signed_digits(factor: int) -> list[tuple[int, bool]]:
    """`factor` as few powers of two, as (exponent, is subtracted)."""
    plain = [(shift, False) for shift in range(factor.bit_length()) if factor >> shift & 1]
    triple = 3 * factor
    mixed = [
        (shift - 1, bool(factor >> shift & 1))
        for shift in range(1, triple.bit_length())
        if (triple ^ factor) >> shift & 1
    ]
    return mixed if len(mixed) < len(plain) else plain


@dataclass(frozen=True)
class ShiftLine:
    """`Σ ±⌊index × 2**shift⌋`, a number with `guard_bits` of fraction. Its terms are (shift, is subtracted)."""

    terms: tuple[tuple[int, bool], ...] = ()
    guard_bits: int = 0

    def values(self, entries: int) -> Ints:
        indices, total = np.arange(entries), np.zeros(entries, np.int64)
        for shift, subtracted in self.terms:
            total += (-1 if subtracted else 1) * (indices << shift if shift >= 0 else indices >> -shift)
        return total

    def summands(self, entries: int) -> int:
        """The bits that there are to add."""
        return sum(max(0, (entries - 1).bit_length() + min(shift, 0)) for shift, _ in self.terms)


def lines_near(values: Ints | Floats, entries: int) -> list[ShiftLine]:
    """Lines, for a table of so many entries, whose slopes are ever closer to that of the middle half of `values`."""
    middle = values[len(values) // 4 : len(values) - len(values) // 4]
    slope = max(0.0, np.polyfit(np.arange(len(middle)), middle, 1)[0]) if len(middle) > 1 else 0.0
    lines = []
    for bits in range((entries - 1).bit_length() + 1):
        for factor in (int(slope * 2**bits), int(slope * 2**bits) + 1):
            digits = signed_digits(factor)
            if 0 < len(digits) <= _MOST_TERMS:
                for guard in range(int(np.clip(bits - digits[0][0], 0, _MOST_GUARD_BITS)) + 1):
                    lines.append(ShiftLine(tuple((shift - bits + guard, minus) for shift, minus in digits), guard))
    return list(dict.fromkeys(lines))
