"""The compressor tree that serves `T_i`, `Q` and every sum."""

from collections.abc import Iterable
from dataclasses import replace

from amaranth import Cat, Const, Value

from stochadc.model.compiler.shift_line import signed_digits

from .adder_tree import adder_tree
from .bits import gather, join, majority
from .heap import Heap, Layout
from .pipeline import Held, Pipeline
from .schedule import THREE_ADDERS, Layer, Leftover, Placement, schedule


def combine(pipeline: Pipeline, name: str, terms: Iterable[tuple[Heap, int]]) -> Heap:
    """`Σ heap × factor` as one heap. Constant factors are only shifts and inversions."""
    parts, columns, ready, offset = [], list[int](), list[float](), 0
    for heap, factor in terms:
        offset += factor * heap.layout.offset
        for shift, subtracted in (digits := signed_digits(factor)):
            bits = pipeline.fetch(heap.bits)
            shifted = [column + shift for column in heap.layout.columns]
            parts.append(~bits if subtracted else bits)
            columns += shifted
            # A bit that feeds several adders needs time for that. An adder is about four loads.
            spreading = pipeline.fabric.fan_out(4 * len(digits)) if len(digits) > 1 else 0
            ready += [time + spreading for time in heap.ready_in(pipeline.cycle)]
            offset -= sum(1 << column for column in shifted) if subtracted else 0
    ready = [min(time, pipeline.fabric.depth) for time in ready]
    return Heap(Layout(tuple(columns), offset=offset), pipeline.hold(name, join(parts)), tuple(ready))


def compress(pipeline: Pipeline, name: str, heap: Heap, *, width: int, leftover: Leftover) -> Heap:
    """Shrink a heap whose bits add up to less than `2**width`, for as long as that saves area."""
    if cells := pipeline.fabric.cells:
        return adder_tree(pipeline, cells, name, heap, width=width, to_binary=False, clocks=leftover.due)
    heights = _heights(heap.layout, width)
    layers = schedule(heights, pipeline.fabric, levels_used=pipeline.levels_used, leftover=leftover)
    return _build(pipeline, name, heap, layers, width)[-1]


def add_up(pipeline: Pipeline, name: str, heap: Heap, *, width: int, waiting_bits: int = 0) -> Held:
    """The heap's value modulo `2**width`, in binary. `waiting_bits` are registered elsewhere until it is ready."""
    return binary(pipeline, name, partial_sums(pipeline, name, heap, width=width, waiting_bits=waiting_bits)[-1], width)


def partial_sums(pipeline: Pipeline, name: str, heap: Heap, *, width: int, waiting_bits: int = 0) -> list[Heap]:
    """The heap before and after each layer of its tree. The last has no more than one bit of each weight."""
    if cells := pipeline.fabric.cells:
        return [heap, adder_tree(pipeline, cells, name, heap, width=width, to_binary=True, waiting_bits=waiting_bits)]
    if ones := [column for column in range(width) if heap.layout.offset >> column & 1]:
        bits = Cat(pipeline.fetch(heap.bits), ~Const(0, len(ones)))
        held = pipeline.hold(f"{name}_offset", bits, ones=(1 << len(bits)) - (1 << heap.layout.width))
        heap = Heap(Layout((*heap.layout.columns, *ones)), held)
    heights = _heights(heap.layout, width)
    layers = schedule(heights, pipeline.fabric, levels_used=pipeline.levels_used, waiting_bits=waiting_bits)
    return _build(pipeline, name, heap, layers, width)


def binary(pipeline: Pipeline, name: str, heap: Heap, width: int) -> Held:
    bits, columns = pipeline.fetch(heap.bits), heap.layout.columns
    return pipeline.hold(name, Cat(bits[columns.index(c)] if c in columns else Const(0, 1) for c in range(width)))


def _heights(layout: Layout, width: int) -> tuple[int, ...]:
    return tuple(layout.columns.count(column) for column in range(width))


