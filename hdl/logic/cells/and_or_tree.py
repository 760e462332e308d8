"""The cheapest tree of a library's cells for an OR of two-input ANDs, which is most of a `vote` core.

ABC's own trees for it are up to a fifth larger.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import NamedTuple

from stochadc.hdl.logic.liberty.cells import Cell, Library, truth_tables

MOST_WAYS = 32
# The ANDs and the plain inputs of each kind of AND-OR-invert gate. (1, 0) is a NAND, and (0, 2) a NOR.
_AND_OR_INVERTS = ((1, 0), (2, 0), (3, 0), (1, 1), (2, 1), (0, 2), (0, 3), (0, 4))
# Delay costs flip-flops later on. This many inverters of area are worth one inverter's delay.
_PRICE_OF_DELAY = 0.1


@dataclass(frozen=True, eq=False)
class Tree:
    """A gate whose first inputs are `products` pairs of a bit and its select, and whose others are trees."""

    cell: Cell
    products: int
    branches: tuple["Tree", ...]
    area: float
    ns: float

    @property
    def ways(self) -> int:
        return self.products + sum(branch.ways for branch in self.branches)

    @property
    def cells(self) -> dict[str, Cell]:
        return reduce(operator.or_, (branch.cells for branch in self.branches), {self.cell.name: self.cell})


class _Gate(NamedTuple):
    cell: Cell
    products: int
    ns: float


@cache
def and_or_trees(library: Library, active_low: bool = False) -> dict[int, Tree]:
    """By the number of ANDs. It is empty for a library without the two-input gate that they need.

    If `active_low`, the trees take the inverses of the bits and the selects, and so have ORs in place of ANDs.
    """
    gate_for = partial(_gate, library, active_low)
    price = _PRICE_OF_DELAY * library.inverter.area / library.inverter.delay(library.typical_slew, library.typical_load)
    # These give the inverse of an OR of ANDs from plain ones, and the NANDs give a plain one from inverses.
    inverting = [gate_for(partial(_and_or_invert, ands), 2 * ands + rest, ands) for ands, rest in _AND_OR_INVERTS]
    nands = [gate_for(lambda *bits: ~reduce(operator.and_, bits), inputs) for inputs in (2, 3, 4)]
    inverter = gate_for(operator.invert, 1)
    if not (nands[0] and inverter):
        return {}
    best: dict[tuple[int, bool], Tree] = {}

    def cost(trees: tuple[Tree, ...]) -> float:
        return sum(tree.area for tree in trees) + price * max((tree.ns for tree in trees), default=0)

    @cache
    def split(ways: int, parts: int, inverted: bool) -> tuple[Tree, ...]:
        """The cheapest trees, so many of them, that together have `ways` ANDs."""
        if parts < 2:
            return (best[ways, inverted],) if parts else ()
        sizes = range(1, ways // parts + 1)
        return min(((best[size, inverted], *split(ways - size, parts - 1, inverted)) for size in sizes), key=cost)

    def on_top(gate: _Gate, branches: tuple[Tree, ...]) -> tuple[Tree]:
        area, ns = sum(tree.area for tree in branches), max((tree.ns for tree in branches), default=0)
        return (Tree(gate.cell, gate.products, branches, area + gate.cell.area, ns + gate.ns),)

    for ways in range(1, MOST_WAYS + 1):
        found: dict[bool, list[tuple[Tree]]] = {True: [], False: []}
        for inverted, gates in ((True, inverting), (False, nands)):
            for gate in filter(None, gates):
                left, parts = ways - gate.products, len(gate.cell.inputs) - 2 * gate.products
                if left == parts or 0 < parts < left:
                    found[inverted].append(on_top(gate, split(left, parts, not inverted)))
        for inverted in found:
            through_inverter = [on_top(inverter, tree) for tree in found[not inverted]]
            [best[ways, inverted]] = min(found[inverted] + through_inverter, key=cost)
    return {ways: tree for (ways, inverted), tree in best.items() if inverted == active_low}


def _and_or_invert(ands: int, *bits: int) -> int:
    return ~reduce(operator.or_, [*(bits[2 * k] & bits[2 * k + 1] for k in range(ands)), *bits[2 * ands :]])


def _gate(library: Library, dual: bool, function: Callable[..., int], inputs: int, products: int = 0) -> _Gate | None:
    """The smallest cell with this function, or its `dual`, and its delay into one more like it."""
    wanted = (lambda *bits: ~function(*map(operator.invert, bits))) if dual else function
    for cell in library.with_truth(truth_tables(wanted, inputs), inputs):
        load = max(map(cell.capacitance, cell.inputs)) + library.wire(1)
        return _Gate(cell, products, cell.delay(library.typical_slew, load))
    return None
