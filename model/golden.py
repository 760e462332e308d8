"""The bit-true model of the core: one function for each box of the datapath.

Bits stay packed 64 to a machine word. Inside, samples run along the last axis, so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Ints, chunks
from .errors import InputError
from .plan import Plan
from .words import Words, pack, reorient, word_bytes

Limbs = NDArray[np.uint64]  # [samples, limbs]: each sample's bits as machine words, least significant first
_CHUNK_BYTES = 1 << 20
_MASK_LIMBS = 15_000  # masked at a time, so that the result stays in the cache


@dataclass(frozen=True)
class Estimate:
    """The stages that lead to the code, a row for each sample."""

    coarse: Ints  # Q
    first: Ints  # the window's lowest level
    window: Ints  # [samples, n′], lowest level first
    weighted_sum: Ints  # S
    index: Ints  # into the output table: S, plus first × r when the index is absolute
    code: Ints
    clipped: Bools


@dataclass(frozen=True)
class Trace(Estimate):
    """Every stage's result, with the counts of the levels outside the window too."""

    counts: Ints  # T_i [samples, n]; under fold, the count of each bank's XOR [samples, n′]


def input_stage(plan: Plan, words: Words) -> Limbs:
    """The comparator bits in plain order and polarity."""
    array, size = plan.spec.array, words.shape[1]
    words = reorient(words, plan.comparators, inverted=array.inverted, reversed=array.reversed)
    if plan.comparators % 64 == 0:
        return np.ascontiguousarray(words).view("<u8")
    limbs = np.zeros((len(words), _limbs(plan.comparators)), "<u8")
    limbs.view(np.uint8)[:, :size] = words
    limbs[:, -1] &= np.uint64((1 << (plan.comparators - 1) % 64 + 1) - 1)
    return limbs


def coarse(plan: Plan, bits: Limbs) -> Ints:
    """`Q`, the count of each level's first comparator (§4.1)."""
    return _ones_among(bits, range(0, plan.comparators, plan.redundancy))


