# amaranth: UnusedElaboratable=no
"""The compressor tree in standard cells: rows of adders, and a register only where the clock period runs out."""

import operator
from functools import reduce
from itertools import count, groupby

from amaranth import Const, Value

from .adder_schedule import Adder, Bit, area_of, fill_clock
from .adders import AdderRow
from .bits import join
from .cell_costs import CellCosts
from .heap import Heap, Layout
from .pipeline import Pipeline


def adder_tree(
    pipeline: Pipeline, costs: CellCosts, name: str, heap: Heap, *, width: int, to_binary: bool, clocks: int = 0
) -> Heap:
    """Add the heap's bits modulo `2**width`: down to one bit of each weight if `to_binary`, and else to two at most.

    With `clocks`, stop at the start of that clock from now, wherever the tree has got to.
    """
    channels, offset = heap.layout.channels, 0 if to_binary else heap.layout.offset
    constant = (heap.layout.offset - offset) % (1 << width)
    for clock in count():
        if clocks and clock == clocks:
            break
        vector, ready = pipeline.fetch(heap.bits), heap.ready_in(pipeline.cycle)
        bits = [Bit(ready[number], number, column) for number, column in enumerate(heap.layout.columns)]
        filled = fill_clock(bits, constant, costs, depth=pipeline.fabric.depth, width=width, to_binary=to_binary)
        values: dict[int, Value] = {bit.number: vector.word_select(bit.number, channels) for bit in bits}
        for (layer, kind), row in groupby(sorted(filled.adders, key=_row), _row):
            _add_row(pipeline, f"{name}{clock}_layer{layer}_{kind}", list(row), values)
        pipeline.adder_area += channels * sum(area_of(adder, costs) for adder in filled.adders)
        left, constant = [(bit.column, bit.ready, values[bit.number]) for bit in filled.bits], filled.constant
        if filled.finished:
            left += [(column, 0, ~Const(0, channels)) for column in range(width) if constant >> column & 1]
        columns, times, parts = zip(*left, strict=True) if left else ((), (), ())
        pipeline.levels_used = max((pipeline.levels_used, *times))
        heap = Heap(Layout(columns, channels, offset), pipeline.hold(f"{name}{clock}", join(parts)), times)
        if filled.finished:
            break
        pipeline.close_cycle()
    return heap


def _row(adder: Adder) -> tuple[int, str]:
    """Adders of one layer and one kind make one vector operation."""
    kind = ("single", "half", "full")[len(adder.inputs) - 1]
    return adder.sum.layer, kind + "_plus_one" * adder.plus_one + "_top" * (not adder.carry)


def _add_row(pipeline: Pipeline, name: str, row: list[Adder], values: dict[int, Value]) -> None:
    operands = [join(values[bit.number] for bit in bits) for bits in zip(*(adder.inputs for adder in row), strict=True)]
    if row[0].carry and not row[0].plus_one:
        pipeline.m.submodules[name] = cells = AdderRow(name, operands)
        sums, carries = cells.sum, cells.carry
    else:
        parity = reduce(operator.xor, operands)
        sums = carries = pipeline.wire(f"{name}_sum", ~parity if row[0].plus_one else parity)
        if row[0].carry:
            carries = pipeline.wire(f"{name}_carry", reduce(operator.or_, operands))
    channels = len(sums) // len(row)
    for place, adder in enumerate(row):
        values[adder.sum.number] = sums.word_select(place, channels)
        if adder.carry:
            values[adder.carry.number] = carries.word_select(place, channels)
