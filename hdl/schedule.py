"""Choosing a compressor tree: which counters and carry chains to use in each layer, at the least area.

A heap is known here only by its heights, the number of bits of each weight 1, 2, 4 …
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from .fabric import Fabric

Heights = tuple[int, ...]
Shape = tuple[int, ...]  # how many bits a counter takes from a column and from those above it
FULL, HALF = (3,), (2,)
_BEAM = 24
# Each style lists counters in order of preference. The search picks one style for each layer.
_STYLES: dict[int, list[tuple[Shape, ...]]] = {
    4: [(FULL,), (FULL, HALF), ((4,), FULL), ((4,), FULL, HALF)],
    6: [
        ((6,), (5, 1), (5,), (3, 2), FULL),
        ((6,), (5, 1)),
        ((5, 1), (6,)),
        ((6,), (5, 1), (5,), (4, 1), (3, 2), FULL, HALF),
        ((6,), (5,), (4,), FULL),
    ],
}


@dataclass(frozen=True)
class Placement:
    column: int
    shape: Shape
    copies: int
    outputs: int
    chain: bool = False


@dataclass(frozen=True)
class Layer:
    placements: tuple[Placement, ...]
    levels: int = 1


@dataclass(frozen=True)
class _State:
    heights: Heights
    cost: float = 0.0
    cycle: int = 0
    levels_used: int = 0
    layers: tuple[Layer, ...] = ()


def _place(free: list[int], column: int, shape: Shape, *, chain: bool = False) -> Iterator[Placement]:
    """As many counters of this shape as fit, or one chain, taken out of `free`."""
    if column + len(shape) > len(free):
        return
    copies = 1 if chain else min(free[column + offset] // need for offset, need in enumerate(shape))
    if copies:
        for offset, need in enumerate(shape):
            free[column + offset] -= copies * need
        largest = sum(need << offset for offset, need in enumerate(shape))
        yield Placement(column, shape, copies, min(largest.bit_length(), len(free) - column), chain)


def _counters(free: list[int], style: tuple[Shape, ...]) -> tuple[Placement, ...]:
    return tuple(placed for column in range(len(free)) for shape in style for placed in _place(free, column, shape))


def _chains(free: list[int], fabric: Fabric, shortest: int) -> tuple[Placement, ...]:
    """Two-row adders, with a carry in where there is a third bit, over every long enough run of columns."""
    placements: list[Placement] = []
    for column in range(len(free)):
        while True:
            reach = free[column : column + fabric.chain_bits]
            length = next((offset for offset, height in enumerate(reach) if height < 2), len(reach))
            if length < shortest:
                break
            placements += _place(free, column, (min(3, free[column]),) + (2,) * (length - 1), chain=True)
    return tuple(placements)


def _last_adder(heights: Heights, fabric: Fabric) -> Layer | None:
    lowest = next(column for column, height in enumerate(heights) if height > 1)
    shape = heights[lowest : lowest + fabric.chain_bits]
    if shape[0] > 3 or max(heights[lowest + 1 :], default=0) > 2:
        return None
    return Layer(tuple(_place(list(heights), lowest, shape, chain=True)), fabric.chain_levels)


def _options(heights: Heights, fabric: Fabric, *, chains: bool) -> Iterator[Layer]:
    styles = _STYLES[fabric.lut_inputs]
    for style in styles:
        yield Layer(_counters(list(heights), style))
    if chains and (last := _last_adder(heights, fabric)):
        yield last
    if chains and fabric.chain_overhead is not None:
        for shortest in (3, 5):
            free = list(heights)
            if adders := _chains(free, fabric, shortest):
                yield Layer(adders + _counters(free, styles[0]), fabric.chain_levels)


def _luts(placed: Placement, fabric: Fabric) -> int:
    if not placed.chain:
        return placed.copies * placed.outputs
    if fabric.chain_overhead is None:
        return 2 * len(placed.shape)
    return len(placed.shape) + fabric.chain_overhead


def _close_cycle(state: _State, fabric: Fabric, cycle_cost: float) -> _State:
    cost = state.cost + cycle_cost + fabric.flip_flop_cost * sum(state.heights)
    return replace(state, cost=cost, cycle=state.cycle + 1, levels_used=0)


def _after(state: _State, layer: Layer, fabric: Fabric, cycle_cost: float) -> _State:
    if state.levels_used + layer.levels > fabric.depth:
        state = _close_cycle(state, fabric, cycle_cost)
    heights = list(state.heights)
    for placed in layer.placements:
        for offset, need in enumerate(placed.shape):
            heights[placed.column + offset] -= placed.copies * need
        for offset in range(placed.outputs):
            heights[placed.column + offset] += placed.copies
    cost = state.cost + sum(_luts(placed, fabric) for placed in layer.placements)
    return _State(tuple(heights), cost, state.cycle, state.levels_used + layer.levels, (*state.layers, layer))


@cache
def schedule(
    heights: Heights,
    fabric: Fabric,
    *,
    levels_used: int = 0,
    cycle_cost: float = 0.0,
    bit_cost: float | None = None,
    cycles: int = 0,
) -> tuple[Layer, ...]:
    """The cheapest layers that a beam search finds. Costs are in LUTs.

    `cycle_cost` is what each clock of latency costs elsewhere. Without `bit_cost` the layers end at a binary number.
    With it they may stop early, at that price for each bit left, and the bits must in any case last `cycles` clocks.
    """

    def total(state: _State) -> float:
        if bit_cost is None and max(state.heights) > 1:
            return float("inf")
        while state.levels_used or state.cycle < cycles:
            state = _close_cycle(state, fabric, cycle_cost)
        return state.cost + (bit_cost or 0) * sum(state.heights)

    def outlook(state: _State) -> float:
        time = state.levels_used / fabric.depth * (cycle_cost + fabric.flip_flop_cost * sum(state.heights))
        return state.cost + time + sum(state.heights) * (3.0 if fabric.lut_inputs == 4 else 1.5)

    best = _State(heights, levels_used=levels_used)
    beam = [best]
    while beam:
        reached: dict[tuple[Heights, int, int], _State] = {}
        for state in beam:
            for layer in _options(state.heights, fabric, chains=bit_cost is None) if max(state.heights) > 1 else ():
                new = _after(state, layer, fabric, cycle_cost)
                key = (new.heights, new.cycle, new.levels_used)
                if layer.placements and new.cost < min(total(best), reached[key].cost if key in reached else 1e18):
                    reached[key] = new
        best = min([best, *reached.values()], key=total)
        # Low heaps finish sooner and small ones cost less; neither order alone finds the best tree.
        lowest = sorted(reached.values(), key=lambda state: (sorted(state.heights, reverse=True), state.cost))
        beam = list(dict.fromkeys(sorted(reached.values(), key=outlook)[:_BEAM] + lowest[:_BEAM]))
    return best.layers
