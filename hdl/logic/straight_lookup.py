"""A table in logic as a line of shifts and additions, a table of what is left, and saturation at its ends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.shift_line import ShiftLine, lines_near

from .compressor import add_up, combine
from .diagram import diagram_of
from .heap import Heap, Layout
from .lookup import bit_columns, logic_lookup
from .pipeline import Held, Pipeline

# Making a diagram is slow, so it is done only for the splits whose rest changes least often.
_SHORTLIST = 5
_LUTS_PER_CHANGE = 0.3


@dataclass(frozen=True, eq=False)
class Split:
    """`values[address] = (line + offset >> guard bits) + rest[address]`, for the addresses in `used`."""

    line: ShiftLine
    offset: int
    rest: Ints
    used: slice

    @classmethod
    def of(cls, values: Ints, used: slice, line: ShiftLine, bias: int) -> "Split":
        rest = values - (line.values(len(values)) + bias >> line.guard_bits)
        floor = int(rest[used].min())
        return cls(line, bias + (floor << line.guard_bits), rest - floor, used)

    @cached_property
    def rest_bits(self) -> int:
        return int(self.rest[self.used].max()).bit_length()

    @property
    def adder_luts(self) -> int:
        return 2 * (self.line.summands(len(self.rest)) + self.rest_bits) if self.line.terms else 0

    def rough_luts(self) -> float:
        return self.adder_luts + _LUTS_PER_CHANGE * np.count_nonzero(np.diff(self.rest[self.used]))

    def luts(self, lut_inputs: int) -> int:
        return self.adder_luts + diagram_of(bit_columns(self.rest, self.rest_bits), lut_inputs, self.used).luts


def best_split(values: Ints, used: slice, lut_inputs: int) -> Split:
    """The split that takes the fewest LUTs. The plain table is one too, with no line."""
    splits = [
        min((Split.of(values, used, line, bias) for bias in range(1 << line.guard_bits)), key=Split.rough_luts)
        for line in lines_near(values[used], len(values))
    ]
    simplest = sorted(splits, key=lambda split: split.adder_luts)[:2]
    shortlist = [Split(ShiftLine(), 0, values, used), *simplest, *sorted(splits, key=Split.rough_luts)[:_SHORTLIST]]
    return min(dict.fromkeys(shortlist), key=lambda split: split.luts(lut_inputs))


def straight_lookup(pipeline: Pipeline, name: str, address: Held, split: Split, width: int) -> Held:
    """The table's entry, of `width` bits. Addresses that the split does not use give anything."""
    line, guard = split.line, split.line.guard_bits
    if not line.terms:
        return logic_lookup(pipeline, name, address, bit_columns(split.rest, width), split.used)
    rest = logic_lookup(pipeline, f"{name}_rest", address, bit_columns(split.rest, split.rest_bits), split.used)
    terms = [(Heap(Layout(tuple(range(guard, guard + split.rest_bits)), offset=split.offset), rest), 1)]
    bits = pipeline.fetch(address)
    # The address's own bits need not wait for the rest, but each has several loads.
    ready = min(address.ready_in(pipeline.cycle) + pipeline.fabric.fan_out(4 * len(line.terms)), pipeline.levels_used)
    for shift, subtracted in line.terms:
        kept = bits[max(0, -shift) :]
        columns = tuple(range(max(0, shift), max(0, shift) + len(kept)))
        # Less a number is plus its inverse, less a constant.
        layout = Layout(columns, offset=-subtracted * sum(1 << column for column in columns))
        terms.append((Heap(layout, Held(name, pipeline.cycle, [~kept if subtracted else kept], ready)), 1))
    total = add_up(pipeline, name, combine(pipeline, f"{name}_terms", terms), width=width + guard)
    return pipeline.hold(f"{name}_whole", pipeline.fetch(total)[guard:])
