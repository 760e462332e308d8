"""The datapath as one would first write it: sums, indexing and products, with no registers. It shares no RTL."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value

from stochadc.model.arrays import Ints
from stochadc.model.plan import AbsoluteTable, Linear, Plan


def named(m: Module, value: Value) -> Value:
    signal = Signal(value.shape())
    m.d.comb += signal.eq(value)
    return signal


def plain_sum(terms: Iterable[Value]) -> Value:
    values = list(terms)
    middle = len(values) // 2
    return plain_sum(values[:middle]) + plain_sum(values[middle:]) if middle else values[0]


def plain_first(m: Module, coarse: Value, levels: int, window: int) -> Value:
    unclamped = coarse - window // 2
    first = Mux(unclamped < 0, 0, Mux(unclamped > levels - window, levels - window, unclamped))
    return named(m, first[: levels.bit_length()])


def plain_window(
    m: Module, counts: Sequence[Value], first: Value, *, levels: int, window: int, fold_of: int = 0
) -> list[Value]:
    """With `fold_of`, the redundancy, `counts` are those of the banks."""
    if fold_of:
        counts = [fold_of - counts[i % window] if i // window % 2 else counts[i % window] for i in range(levels)]
    return [named(m, Value.cast(Array(counts[k : k + levels - window + 1])[first])) for k in range(window)]


def plain_banks(m: Module, levels: Sequence[Value], steps: Sequence[Value]) -> list[Value]:
    """The OR of each bank's live levels."""
    window = len(levels) - len(steps)
    bounds = [Const(1)] * window + list(steps) + [Const(0)] * window
    live = [Mux(bounds[i] & ~bounds[i + window], level, 0) for i, level in enumerate(levels)]
    return [named(m, reduce(operator.or_, live[bank::window])) for bank in range(window)]


def _pick(m: Module, constants: Ints, index: Value) -> Value:
    return named(m, Value.cast(Array(Const(int(constant)) for constant in constants)[index]))


def plain_index(m: Module, plan: Plan, bits: Value, mask: Value | None = None) -> tuple[Value, Value]:
    """The table index, and the window's lowest level."""
    array, redundancy, window = plan.spec.array, plan.redundancy, plan.window
    bits = bits[::-1] if array.reversed else bits
    bits = named(m, ~bits if array.inverted else bits)
    bits = bits if mask is None else named(m, bits & mask)
    levels = [bits.word_select(level, redundancy) for level in range(plan.levels)]
    votes = [named(m, plain_sum(level[: plan.voters]) > plan.voters // 2) for level in levels]
    if plan.selects_by_steps:
        steps = [votes[level] for level in plan.step_levels.tolist()]
        first = named(m, plain_sum([Const(0), *steps]))
        selected = [named(m, plain_sum(bank)) for bank in plain_banks(m, levels, steps)]
    else:
        first = plain_first(m, named(m, plain_sum(votes)), plan.levels, window)
        words = [reduce(operator.xor, levels[bank::window]) for bank in range(window)] if plan.fold else levels
        counts = [named(m, plain_sum(named(m, word))) for word in words]
        selected = plain_window(m, counts, first, levels=plan.levels, window=window, fold_of=plan.fold * redundancy)
    rows = plan.weights.repeat(plan.positions // len(plan.weights), axis=0)
    total = plain_sum(count * _pick(m, rows[:, k], first) for k, count in enumerate(selected))
    return named(m, (total + first * redundancy if plan.absolute else total).as_unsigned()), first


def plain_entry(m: Module, plan: Plan, index: Value, first: Value) -> Value:
    """The code, with the clipped bit above it."""
    output = plan.output
    entry = index if isinstance(output, Linear) else _pick(m, output.table, index)
    if isinstance(output, AbsoluteTable):
        return Cat(Cat(entry, Const(0, plan.code_bits))[: plan.code_bits], _pick(m, output.clips.astype(int), index))
    estimate = named(m, (_pick(m, output.base, first) + entry) >> output.fraction_bits)
    empty = (first == 0) & (index == 0)
    full = (first == plan.positions - 1) & (index == int(plan.weights[-1].sum()) * plan.redundancy)
    below, above = empty | (estimate < 0) & ~full, full | (estimate > plan.max_code)
    return Cat(Mux(below, 0, Mux(above, plan.max_code, estimate))[: plan.code_bits], below | above)
