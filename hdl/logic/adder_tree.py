# amaranth: UnusedElaboratable=no
"""The compressor tree in standard cells: rows of adders, and a register only where the clock period runs out."""

import operator
from functools import reduce
from itertools import groupby

from amaranth import Const, Value

from .adders import AdderRow
from .bits import join
from .cells.adder_schedule import Adder, Bit, adder_schedule
from .cells.costs import CellCosts
from .heap import Heap, Layout
from .pipeline import Pipeline


def adder_tree(
    pipeline: Pipeline,
    costs: CellCosts,
    name: str,
    heap: Heap,
    *,
    width: int,
    to_binary: bool,
    clocks: int = 0,
    waiting_bits: int = 0,
) -> Heap:
    """Add the heap's bits modulo `2**width`: down to one bit of each weight if `to_binary`, and else to two at most.

    With `clocks`, stop at the start of that clock from now, wherever the tree has got to.
    """
    channels, offset = heap.layout.channels, 0 if to_binary else heap.layout.offset
    constant = (heap.layout.offset - offset) % (1 << width)
    ready, depth = heap.ready_in(pipeline.cycle), pipeline.fabric.depth
    bits = [Bit(ready[number], number, column) for number, column in enumerate(heap.layout.columns)]
    schedule = adder_schedule(
        bits, constant, costs, depth=depth, width=width, to_binary=to_binary, clocks=clocks, waiting_bits=waiting_bits
    )
    for clock, filled in enumerate(schedule):
        vector = pipeline.fetch(heap.bits)
        values: dict[int, Value] = {k: vector.word_select(k, channels) for k in range(len(heap.layout.columns))}
        for (layer, kind), row in groupby(sorted(filled.adders, key=_row), _row):
            _add_row(pipeline, f"{name}{clock}_layer{layer}_{kind}", list(row), values)
        pipeline.adder_area += channels * sum(adder.area for adder in filled.adders)
        left = [(bit.column, bit.ready, values[bit.number]) for bit in filled.bits]
        if filled.finished:
            left += [(column, 0, ~Const(0, channels)) for column in range(width) if filled.constant >> column & 1]
        columns, times, parts = zip(*left, strict=True) if left else ((), (), ())
        pipeline.levels_used = max((pipeline.levels_used, *times))
        heap = Heap(Layout(columns, channels, offset), pipeline.hold(f"{name}{clock}", join(parts)), times)
        if not filled.finished:
            pipeline.time = (pipeline.cycle + 1, 0)
    return heap


def _row(adder: Adder) -> tuple[int, str]:
    """Adders of one layer and one kind make one vector operation."""
    kind = ("single", "half", "full")[len(adder.inputs) - 1]
    return adder.sum.layer, kind + "_plus_one" * adder.plus_one + ("_gates" * adder.in_gates if adder.carry else "_top")


def _in_gates(pipeline: Pipeline, name: str, operands: list[Value], like: Adder) -> tuple[Value, Value]:
    """The sums and the carries. The last operand is the latest, so it passes the fewest gates."""
    if len(operands) == 3:
        a, b, c = (pipeline.wire(f"{name}_{port}", operand) for port, operand in zip("abc", operands, strict=True))
        differ = pipeline.wire(f"{name}_differ", a ^ b)
        total, carry = differ ^ c, a & b | differ & c
    else:
        parity = reduce(operator.xor, operands)
        total = ~parity if like.plus_one else parity
        carry = reduce(operator.or_ if like.plus_one else operator.and_, operands)
    return pipeline.wire(f"{name}_sum", total), pipeline.wire(f"{name}_carry", carry) if like.carry else carry


def _add_row(pipeline: Pipeline, name: str, row: list[Adder], values: dict[int, Value]) -> None:
    operands = [join(values[bit.number] for bit in bits) for bits in zip(*(adder.inputs for adder in row), strict=True)]
    if not row[0].in_gates:
        pipeline.m.submodules[name] = cells = AdderRow(name, operands)
        sums, carries = cells.sum, cells.carry
    else:
        sums, carries = _in_gates(pipeline, name, operands, row[0])
    channels = len(sums) // len(row)
    for place, adder in enumerate(row):
        values[adder.sum.number] = sums.word_select(place, channels)
        if adder.carry:
            values[adder.carry.number] = carries.word_select(place, channels)
