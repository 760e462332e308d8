"""Packed comparator words: `uint8[samples, bytes]`, least significant byte and bit first.

Bit `i × r + j` is comparator `j` of level `i`, as on the core's `i_bits`. Unused bits of the last byte are zero.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Bools, Ints

Words = NDArray[np.uint8]
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def word_bytes(width: int) -> int:
    return (width + 7) // 8


def pack(bits: ArrayLike) -> Words:
    """Pack booleans `[samples, n, r]` or `[samples, n × r]`."""
    flags = np.asarray(bits, dtype=bool)
    return np.packbits(flags.reshape(len(flags), int(np.prod(flags.shape[1:]))), axis=1, bitorder="little")


def unpack(words: Words, width: int) -> Bools:
    """Booleans `[samples, width]`."""
    return np.unpackbits(words, axis=1, count=width, bitorder="little").view(bool)


def from_integers(values: Iterable[int], width: int) -> Words:
    size = word_bytes(width)
    return np.frombuffer(b"".join(value.to_bytes(size, "little") for value in values), np.uint8).reshape(-1, size)


def to_integers(words: Words) -> list[int]:
    return [int.from_bytes(word.tobytes(), "little") for word in words]


def reorient(words: Words, width: int, *, inverted: bool, reversed: bool) -> Words:
    """Convert between an array's wiring and the plain order and polarity. It is its own inverse."""
    if reversed:
        mirrored = np.frombuffer(words[::-1].tobytes().translate(_MIRRORED)[::-1], np.uint8)
        # Mirroring whole bytes leaves the unused bits at the bottom of each word.
        spare = -width % 8
        flat: Words = mirrored >> np.uint8(spare)
        if spare:
            flat[:-1] |= mirrored[1:] * np.uint8(1 << 8 - spare)
        words = flat.reshape(words.shape)
        words[:, -1] &= 0xFF >> spare
    if inverted:
        words = words ^ pack(np.ones((1, width)))
    return words


def fields(words: Words, starts: Ints, widths: Ints | int) -> NDArray[np.int64]:
    """Each word's numbers that begin at the bit positions `starts` and are at most 56 bits wide."""
    padded = np.zeros((len(words), words.shape[1] + 7), np.uint8)
    padded[:, :-7] = words
    unaligned = np.ndarray(words.shape, "<i8", padded, strides=(padded.shape[1], 1))
    values = unaligned[:, starts >> 3]
    values >>= starts & 7
    values &= (1 << widths) - 1
    return values


def join_lanes(words: Words, width: int, lanes: int) -> Words:
    """Each `lanes` words in a row as one bus word, the earliest lowest."""
    if lanes == 1 or width % 8 == 0:
        return words.reshape(-1, lanes * words.shape[1])
    return pack(unpack(words, width).reshape(-1, lanes * width))
