"""Choosing a tree of adder cells by timing: each adder takes the three earliest bits of a column.

Every full adder removes one bit, so all such trees have the same area. This one is quick, so it leaves the fewest bits
for the registers when the clock period runs out.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .cell_costs import GATES_PER_LEVEL, AdderCost, CellCosts


class Bit(NamedTuple):
    ready: float
    number: int
    column: int
    layer: int = 0  # the adders on the longest way to it


@dataclass(frozen=True)
class Adder:
    inputs: tuple[Bit, ...]
    plus_one: bool  # whether it also adds a constant one
    sum: Bit
    carry: Bit | None  # the top column has none


@dataclass(frozen=True)
class Clock:
    """One clock's adders, and the bits and the constant that are left."""

    adders: list[Adder]
    bits: list[Bit]
    constant: int
    finished: bool


def fill_clock(
    bits: Iterable[Bit], constant: int, costs: CellCosts, *, depth: float, width: int, to_binary: bool
) -> Clock:
    """As many adders as fit in `depth` levels. Without `to_binary`, a column may end with two bits."""
    columns: list[list[Bit]] = [[] for _ in range(width + 1)]
    number = 0
    for bit in bits:
        columns[min(bit.column, width)].append(bit)
        number = max(number, bit.number + 1)
    # The bits that will ever pass through each column. An even number needs one half adder, which is best put first.
    totals = [0]
    for column in range(width):
        totals.append(len(columns[column]) + (constant >> column & 1) + totals[-1] // 2)
    adders, finished = [], True
    for column, waiting in enumerate(columns[:width]):
        heapq.heapify(waiting)
        half = to_binary and totals[column + 1] % 2 == 0
        while len(waiting) >= (count := 3 - half - (plus_one := bool(constant >> column & 1))):
            cost = _cost(costs, count)
            inputs = tuple(heapq.heappop(waiting) for _ in range(count))
            start = max(inputs[-1].ready, inputs[1].ready + costs.heavy_input) if count == 3 else inputs[-1].ready
            layer = 1 + max(bit.layer for bit in inputs)
            if start + max(cost.sum, cost.carry) > depth:
                waiting += inputs
                finished = False
                break
            total, carry = Bit(start + cost.sum, number, column, layer), None
            heapq.heappush(waiting, total)
            if column + 1 < width:
                columns[column + 1].append(carry := Bit(start + cost.carry, number + 1, column + 1, layer))
            adders.append(Adder(inputs, plus_one, total, carry))
            number, half, constant = number + 2, False, constant & ~(1 << column)
    return Clock(adders, [bit for waiting in columns[:width] for bit in sorted(waiting)], constant, finished)


def _cost(costs: CellCosts, inputs: int) -> AdderCost:
    # One bit plus one is its inverse, and the bit itself as the carry.
    inverter = AdderCost(costs.nand, 1 / GATES_PER_LEVEL, 1 / GATES_PER_LEVEL)
    return (inverter, costs.half_adder, costs.full_adder)[inputs - 1]


def area_of(adder: Adder, costs: CellCosts) -> float:
    return _cost(costs, len(adder.inputs)).area if adder.carry else (len(adder.inputs) - 1) * costs.xor
