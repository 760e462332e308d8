"""A table in logic as a line of shifts and additions, plus a table of what is left."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.compiler.shift_line import ShiftLine, lines_near, signed_digits

from .compressor import add_up, combine
from .diagram import diagram_of
from .heap import Heap, Layout
from .lookup import bit_columns, logic_lookup, lookup
from .pipeline import Held, Pipeline

# Making a diagram is slow, so it is done only for the splits whose rest changes least often.
_SHORTLIST = 5
_LUTS_PER_CHANGE = 0.3
_FULL_ADDER_LUTS, _HALF_ADDER_LUTS = 2, 1.3


@dataclass(frozen=True, eq=False)
class Split:
    """`values[address] = (line + offset >> guard bits) + rest[address]`, for the addresses in `used`."""

    line: ShiftLine
    offset: int
    rest: Ints
    used: slice

    @classmethod
    def of(cls, values: Ints, used: slice, line: ShiftLine, bias: int = 0) -> "Split":
        split = cls(line, bias, values - (line.values(len(values)) + bias >> line.guard_bits), used)
        return split.lowered(int(split.rest[used].min()))

    def lowered(self, amount: int) -> "Split":
        """The same table, with this much moved from the rest into the offset."""
        return replace(self, offset=self.offset + (amount << self.line.guard_bits), rest=self.rest - amount)

    @cached_property
    def rest_bits(self) -> int:
        return int(self.rest[self.used].max()).bit_length()

    @cached_property
    def layouts(self) -> list[Layout]:
        """Of the rest, then of each of the line's terms."""
        guard, address_bits = self.line.guard_bits, (len(self.rest) - 1).bit_length()
        layouts = [Layout(tuple(range(guard, guard + self.rest_bits)), offset=self.offset)]
        for shift, subtracted in self.line.terms:
            columns = tuple(range(max(0, shift), address_bits + shift))
            # Less a number is plus its inverse, less a constant.
            layouts.append(Layout(columns, offset=-subtracted * sum(1 << column for column in columns)))
        return layouts

    def adder_luts(self, width: int) -> float:
        luts, carries, constant = 0.0, 0, sum(layout.offset for layout in self.layouts)
        for column in range(width + self.line.guard_bits):
            one = constant >> column & 1
            bits = carries + one + sum(layout.columns.count(column) for layout in self.layouts)
            carries = bits // 2
            # A constant makes a half adder free, and a full adder as small as a half adder.
            halves = (bits % 2 == 0) != one and carries > 0
            luts += _HALF_ADDER_LUTS * halves + _FULL_ADDER_LUTS * max(0, carries - (one or halves))
        return luts

    def rough_luts(self, width: int) -> float:
        return self.adder_luts(width) + _LUTS_PER_CHANGE * np.count_nonzero(np.diff(self.rest[self.used]))

    def luts(self, width: int, lut_inputs: int) -> float:
        rows = bit_columns(self.rest, self.rest_bits)
        return self.adder_luts(width) + diagram_of(rows, lut_inputs, self.used).luts


def best_split(values: Ints, used: slice, *, width: int, lut_inputs: int, whole: bool = False) -> Split:
    """The split that takes the fewest LUTs, perhaps with no line. If `whole`, the line has no guard bits."""

    def roughly(split: Split) -> float:
        return split.rough_luts(width)

    def closely(split: Split) -> float:
        return split.luts(width, lut_inputs)

    lines = [line for line in lines_near(values[used], len(values)) if not (whole and line.guard_bits)]
    splits = [
        min((Split.of(values, used, line, bias) for bias in range(1 << line.guard_bits)), key=roughly) for line in lines
    ]
    simplest = sorted(splits, key=lambda split: split.adder_luts(width))[:2]
    shortlist = [Split.of(values, used, ShiftLine()), *simplest, *sorted(splits, key=roughly)[:_SHORTLIST]]
    best = min(dict.fromkeys(shortlist), key=closely)
    # A rounder offset is less to add, and may leave a simpler rest.
    offset = best.offset >> best.line.guard_bits
    excesses = {offset % (1 << bits) for bits in range(best.rest_bits + 2)} | {max(0, offset)}
    return min((best.lowered(-excess) for excess in sorted(excesses)), key=closely)


def _terms(pipeline: Pipeline, name: str, address: Held, split: Split) -> list[Heap]:
    rows = bit_columns(split.rest, split.rest_bits)
    heaps = [Heap(split.layouts[0], logic_lookup(pipeline, f"{name}_rest", address, rows, split.used))]
    bits, count = pipeline.fetch(address)[: (len(rows) - 1).bit_length()], len(split.line.terms)
    # The address's own bits need not wait for the rest, but each has several loads.
    ready = min(address.ready_in(pipeline.cycle) + pipeline.fabric.fan_out(4 * count), pipeline.levels_used)
    for (shift, subtracted), layout in zip(split.line.terms, split.layouts[1:], strict=True):
        kept, label = bits[max(0, -shift) :], f"{name}_line_{'up' if shift >= 0 else 'down'}{abs(shift)}"
        heaps.append(Heap(layout, Held(label, pipeline.cycle, [~kept if subtracted else kept], ready)))
    return heaps


def straight_lookup(pipeline: Pipeline, name: str, address: Held, values: Ints, used: slice, width: int) -> Held:
    """`values[address]` in `width` bits. Addresses that are not `used` give anything."""
    split = best_split(values, used, width=width, lut_inputs=pipeline.fabric.lut_inputs)
    terms, guard = [(heap, 1) for heap in _terms(pipeline, name, address, split)], split.line.guard_bits
    total = add_up(pipeline, name, combine(pipeline, f"{name}_terms", terms), width=width + guard)
    return total.rewired(name, total.copies[0][guard:])


def table_terms(
    pipeline: Pipeline, name: str, address: Held, values: Ints, width: int, *, ignored_bits: int = 0
) -> list[tuple[Heap, int]]:
    """Terms that add up to `values[address]` modulo `2**width`, but perhaps for its `ignored_bits` lowest bits."""
    fabric, everything, truncated = pipeline.fabric, slice(None), values >> ignored_bits << ignored_bits
    # Low bits that are zero throughout the table must stay so.
    zeros, steps = trailing_zeros(truncated), np.unique(np.diff(values))
    straight = len(steps) == 1 and steps[0] > 0
    if fabric.in_ram(len(values)) and not straight:
        rows = bit_columns(truncated >> zeros, max(0, width - zeros))
        return [(Heap.binary(lookup(pipeline, name, address, rows)), 1 << zeros)]
    split = best_split(truncated >> zeros, everything, width=width - zeros, lut_inputs=fabric.lut_inputs, whole=True)
    if straight:
        line = Split.of(values, everything, ShiftLine(tuple(signed_digits(int(steps[0])))))
        if line.adder_luts(width) < split.luts(width - zeros, fabric.lut_inputs):
            split, zeros = line, 0
    return [(heap, 1 << zeros) for heap in _terms(pipeline, name, address, split)]


def trailing_zeros(values: Ints) -> int:
    """How many low bits are zero in every value."""
    used = int(np.bitwise_or.reduce(values))
    return (used & -used or 1).bit_length() - 1
