"""The bit-true model of the core: one function for each box of the datapath."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Bools, Ints, chunks
from .errors import InputError
from .plan import Plan
from .words import Words, pack, reorient, word_bytes

_PIECE_BITS = 56


@dataclass(frozen=True)
class Trace:
    """Every stage's result, a row for each sample."""

    counts: Ints  # T_i [samples, n]; under fold, the count of each bank's XOR [samples, n′]
    coarse: Ints  # Q
    first: Ints  # the window's lowest level
    window: Ints  # [samples, n′], lowest level first
    weighted_sum: Ints  # S
    index: Ints  # into the output table: S, plus first × r when the index is absolute
    code: Ints
    clipped: Bools


def input_stage(plan: Plan, words: Words) -> Ints:
    """Each level's comparators in plain order and polarity, as machine words `[samples, n, pieces]`."""
    array, redundancy = plan.spec.array, plan.redundancy
    words = reorient(words, plan.comparators, inverted=array.inverted, reversed=array.reversed)
    if redundancy % 8 == 0:
        size = next(size for size in (8, 4, 2, 1) if redundancy % (8 * size) == 0)
        return np.ascontiguousarray(words).view(f"<u{size}").reshape(len(words), plan.levels, redundancy // 8 // size)
    # Eight bytes read from any byte boundary hold 56 bits that start anywhere.
    offsets = np.arange(0, redundancy, _PIECE_BITS)
    starts = np.arange(plan.levels)[:, None] * redundancy + offsets
    masks = (1 << np.minimum(redundancy - offsets, _PIECE_BITS)) - 1
    padded = np.pad(words, ((0, 0), (0, 7)))
    unaligned = sliding_window_view(padded, 8, axis=1).view("<i8")[..., 0]
    return (unaligned[:, starts >> 3] >> (starts & 7)) & masks


def fold(plan: Plan, levels: Ints) -> Ints:
    """The XOR of the levels in each bank; level `i` is in bank `i mod n′`."""
    banks = levels[:, : plan.window].copy()
    for start in range(plan.window, plan.levels, plan.window):
        group = levels[:, start : start + plan.window]
        banks[:, : group.shape[1]] ^= group
    return banks


def counts(levels: Ints) -> Ints:
    """`T_i` (eq. 5)."""
    ones = np.bitwise_count(levels)
    return ones[..., 0] if ones.shape[-1] == 1 else ones.sum(axis=-1, dtype=np.int32)


def coarse(levels: Ints) -> Ints:
    """`Q`, the count of each level's first comparator (§4.1)."""
    return (levels[..., 0] & 1).sum(axis=1, dtype=np.int32)


def first_level(plan: Plan, coarse: Ints) -> Ints:
    return np.clip(coarse - plan.window // 2, 0, plan.positions - 1)


def window(plan: Plan, counts: Ints, first: Ints) -> Ints:
    """The counts of the `n′` levels from `first` upwards."""
    if not plan.fold:
        return sliding_window_view(counts, plan.window, axis=1)[np.arange(len(counts)), first]
    below, bank = np.divmod(first[:, None] + np.arange(plan.window), plan.window)
    folded = np.take_along_axis(counts, bank, axis=1)
    return np.where(below % 2, plan.redundancy - folded, folded)


def weighted_sum(plan: Plan, window: Ints, first: Ints) -> Ints:
    """`S = Σ η′ₖ(x₀) T_k` (eq. 33), with the plan's integer weights."""
    if len(plan.weights) == 1:
        return window @ plan.weights[0]
    return (window * plan.weights[first]).sum(axis=1)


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
    selected = window(plan, counts, first)
    total = weighted_sum(plan, selected, first)
    index = table_index(plan, total, first)
    return Trace(counts, coarse, first, selected, total, index, *output_table(plan, index, first))


def trace(plan: Plan, bits: Words | Bools) -> Trace:
    """Run packed words, or booleans `[samples, n, r]`, through the model and keep every stage."""
    levels = input_stage(plan, _as_words(plan, bits))
    return trace_counts(plan, counts(fold(plan, levels) if plan.fold else levels), coarse(levels))


def convert(plan: Plan, bits: Words | Bools) -> tuple[Ints, Bools]:
    """Codes and clip flags alone, in cache-sized chunks."""
    code, clipped = np.empty(len(bits), np.int32), np.empty(len(bits), bool)
    for rows in chunks(len(bits), max(plan.comparators // 8, 4 * plan.levels), 1 << 19):
        result = trace(plan, bits[rows])
        code[rows], clipped[rows] = result.code, result.clipped
    return code, clipped


def _as_words(plan: Plan, bits: Words | Bools) -> Words:
    if bits.dtype == bool and bits.shape[1:] in ((plan.levels, plan.redundancy), (plan.comparators,)):
        return pack(bits)
    if bits.dtype == np.uint8 and bits.shape[1:] == (word_bytes(plan.comparators),):
        return bits.view(np.uint8)
    raise InputError(
        f"comparator bits must be booleans [samples, {plan.levels}, {plan.redundancy}] or packed bytes "
        f"[samples, {word_bytes(plan.comparators)}], not {bits.dtype} {list(bits.shape)}"
    )