def _build(pipeline: Pipeline, name: str, heap: Heap, layers: tuple[Layer, ...], width: int) -> list[Heap]:
    channels, heaps = heap.layout.channels, [heap]
    for number, layer in enumerate(layers):
        pipeline.spend(layer.levels, luts=channels * layer.luts(pipeline.fabric))
        bits = pipeline.fetch(heap.bits)
        free = [[k for k, c in enumerate(heap.layout.columns) if c == column] for column in range(width)]
        made: list[tuple[int, Value]] = []
        # Beside a carry chain there is time to spare.
        level = pipeline if any(placed.chain for placed in layer.placements) else pipeline.lut_level(f"{name}{number}")
        for index, placed in enumerate(layer.placements):
            operands = []
            for column, need in enumerate(placed.shape, placed.column):
                taken, free[column] = free[column][: need * placed.copies], free[column][need * placed.copies :]
                # Neighbouring bits meet in one counter, which keeps the wires short.
                operands.append([gather(bits, taken[k::need], channels) for k in range(need)])
            label = f"{name}{number}_{index}"
            if placed.chain:
                results = _chain(pipeline, label, operands)
            elif placed.shape == THREE_ADDERS:
                results = _three_adders(pipeline.kept(f"{label}_first"), level, label, operands[0])
            else:
                results = _counter(level, label, operands, placed)
            made += enumerate(results[: placed.outputs], placed.column)
        # Bits that sat this layer out go first, so the next layer takes them before they cost a flip-flop.
        waiting = [(column, gather(bits, rest, channels)) for column, rest in enumerate(free) if rest]
        groups = sorted(waiting + made, key=lambda group: group[0])
        columns = tuple(column for column, value in groups for _ in range(len(value) // channels))
        ones = sum(
            (heap.bits.ones >> k & 1) << columns.index(column) + place
            for column, rest in enumerate(free if heap.bits.ones else [])
            for place, k in enumerate(rest)
        )
        held = pipeline.hold(f"{name}{number}", join(value for _, value in groups), ones=ones)
        heap = Heap(replace(heap.layout, columns=columns), held)
        heaps.append(heap)
    return heaps


def _counter(pipeline: Pipeline, name: str, operands: list[list[Value]], placed: Placement) -> list[Value]:
    """A generalized parallel counter, as full and half adders that together fit one LUT for each output."""
    results, carries = [], list[Value]()
    for offset in range(placed.outputs):
        own = operands[offset] if offset < len(operands) else []
        column = [pipeline.wire(f"{name}_in{offset}{k}", bit) for k, bit in enumerate(own)] + carries
        carries = []
        while len(column) > 1:
            (a, b, *c), column = column[:3], column[3:]
            label = f"{offset}{len(carries)}"
            column.append(pipeline.wire(f"{name}_sum{label}", a ^ b ^ c[0] if c else a ^ b))
            carries.append(pipeline.wire(f"{name}_carry{label}", majority(a, b, c[0]) if c else a & b))
        results.append(column[0])
    return results


def _three_adders(first: Pipeline, second: Pipeline, name: str, operands: list[Value]) -> list[Value]:
    """The sum and the carries. The two sums in between need no LUTs: each is `parity` and one more bit."""
    a, b, c, d = (first.wire(f"{name}_in{k}", bit) for k, bit in enumerate(operands[:4]))
    e, f, g = (second.wire(f"{name}_in{k}", bit) for k, bit in enumerate(operands[4:], 4))
    parity, carry = first.wire(f"{name}_parity", a ^ b ^ c ^ d), first.wire(f"{name}_carry", majority(a, b, c))
    fourth = second.wire(f"{name}_fourth", operands[3])
    carries = Cat(carry, majority(fourth, e, parity ^ fourth), majority(f, g, parity ^ e))
    return [second.wire(f"{name}_sum", parity ^ e ^ f ^ g), second.wire(f"{name}_carries", carries)]


def _chain(pipeline: Pipeline, name: str, operands: list[list[Value]]) -> list[Value]:
    """An adder of two rows, which synthesis puts on the carry chain."""
    first, second = (Cat(bits[row] if row < len(bits) else Const(0, 1) for bits in operands) for row in (0, 1))
    # A bit put in above the rows and taken out again changes nothing, but brings the carry out through the chain's
    # own LUT. It goes in one row only: nextpnr's router can loop for ever on a cell that has the same net twice.
    marker = first[-1] if pipeline.fabric.slow_carry_out else Const(0, 1)
    total = Cat(first, marker) + second
    if len(operands[0]) == 3:
        total += operands[0][2]
    *sums, top = pipeline.wire(f"{name}_total", total[: len(first) + 1])
    return [*sums, top ^ marker if pipeline.fabric.slow_carry_out else top]
