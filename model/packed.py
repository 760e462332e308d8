"""Bit operations on many wide words at once, which keep the golden model fast. They know nothing of the datapath.

Bits stay packed 64 to a machine word. Inside, samples run along the last axis, so that NumPy's inner loops are long.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Ints, chunks
from .words import Words, pack

Limbs = NDArray[np.uint64]  # [samples, limbs]: each sample's bits as machine words, least significant first
Fields = NDArray[np.unsignedinteger]  # [fields, limbs, samples], in short limbs if the fields are short

_MASK_LIMBS = 15_000  # masked at a time, so that the result stays in the cache


def limbs_for(width: int) -> int:
    return (width + 63) // 64


def from_words(words: Words, width: int) -> Limbs:
    """The lowest `width` bits of each word."""
    if width % 64 == 0:
        return np.ascontiguousarray(words).view("<u8")
    limbs = np.zeros((len(words), limbs_for(width)), "<u8")
    limbs.view(np.uint8)[:, : words.shape[1]] = words
    limbs[:, -1] &= np.uint64((1 << (width - 1) % 64 + 1) - 1)
    return limbs


def split(bits: Limbs, fields: int, width: int) -> Fields:
    """So many fields of `width` bits, from the lowest. What lies above `width` in each is arbitrary."""
    if width in (8, 16, 32, 64):
        return np.ascontiguousarray(np.ascontiguousarray(bits, "<u8").view(f"<u{width // 8}").T[:fields, None])
    return _fields(bits, width, width * fields)


def ones_at_starts(fields: Fields, lowest: int) -> Ints:
    """`[samples, fields]`: the ones among each field's `lowest` bits, at most 8."""
    return np.bitwise_count(fields[:, 0].astype(np.uint8) & (1 << lowest) - 1).T


def true_in_rows(flags: Bools) -> Ints:
    """Sums of fewer than 2¹⁶ flags, which NumPy adds several times faster in short integers."""
    return flags.view(np.uint8).sum(axis=1, dtype=np.uint16).astype(np.intp)


def xor_of_fields(bits: Limbs, width: int, total: int) -> Limbs:
    """The XOR of each `width` bits among the lowest `total`. What lies above `width` in the result is arbitrary."""
    return np.bitwise_xor.reduce(_fields(bits, width, total), axis=0).T


def or_of_fields(fields: Fields, width: int, kept: Bools, period: int) -> Ints:
    """The ones in each OR of the `width`-bit fields that are `period` apart and `kept`, `[samples, fields]`."""
    fields = fields * kept.T[:, None]
    merged = np.stack([np.bitwise_or.reduce(fields[start::period], axis=0) for start in range(period)])
    merged[:, -1] <<= -width % (8 * merged.itemsize)
    return np.bitwise_count(merged).sum(axis=1, dtype=np.int32).T


def _fields(bits: Limbs, width: int, total: int) -> Limbs:
    """`[fields, limbs, samples]`."""
    starts, size = np.arange(0, total, width), limbs_for(width)
    planes = np.empty((max(starts[-1] // 64 + size, bits.shape[1]) + 1, len(bits)), np.uint64)
    planes[: bits.shape[1]], planes[bits.shape[1] :] = bits.T, 0
    if width % 64 == 0:
        return planes[:-1].reshape(len(starts), size, len(bits))
    return _shifted(planes[starts // 64 + np.arange(size + 1)[:, None]], starts[:, None] % 64).swapaxes(0, 1)


def ones_in_fields(bits: Limbs, fields: int, width: int) -> Ints:
    """`[samples, fields]`: the ones in each `width` bits, from the lowest."""
    if fields == 1:
        return ones_among(bits, range(width))[:, None]
    if width in (8, 16, 32, 64):
        whole = np.ascontiguousarray(bits, "<u8").view(f"<u{width // 8}")
        return np.bitwise_count(whole).T[:fields].astype(np.int32, order="C").T
    # Any other count is the difference of the running count at the field's two ends.
    planes = np.ascontiguousarray(bits.T)
    limb, top = np.divmod(np.arange(1, fields + 1) * width - 1, 64)
    partial = planes[limb]
    partial <<= (63 - top[:, None]).astype(np.uint64)
    before = np.zeros((limb[-1] + 1, len(bits)), np.int32)
    ones = np.bitwise_count(planes[: limb[-1]])
    if len(ones) > len(bits) // 8:
        ones.cumsum(axis=0, out=before[1:])
    else:  # several times faster than cumsum, on long rows
        for row, addend in enumerate(ones):
            np.add(before[row], addend, out=before[row + 1])
    running = before[limb]
    running += np.bitwise_count(partial)
    running[1:] -= running[:-1].copy()
    return running.T


def field_at(bits: Limbs, starts: Ints, width: int, *, whole_bytes: bool) -> Limbs:
    """Each sample's `width` bits from its own start. What lies above them is arbitrary."""
    starts = starts + np.arange(0, 64 * bits.size, 64 * bits.shape[1])
    if whole_bytes and width % 64 == 0 and len(bits):
        at_every_byte = np.ndarray(bits.nbytes - width // 8 + 1, f"V{width // 8}", bits, strides=(1,))
        return at_every_byte[starts >> 3].view("<u8").reshape(len(bits), -1)
    spans = bits.take((starts >> 6) + np.arange(limbs_for(width) + 1)[:, None], mode="clip")
    return _shifted(spans, starts & 63).T


def rows_from(values: Ints, starts: Ints, size: int) -> Ints:
    """`values[sample, start : start + size]` for each sample's own start."""
    samples = len(starts)
    places = starts.astype(np.intp) * samples + np.arange(samples)
    return values.T.ravel().take(places + np.arange(size)[:, None] * samples).T


def ones_among(bits: Limbs, places: range) -> Ints:
    """How many of the bits at these places are high."""
    size = bits.shape[1]
    mask = _mask(places, size, max(1, _MASK_LIMBS // size))
    ones = np.empty(bits.shape, np.uint8)
    for rows in chunks(len(bits), size, _MASK_LIMBS):
        np.bitwise_count(bits[rows] & mask[: rows.stop - rows.start], out=ones[rows])
    # Floats hold these small sums exactly, and NumPy adds short rows far faster as a product with ones.
    return (ones.astype(np.float32) @ np.ones(size, np.float32)).astype(np.intp)


@lru_cache(maxsize=4)
def _mask(places: range, limbs: int, rows: int) -> Limbs:
    """It is repeated in `rows`, since broadcasting it over short rows is slow."""
    flags = np.zeros((1, 64 * limbs), bool)
    flags[0, places.start : places.stop : places.step] = True
    return np.tile(pack(flags).view("<u8"), (rows, 1))


def _shifted(spans: Limbs, shift: Ints) -> Limbs:
    """Numbers whose limbs run along the first axis, moved down by under 64 bits. The top limb is used up."""
    down = shift.astype(np.uint64)
    low = spans[:-1] >> down
    low |= spans[1:] << (np.uint64(64) - down)
    return low
