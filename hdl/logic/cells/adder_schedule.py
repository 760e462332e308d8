"""Choosing a tree of adder cells by timing: each adder takes the three earliest bits of a column.

Every full adder removes one bit, so all such trees have the same area. This one is quick, so it leaves the fewest bits
for the registers when the clock period runs out.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from .costs import GATES_PER_LEVEL, AdderCost, CellCosts

_QUICK_ADDERS = (0, 1, 2, 4)  # in each column; each of these is tried
_NEXT_STEP = 2 / GATES_PER_LEVEL
_BESIDE_THE_SUM = 3  # bits that wait for it, such as the valid flag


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
    in_gates: bool  # if not, it is the library's adder cell
    area: float


@dataclass(frozen=True)
class Clock:
    """One clock's adders, and the bits and the constant that are left."""

    adders: list[Adder]
    bits: list[Bit]
    constant: int
    finished: bool


def adder_schedule(
    bits: list[Bit],
    constant: int,
    costs: CellCosts,
    *,
    depth: float,
    width: int,
    to_binary: bool,
    clocks: int,
    waiting_bits: int,
) -> list[Clock]:
    """Each clock's adders, up to `clocks` unless that is 0.

    Gates replace cells where they save enough registers, here or for the `waiting_bits` elsewhere.
    """

    def schedule(quick: int) -> list[Clock]:
        fill = partial(_fill_clock, costs=costs, depth=depth, width=width, to_binary=to_binary, quick=quick)
        filled = [fill(bits, constant)]
        while not filled[-1].finished and len(filled) != clocks:
            registered = [Bit(0, number, bit.column) for number, bit in enumerate(filled[-1].bits)]
            filled.append(fill(registered, filled[-1].constant))
            if not (filled[-1].adders or filled[-1].finished):
                raise ValueError(f"not one adder fits in {depth:g} levels of logic")
        return filled

    def area(filled: list[Clock]) -> float:
        end = max((bit.ready for bit in filled[-1].bits), default=0)
        # A result that leaves no time for what follows is registered as well.
        held = filled if end + _NEXT_STEP > depth else filled[:-1]
        waiting = waiting_bits * (len(filled) + end / depth)
        flip_flops = waiting + sum(len(clock.bits) + _BESIDE_THE_SUM for clock in held)
        return sum(adder.area for clock in filled for adder in clock.adders) + flip_flops * costs.flip_flop

    return min(map(schedule, _QUICK_ADDERS if to_binary else [0]), key=area)


def _fill_clock(
    bits: Iterable[Bit], constant: int, costs: CellCosts, *, depth: float, width: int, to_binary: bool, quick: int
) -> Clock:
    """As many adders as fit in `depth` levels. Without `to_binary`, a column may end with two bits.

    The last `quick` adders of each column, through which the last carries ripple, are built from gates.
    """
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
        half, to_come, top = to_binary and totals[column + 1] % 2 == 0, totals[column + 1] // 2, column + 1 == width
        while len(waiting) >= (count := 3 - half - (plus_one := bool(constant >> column & 1))):
            in_gates = plus_one or top or to_come <= quick
            cost = _cost(costs, count, in_gates)
            inputs = tuple(heapq.heappop(waiting) for _ in range(count))
            start = max(inputs[-1].ready, inputs[1].ready + cost.head_start) if count == 3 else inputs[-1].ready
            layer = 1 + max(bit.layer for bit in inputs)
            if start + max(cost.sum, cost.carry) > depth:
                waiting += inputs
                finished = False
                break
            total, carry = Bit(start + cost.sum, number, column, layer), None
            heapq.heappush(waiting, total)
            if not top:
                columns[column + 1].append(carry := Bit(start + cost.carry, number + 1, column + 1, layer))
            area = (count - 1) * costs.xor if top else cost.area
            adders.append(Adder(inputs, plus_one, total, carry, in_gates, area))
            number, half, to_come, constant = number + 2, False, to_come - 1, constant & ~(1 << column)
    return Clock(adders, [bit for waiting in columns[:width] for bit in sorted(waiting)], constant, finished)


def _cost(costs: CellCosts, inputs: int, in_gates: bool) -> AdderCost:
    # One bit plus one is its inverse, and the bit itself as the carry.
    inverter = AdderCost(costs.nand, 1 / GATES_PER_LEVEL, 1 / GATES_PER_LEVEL)
    adders = (costs.half_gates, costs.full_gates) if in_gates else (costs.half_adder, costs.full_adder)
    return (inverter, *adders)[inputs - 1]