def first_level(plan: Plan, coarse: Ints) -> Ints:
    return np.clip(coarse - plan.window // 2, 0, plan.positions - 1)


def fold(plan: Plan, bits: Limbs) -> Limbs:
    """The XOR of the levels in each bank; level `i` is in bank `i mod n′`."""
    width = plan.window * plan.redundancy
    starts, size = np.arange(0, plan.comparators, width), _limbs(width)
    planes = np.empty((starts[-1] // 64 + size + 1, len(bits)), np.uint64)
    planes[: bits.shape[1]], planes[bits.shape[1] :] = bits.T, 0
    if width % 64 == 0:
        groups = planes[:-1].reshape(len(starts), size, len(bits))
    else:
        spans = planes[starts // 64 + np.arange(size + 1)[:, None]]
        groups = _shifted(spans, starts[:, None] % 64).swapaxes(0, 1)
    return np.bitwise_xor.reduce(groups, axis=0).T


def counts(bits: Limbs, levels: int, redundancy: int) -> Ints:
    """`T_i` (eq. 5) of the lowest `levels`."""
    if levels == 1:
        return _ones_among(bits, range(redundancy))[:, None]
    if redundancy in (8, 16, 32, 64):
        whole = np.ascontiguousarray(bits, "<u8").view(f"<u{redundancy // 8}")
        return np.bitwise_count(whole).T[:levels].astype(np.int32, order="C").T
    # Any other count is the difference of the running count at the level's two ends.
    planes = np.ascontiguousarray(bits.T)
    limb, top = np.divmod(np.arange(1, levels + 1) * redundancy - 1, 64)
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


def window(plan: Plan, counts: Ints, first: Ints) -> Ints:
    """The counts of the `n′` levels from `first` upwards."""
    planes = counts.T
    if plan.fold:
        # Going up the ladder, a bank's XOR is its live level, then that level inverted, and so on.
        planes, first = np.concatenate([planes, plan.redundancy - planes, planes]), first % (2 * plan.window)
    samples = len(first)
    start = first.astype(np.intp) * samples + np.arange(samples)
    return planes.ravel().take(start + np.arange(plan.window)[:, None] * samples).T


def weighted_sum(plan: Plan, window: Ints, first: Ints) -> Ints:
    """`S = Σ η′ₖ(x₀) T_k` (eq. 33), with the plan's integer weights."""
    if len(plan.weights) == 1:
        weights = plan.weights[0].astype(np.int32 if plan.max_sum < 1 << 31 else np.int64)
        return np.einsum("sk,k->s", window, weights).astype(np.int64, copy=False)
    return np.einsum("sk,sk->s", window, plan.weights.take(first, axis=0))


def table_index(plan: Plan, weighted_sum: Ints, first: Ints) -> Ints:
    return weighted_sum + first * plan.redundancy if plan.absolute else weighted_sum


def output_table(plan: Plan, index: Ints, first: Ints) -> tuple[Ints, Bools]:
    """The code, and whether it is clipped."""
    entry = index if plan.table is None else plan.table[index]
    if plan.base is None:
        assert plan.clips is not None
        return entry, plan.clips[index]
    estimate = (plan.base[first] + entry) >> plan.fraction_bits
    if plan.force_ends:
        estimate[(first == 0) & (index == 0)] = -1
        estimate[(first == plan.positions - 1) & (index == plan.weights[-1].sum() * plan.redundancy)] = (
            plan.max_code + 1
        )
    code = np.clip(estimate, 0, plan.max_code)
    return code, code != estimate


def trace_counts(plan: Plan, counts: Ints, coarse: Ints) -> Trace:
    """The datapath from the counters onwards."""
    first = first_level(plan, coarse)
    return Trace(**vars(_from_window(plan, coarse, first, window(plan, counts, first))), counts=counts)


def trace(plan: Plan, bits: Words | Bools) -> Trace:
    """Run packed words, or booleans `[samples, n, r]`, through the model and keep every stage."""
    limbs = input_stage(plan, _as_words(plan, bits))
    counted, levels = (fold(plan, limbs), plan.window) if plan.fold else (limbs, plan.levels)
    return trace_counts(plan, counts(counted, levels, plan.redundancy), coarse(plan, limbs))


def estimate(plan: Plan, bits: Words | Bools) -> Estimate:
    """As `trace`, but faster: it selects the window's bits first, and counts only those."""
    if plan.fold:
        return trace(plan, bits)
    limbs = input_stage(plan, _as_words(plan, bits))
    leaders = coarse(plan, limbs)
    first = first_level(plan, leaders)
    selected = _window_bits(plan, limbs, first) if plan.positions > 1 else limbs
    return _from_window(plan, leaders, first, counts(selected, plan.window, plan.redundancy))


def convert(plan: Plan, bits: Words | Bools) -> tuple[Ints, Bools]:
    """Codes and clip flags alone, in cache-sized chunks."""
    code, clipped = np.empty(len(bits), np.int32), np.empty(len(bits), bool)
    for rows in chunks(len(bits), max(8 * _limbs(plan.comparators), 16 * plan.window, 128), _CHUNK_BYTES):
        result = estimate(plan, bits[rows])
        code[rows], clipped[rows] = result.code, result.clipped
    return code, clipped


def _from_window(plan: Plan, coarse: Ints, first: Ints, window: Ints) -> Estimate:
    total = weighted_sum(plan, window, first)
    index = table_index(plan, total, first)
    return Estimate(coarse, first, window, total, index, *output_table(plan, index, first))


def _limbs(width: int) -> int:
    return (width + 63) // 64


def _window_bits(plan: Plan, bits: Limbs, first: Ints) -> Limbs:
    """Each sample moved down to its window's first bit. What lies above the window is arbitrary."""
    start = first * plan.redundancy + np.arange(0, 64 * bits.size, 64 * bits.shape[1])
    width = plan.window * plan.redundancy
    if plan.redundancy % 8 == 0 and width % 64 == 0 and len(bits):
        at_every_byte = np.ndarray(bits.nbytes - width // 8 + 1, f"V{width // 8}", bits, strides=(1,))
        return at_every_byte[start >> 3].view("<u8").reshape(len(bits), -1)
    spans = bits.take((start >> 6) + np.arange(_limbs(width) + 1)[:, None], mode="clip")
    return _shifted(spans, start & 63).T


def _ones_among(bits: Limbs, places: range) -> Ints:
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


def _as_words(plan: Plan, bits: Words | Bools) -> Words:
    if bits.dtype == bool and bits.shape[1:] in ((plan.levels, plan.redundancy), (plan.comparators,)):
        return pack(bits)
    if bits.dtype == np.uint8 and bits.shape[1:] == (word_bytes(plan.comparators),):
        return bits.view(np.uint8)
    raise InputError(
        f"comparator bits must be booleans [samples, {plan.levels}, {plan.redundancy}] or packed bytes "
        f"[samples, {word_bytes(plan.comparators)}], not {bits.dtype} {list(bits.shape)}"
    )
