"""The few areas and delays of a cell library by which the datapath is laid out."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from stochadc.hdl.logic.liberty.cells import INPUT_DELAY, Cell, Library

from .and_or_tree import and_or_trees

# A level of logic is what one LUT would do: about three gates, each as slow as an inverter that drives four more.
GATES_PER_LEVEL = 3
# In NAND gates, for a library that has no such cell. A full adder's majority shares gates with its XORs.
_XOR_GATES, _MAJORITY_GATES = 3.0, 1.5
# From one carry to the next, through an AND-OR-invert gate and at times an inverter.
_CARRY_LEVELS = 0.5


class AdderCost(NamedTuple):
    area: float
    sum: float
    carry: float
    head_start: float = 0  # the delays are from a full adder's last input, and its other two take this much longer


class GateCost(NamedTuple):
    area: float
    delay: float


@dataclass(frozen=True, kw_only=True)
class CellCosts:
    """Areas are in µm², and delays in levels of logic."""

    level_ns: float
    register_ns: float  # from the clock to a flip-flop's output, and the next one's setup time
    input_delay: float  # by which an input comes after a flip-flop's output would; less than zero if before
    full_adder: AdderCost
    half_adder: AdderCost
    full_gates: AdderCost  # the same in gates: larger, but quicker with its carry
    half_gates: AdderCost
    flip_flop: float
    nand: float
    xor: float
    xor_delay: float
    and_or: tuple[GateCost, ...]  # one bit of an OR of 1, 2, 3 … ANDs
    active_low: bool  # whether adders and selectors take inverted bits, which spares an inverter for each comparator

    @classmethod
    @cache
    def of(cls, library: Library, *, active_low: bool = False) -> "CellCosts":
        slew, gate_ns = library.typical_slew, library.inverter.delay(library.typical_slew, library.typical_load)
        level_ns, flip_flop = GATES_PER_LEVEL * gate_ns, library.flip_flop
        nand_cell, xor_cell = library.gate(lambda a, b: ~(a & b)), library.gate(lambda a, b: a ^ b)
        nand = nand_cell.area if nand_cell else 2 * library.inverter.area
        xor = xor_cell.area if xor_cell else _XOR_GATES * nand
        light, *_, heavy = (
            _input_loads(library, library.full_adder) if library.full_adder else [library.typical_load] * 2
        )

        def delay(cell: Cell, output: int, load: float) -> float:
            """In a chain of such cells, where each has the transition time of the one before."""
            pin, settled = cell.outputs[output], slew
            for _ in range(4):
                settled = cell.slew(settled, load, output=pin)
            return cell.delay(settled, load, output=pin) / level_ns

        def adder(cell: Cell | None, as_gates: AdderCost, load: float) -> AdderCost:
            return AdderCost(cell.area, delay(cell, 0, load), delay(cell, 1, load)) if cell else as_gates

        xor_delay = delay(xor_cell, 0, library.typical_load) if xor_cell else 1
        # In an adder, an XOR drives one more and a small gate.
        sum_delay = delay(xor_cell, 0, 1.4 * _input_loads(library, xor_cell)[0]) if xor_cell else xor_delay
        full_gates = AdderCost(2 * xor + _MAJORITY_GATES * nand, sum_delay, _CARRY_LEVELS, sum_delay)
        half_gates = AdderCost(xor + 1.5 * nand, sum_delay, _CARRY_LEVELS)
        full_adder = adder(library.full_adder, full_gates, light)
        # A cell's last input is its lightest, and the cell before takes longer to drive either of the others.
        head_start = full_adder.head_start + adder(library.full_adder, full_gates, heavy).sum - full_adder.sum
        # The last adder of a clock drives only a flip-flop, and so is quicker.
        spared = full_adder.sum - adder(library.full_adder, full_gates, *_input_loads(library, flip_flop)).sum
        to_output_ns = flip_flop.delay(slew, light)
        return cls(
            level_ns=level_ns,
            register_ns=to_output_ns + flip_flop.setup(slew, slew) - spared * level_ns,
            input_delay=(INPUT_DELAY - to_output_ns) / level_ns,
            full_adder=full_adder._replace(head_start=head_start),
            half_adder=adder(library.half_adder, half_gates, library.typical_load),
            full_gates=full_gates,
            half_gates=half_gates,
            flip_flop=flip_flop.area,
            nand=nand,
            xor=xor,
            xor_delay=xor_delay,
            and_or=tuple(
                GateCost(tree.area, tree.ns / level_ns) for tree in and_or_trees(library, active_low).values()
            ),
            active_low=active_low,
        )

    def depth(self, mhz: float) -> float:
        """The levels of logic in one clock, but never fewer than the longest step that cannot be cut."""
        adders = (adder.sum + adder.head_start for adder in (self.full_adder, self.full_gates))
        return max((1000 / mhz - self.register_ns) / self.level_ns, 2, *adders)


def _input_loads(library: Library, cell: Cell) -> list[float]:
    return sorted(cell.capacitance(pin) + library.wire(1) for pin in cell.inputs)
