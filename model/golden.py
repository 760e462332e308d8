"""The bit-true model of the core: one function for each box of the datapath, and `trace`, which joins them.

Every array has a row for each sample. Comparator bits stay packed, and `packed.py` does the work on them.
"""

from dataclasses import dataclass

import numpy as np

from . import packed
from .arrays import Bools, Ints, chunks
from .compiler import PlanLike, compile_plan
from .errors import InputError
from .packed import Fields, Limbs
from .plan import AbsoluteTable, Plan, PrunedCount, RelativeTable
from .words import Words, pack, reorient, word_bytes

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True, repr=False)
class Estimate:
    """The stages that lead to the code, a row for each sample."""

    coarse: Ints  # Q
    first: Ints  # the window's lowest level
    window: Ints  # [samples, n′], lowest level first
    weighted_sum: Ints  # S
    index: Ints  # into the output table: S, plus first × r when the index is absolute
    code: Ints
    clipped: Bools

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.code)} samples: {', '.join(vars(self))}>"


@dataclass(frozen=True, repr=False)
class Trace(Estimate):
    """Every stage's result, with the counts of the levels outside the window too."""

    counts: Ints  # T_i [samples, n]; with banks, the count of each bank [samples, n′]


def trace(source: PlanLike, bits: Words | Bools) -> Trace:
    """Run packed words, or booleans `[samples, n, r]`, through the model and keep every stage."""
    plan = compile_plan(source)
    plain = input_stage(plan, bits)
    if plan.selects_by_steps:
        levels = packed.split(plain, plan.levels, plan.redundancy)
        above = steps(plan, votes(plan, levels))
        return trace_counts(plan, live_counts(plan, levels, above), packed.true_in_rows(above) + plan.window // 2)
    counted = counts(plan, fold(plan, plain), plan.window) if plan.fold else counts(plan, plain, plan.levels)
    return trace_counts(plan, counted, coarse(plan, plain))


def trace_counts(plan: Plan, counts: Ints, coarse: Ints) -> Trace:
    """The datapath from the counters onwards."""
    first = first_level(plan, coarse)
    return Trace(**vars(_from_window(plan, coarse, first, window(plan, counts, first))), counts=counts)


def _from_window(plan: Plan, coarse: Ints, first: Ints, window: Ints) -> Estimate:
    total = weighted_sum(plan, window, first)
    index = table_index(plan, total, first)
    return Estimate(coarse, first, window, total, index, *output_table(plan, index, first))


def input_stage(plan: Plan, bits: Words | Bools) -> Limbs:
    """The comparator bits in plain order and polarity: bit `i × r + j` is comparator `j` of level `i`.

    A pruned comparator reads as low, whatever it gives.
    """
    array = plan.spec.array
    words = reorient(_as_words(plan, bits), plan.comparators, inverted=array.inverted, reversed=array.reversed)
    if isinstance(plan.output, PrunedCount):
        words = words & pack(plan.output.mask[None])
    return packed.from_words(words, plan.comparators)


def counts(plan: Plan, bits: Limbs, levels: int) -> Ints:
    """`T_i` (eq. 5): the ones in each of the lowest `levels`."""
    return packed.ones_in_fields(bits, levels, plan.redundancy)


def coarse(plan: Plan, bits: Limbs) -> Ints:
    """`Q` (§4.1): how many levels vote high. The paper's vote is the level's first comparator."""
    if plan.voters > 1:
        return packed.true_in_rows(votes(plan, packed.split(bits, plan.levels, plan.redundancy)))
    return packed.ones_among(bits, range(0, plan.comparators, plan.redundancy))


def votes(plan: Plan, levels: Fields) -> Bools:
    """Each level's vote: the majority of its first `voters` comparators."""
    return packed.ones_at_starts(levels, plan.voters) > plan.voters // 2


def first_level(plan: Plan, coarse: Ints) -> Ints:
    """The window's lowest level: half a window below `Q`, but on the ladder."""
    return np.clip(coarse - plan.window // 2, 0, plan.positions - 1)


def fold(plan: Plan, bits: Limbs) -> Limbs:
    """The XOR of the levels in each bank; level `i` is in bank `i mod n′`."""
    return packed.xor_of_fields(bits, plan.window * plan.redundancy, plan.comparators)


def steps(plan: Plan, votes: Bools) -> Bools:
    """Step `p` says that the window has moved above level `p`. It is a vote about half a window higher."""
    return votes.T[plan.step_levels].T


def live_counts(plan: Plan, levels: Fields, steps: Bools) -> Ints:
    """The count of each bank, which is the OR of its live levels.

    Level `i` is live when the window has moved above level `i - n′` and not above level `i`.
    """
    beyond = np.ones((plan.window, len(steps)), bool)
    reached, passed = np.concatenate([beyond, steps.T]).T, np.concatenate([steps.T, ~beyond]).T
    return packed.or_of_fields(levels, plan.redundancy, reached & ~passed, plan.window)


def window(plan: Plan, counts: Ints, first: Ints) -> Ints:
    """The counts of the `n′` levels from `first` upwards."""
    if plan.fold or plan.selects_by_steps:
        # Going up the ladder the banks repeat. A folded one is its live level, then that level inverted, and so on.
        following = plan.redundancy - counts if plan.fold else counts
        counts, first = np.concatenate([counts.T, following.T, counts.T]).T, first % (2 * plan.window)
    return packed.rows_from(counts, first, plan.window)


def weighted_sum(plan: Plan, window: Ints, first: Ints) -> Ints:
    """`S = Σ η′ₖ(x₀) T_k` (eq. 33), with the plan's integer weights."""
    if len(plan.weights) == 1:
        weights = plan.weights[0].astype(np.int32 if plan.max_sum < 1 << 31 else np.int64)
        return np.einsum("sk,k->s", window, weights).astype(np.int64, copy=False)
    return np.einsum("sk,sk->s", window, plan.weights.take(first, axis=0))


def table_index(plan: Plan, weighted_sum: Ints, first: Ints) -> Ints:
    """`S` or, if the index is absolute, `S` plus a full count for each level below the window."""
    return weighted_sum + first * plan.redundancy if plan.absolute else weighted_sum


def output_table(plan: Plan, index: Ints, first: Ints) -> tuple[Ints, Bools]:
    """The code (eq. 20 and 31), and whether it is clipped."""
    output = plan.output
    if isinstance(output, AbsoluteTable):
        return output.table[index], output.clips[index]
    offset = output.table[index] if isinstance(output, RelativeTable) else index
    estimate = (output.base[first] + offset) >> output.fraction_bits
    if output.force_ends:
        full = plan.weights[-1].sum() * plan.redundancy
        estimate[(first == 0) & (index == 0)] = -1
        estimate[(first == plan.positions - 1) & (index == full)] = plan.max_code + 1
    code = np.clip(estimate, 0, plan.max_code)
    return code, code != estimate


def estimate(source: PlanLike, bits: Words | Bools) -> Estimate:
    """As `trace`, but faster: it selects the window's bits first, and counts only those."""
    plan = compile_plan(source)
    if plan.fold or plan.selects_by_steps:
        return trace(plan, bits)
    plain, size = input_stage(plan, bits), plan.redundancy
    high_levels = coarse(plan, plain)
    first = first_level(plan, high_levels)
    if plan.positions > 1:
        plain = packed.field_at(plain, first * size, plan.window * size, whole_bytes=size % 8 == 0)
    return _from_window(plan, high_levels, first, counts(plan, plain, plan.window))


def convert(source: PlanLike, bits: Words | Bools) -> tuple[Ints, Bools]:
    """Codes and clip flags alone, in cache-sized chunks."""
    plan = compile_plan(source)
    code, clipped = np.empty(len(bits), np.int32), np.empty(len(bits), bool)
    row_bytes = max(word_bytes(plan.comparators), 16 * plan.window, 8 * plan.levels * (plan.voters > 1), 128)
    for rows in chunks(len(bits), row_bytes, _CHUNK_BYTES):
        result = estimate(plan, bits[rows])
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
