"""The few areas and delays of a cell library by which the datapath is laid out."""

from dataclasses import dataclass
from typing import NamedTuple

from .liberty.cells import INPUT_DELAY, Cell, Library

# A level of logic is what one LUT would do: about three gates, each as slow as an inverter that drives four more.
GATES_PER_LEVEL = 3
# In NAND gates, for a library that has no such cell. A full adder's majority shares gates with its XORs.
_XOR_GATES, _MAJORITY_GATES, _AND_OR_GATES = 3.0, 1.5, 2.5


class AdderCost(NamedTuple):
    area: float
    sum: float
    carry: float


@dataclass(frozen=True, kw_only=True)
class CellCosts:
    """Areas are in µm², and delays in levels of logic."""

    level_ns: float
    register_ns: float  # from the clock to a flip-flop's output, and the next one's setup time
    input_delay: float  # by which an input comes after a flip-flop's output would
    full_adder: AdderCost
    half_adder: AdderCost
    heavy_input: float  # the delays are into a full adder's lightest input, and its other two take this much longer
    flip_flop: float
    nand: float
    xor: float
    xor_delay: float
    select: float  # one bit's share of an AND-OR tree

    @classmethod
    def of(cls, library: Library) -> "CellCosts":
        slew, gate_ns = library.typical_slew, library.inverter.delay(library.typical_slew, library.typical_load)
        level_ns, flip_flop = GATES_PER_LEVEL * gate_ns, library.flip_flop
        nand_cell, xor_cell = library.gate(lambda a, b: ~(a & b)), library.gate(lambda a, b: a ^ b)
        nand = nand_cell.area if nand_cell else 2 * library.inverter.area
        xor = xor_cell.area if xor_cell else _XOR_GATES * nand
        and_or = library.gate(lambda a, b, c, d: ~(a & b | c & d))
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
        full_gates = AdderCost(2 * xor + _MAJORITY_GATES * nand, 2 * xor_delay, 1)
        half_gates = AdderCost(xor + 1.5 * nand, xor_delay, 2 / GATES_PER_LEVEL)
        full_adder = adder(library.full_adder, full_gates, light)
        # The last adder of a clock drives only a flip-flop, and so is quicker.
        spared = full_adder.sum - adder(library.full_adder, full_gates, *_input_loads(library, flip_flop)).sum
        to_output_ns = flip_flop.delay(slew, light)
        return cls(
            level_ns=level_ns,
            register_ns=to_output_ns + flip_flop.setup(slew, slew) - spared * level_ns,
            input_delay=max(0, INPUT_DELAY - to_output_ns) / level_ns,
            full_adder=full_adder,
            half_adder=adder(library.half_adder, half_gates, library.typical_load),
            heavy_input=adder(library.full_adder, full_gates, heavy).sum - full_adder.sum,
            flip_flop=flip_flop.area,
            nand=nand,
            xor=xor,
            xor_delay=xor_delay,
            # Two bits share an AND-OR gate, and its output takes half of a NAND gate.
            select=((and_or.area if and_or else _AND_OR_GATES * nand) + nand / 2) / 2,
        )

    def depth(self, mhz: float) -> float:
        """The levels of logic in one clock, but never fewer than the longest step that cannot be cut."""
        return max((1000 / mhz - self.register_ns) / self.level_ns, 2, self.full_adder.sum + self.heavy_input)


def _input_loads(library: Library, cell: Cell) -> list[float]:
    return sorted(cell.capacitance(pin) + library.wire(1) for pin in cell.inputs)
