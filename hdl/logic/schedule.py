"""Choosing a compressor tree: which counters and carry chains to use in each layer, at the least area.

A heap is known here only by its heights, the number of bits of each weight 1, 2, 4 …
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from .fabric import Fabric

Heights = tuple[int, ...]
Operands = tuple[int, ...]  # how many bits a counter takes from a column and from those above it
FULL, HALF = (3,), (2,)
# Three full adders in a row. They leave one sum and three carries, and take five 4-input LUTs in two levels, not six.
THREE_ADDERS = (7,)
_BEAM = 24
# Each style lists counters in order of preference. The search picks one style for each layer.
_STYLES: dict[int, list[tuple[Operands, ...]]] = {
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
    shape: Operands
    copies: int
    outputs: int
    chain: bool = False

    @property
    def results(self) -> Operands:
        """How many bits one copy gives to its column and to those above it."""
        return (1, 3)[: self.outputs] if self.shape == THREE_ADDERS else (1,) * self.outputs


@dataclass(frozen=True)
class Layer:
    placements: tuple[Placement, ...]
    levels: int = 1

    def luts(self, fabric: Fabric) -> int:
        return sum(_luts(placed, fabric) for placed in self.placements)


@dataclass(frozen=True, kw_only=True)
class Leftover:
    """Lets a tree stop early: what each bit left will cost later, and the clock until which it must be kept anyway."""

    luts: float
    flip_flops: float
    due: int = 0


@dataclass(frozen=True)
class _State:
    heights: Heights
    luts: int = 0
    flip_flops: int = 0
    cycle: int = 0
    levels_used: float = 0
    layers: tuple[Layer, ...] = ()


def _place(free: list[int], column: int, shape: Operands, *, chain: bool = False) -> Iterator[Placement]:
    """As many counters of this shape as fit, or one chain, taken out of `free`."""
    if column + len(shape) > len(free):
        return
    copies = 1 if chain else min(free[column + offset] // need for offset, need in enumerate(shape))
    if copies:
        for offset, need in enumerate(shape):
            free[column + offset] -= copies * need
        largest = sum(need << offset for offset, need in enumerate(shape))
        yield Placement(column, shape, copies, min(largest.bit_length(), len(free) - column), chain)


def _counters(free: list[int], style: tuple[Operands, ...]) -> tuple[Placement, ...]:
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
    if fabric.has_luts and fabric.lut_inputs == 4 and fabric.depth >= 2 and max(heights) >= THREE_ADDERS[0] - 1:
        yield from (Layer(_counters(list(heights), style), 2) for style in ((THREE_ADDERS, FULL), (THREE_ADDERS,)))
        # Adding only the lowest column lets the one above it grow to seven bits.
        lowest = next(column for column, height in enumerate(heights) if height >= FULL[0])
        yield Layer(tuple(_place(list(heights), lowest, FULL)))
    if not chains:
        # Part of a layer, for when flip-flops are nearly as plentiful as LUTs.
        tallest = heights.index(max(heights))
        yield Layer(tuple(_place(list(heights), tallest, styles[0][0])))
    if chains and (last := _last_adder(heights, fabric)):
        yield last
    if chains and fabric.chain_overhead is not None:
        for shortest in (3, 5):
            free = list(heights)
            if adders := _chains(free, fabric, shortest):
                yield Layer(adders + _counters(free, styles[0]), fabric.chain_levels)


def _luts(placed: Placement, fabric: Fabric) -> int:
    if not placed.chain:
        return placed.copies * (sum(placed.results) + (placed.shape == THREE_ADDERS))
    if fabric.chain_overhead is None:
        return 2 * len(placed.shape)
    return len(placed.shape) + fabric.chain_overhead


def _close_cycle(state: _State, waiting_bits: int) -> _State:
    flip_flops = state.flip_flops + waiting_bits + sum(state.heights)
    return replace(state, flip_flops=flip_flops, cycle=state.cycle + 1, levels_used=0)


def _after(state: _State, layer: Layer, fabric: Fabric, waiting_bits: int) -> _State:
    if state.levels_used + layer.levels > fabric.depth:
        state = _close_cycle(state, waiting_bits)
    heights = list(state.heights)
    for placed in layer.placements:
        for offset, need in enumerate(placed.shape):
            heights[placed.column + offset] -= placed.copies * need
        for offset, bits in enumerate(placed.results):
            heights[placed.column + offset] += placed.copies * bits
    luts = state.luts + layer.luts(fabric)
    levels_used = state.levels_used + layer.levels
    return _State(tuple(heights), luts, state.flip_flops, state.cycle, levels_used, (*state.layers, layer))


@cache
def schedule(
    heights: Heights, fabric: Fabric, *, levels_used: float = 0, waiting_bits: int = 0, leftover: Leftover | None = None
) -> tuple[Layer, ...]:
    """The layers of least area that a beam search finds.

    `waiting_bits` are registered elsewhere for as long as the tree takes. Without `leftover`, the layers end at a
    binary number.
    """
    price = leftover or Leftover(luts=0, flip_flops=0)

    def cost(state: _State) -> float:
        return fabric.area(state.luts, state.flip_flops)

    def total(state: _State) -> float:
        if leftover is None and max(state.heights) > 1:
            return float("inf")
        while state.levels_used or state.cycle < price.due:
            state = _close_cycle(state, waiting_bits)
        bits = sum(state.heights)
        return fabric.area(state.luts + price.luts * bits, state.flip_flops + price.flip_flops * bits)

    def outlook(state: _State) -> float:
        bits = sum(state.heights)
        begun = state.levels_used / fabric.depth * (waiting_bits + bits)
        return fabric.area(
            state.luts + bits * (5 / 3 if fabric.lut_inputs == 4 else 1), state.flip_flops + begun + 2 * bits
        )

    best = _State(heights, levels_used=levels_used)
    beam, to_beat = [best], total(best)
    while beam:
        reached: dict[tuple[Heights, int, float], _State] = {}
        for state in beam:
            for layer in _options(state.heights, fabric, chains=leftover is None) if max(state.heights) > 1 else ():
                new = _after(state, layer, fabric, waiting_bits)
                key = (new.heights, new.cycle, new.levels_used)
                if layer.placements and cost(new) < min(to_beat, cost(reached[key]) if key in reached else to_beat):
                    reached[key] = new
        best = min([best, *reached.values()], key=total)
        to_beat = total(best)
        # Low heaps finish sooner and small ones cost less; neither order alone finds the best tree.
        lowest = sorted(reached.values(), key=lambda state: (sorted(state.heights, reverse=True), cost(state)))
        beam = list(dict.fromkeys(sorted(reached.values(), key=outlook)[:_BEAM] + lowest[:_BEAM]))
    return best.layers
