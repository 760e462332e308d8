"""Standard cells and a library of them, in ns, pF, pJ, nW, volts and µm²."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import Any

from .syntax import Function

INPUT_DELAY = 0.2  # ns after the clock at which a core's inputs arrive


def _segment(axis: Sequence[float], value: float) -> tuple[int, float]:
    low = min(max(bisect_right(axis, value) - 1, 0), len(axis) - 2)
    return low, (value - axis[low]) / (axis[low + 1] - axis[low])


@dataclass(frozen=True, eq=False)
class Table:
    """Values by an input's transition time (rows) and the output's load (columns), with two or more of each.

    A setup time is by the clock's transition time and the data's.
    """

    rows: Sequence[float]
    columns: Sequence[float]
    values: Sequence[Sequence[float]]

    def __call__(self, row: float, column: float = 0.0) -> float:
        """Interpolated, and continued in a straight line past the ends."""
        (i, down), (j, across) = _segment(self.rows, row), _segment(self.columns, column)
        above, below = self.values[i], self.values[i + 1]
        upper = above[j] + across * (above[j + 1] - above[j])
        return upper + down * (below[j] + across * (below[j + 1] - below[j]) - upper)


@dataclass(frozen=True)
class Arc:
    """The delay from one edge of an input to one edge of an output, and that edge's transition time."""

    input: str
    output: str
    input_rises: bool
    output_rises: bool
    delay: Table
    slew: Table


@dataclass(frozen=True)
class InternalEnergy:
    """What a cell uses inside itself for one edge of `pin`. For an output, `cause` is the input that moved it."""

    pin: str
    cause: str | None
    rises: bool
    energy: Table


@dataclass(frozen=True, kw_only=True)
class Override:
    """An asynchronous set or clear: while its pin is at the level `active`, the flip-flop holds `value`."""

    active: bool
    value: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cell:
    """A gate, or a flip-flop that takes its first input on the rising edge of `clock`."""

    name: str
    area: float
    leakage: float
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    functions: Mapping[str, Function]  # of each output; a flip-flop's is its next value
    edge_capacitance: Mapping[str, tuple[float, float]]  # of each input and the clock: falling, rising
    max_load: float
    arcs: tuple[Arc, ...]
    energies: tuple[InternalEnergy, ...]
    clock: str | None = None
    setups: tuple[Table, ...] = ()  # for falling data, and for rising
    overrides: Mapping[str, Override] = field(default_factory=dict)  # a flip-flop's other inputs

    def __repr__(self) -> str:
        return f"<Cell {self.name}: {', '.join(self.inputs)} -> {', '.join(self.outputs)}; {self.area:g} µm²>"

    def capacitance(self, pin: str) -> float:
        return max(self.edge_capacitance[pin])

    def delay(self, slew: float, load: float, *, output: str | None = None, input: str | None = None) -> float:
        """The slowest edge, from any input to any output unless they are named."""
        return max(arc.delay(slew, load) for arc in self._arcs(output, input))

    def slew(self, slew: float, load: float, *, output: str | None = None, input: str | None = None) -> float:
        """The longest transition time at the output."""
        return max(arc.slew(slew, load) for arc in self._arcs(output, input))

    def setup(self, clock_slew: float, data_slew: float) -> float:
        return max(table(clock_slew, data_slew) for table in self.setups)

    def _arcs(self, output: str | None, input: str | None) -> list[Arc]:
        return [arc for arc in self.arcs if output in (None, arc.output) and input in (None, arc.input)]

    def truth(self, inputs: Sequence[str]) -> tuple[int, ...]:
        """Each output's truth table, with the inputs in this order."""
        return truth_tables(
            lambda *bits: tuple(self.functions[pin](dict(zip(inputs, bits, strict=True))) for pin in self.outputs),
            len(inputs),
        )


def truth_tables(function: Callable[..., Any], inputs: int) -> tuple[int, ...]:
    """Bit `k` of each table is that output when the inputs spell `k`, the first being the lowest bit."""
    ones = (1 << (1 << inputs)) - 1
    result = function(*(ones // ((1 << (1 << bit)) + 1) << (1 << bit) for bit in range(inputs)))
    return tuple(table & ones for table in (result if isinstance(result, tuple) else (result,)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Library:
    """The cells that may be used, smallest first."""

    name: str
    volts: float
    cells: Mapping[str, Cell]
    wire: Table = field(default=Table((0, 1), (0, 1), ((0, 0), (0, 0))))  # a net's own pF, by its number of loads

    def __repr__(self) -> str:
        return f"<Library {self.name}: {len(self.cells)} usable cells at {self.volts:g} V>"

    def matching(self, function: Callable[..., Any]) -> list[Cell]:
        """The gates that compute a function such as `lambda a, b: ~(a & b)`, smallest first.

        Each has its `inputs` in the order of the arguments, and its `outputs` in that of a returned tuple.
        """
        return self.with_truth(truth_tables(function, count := function.__code__.co_argcount), count)

    def with_truth(self, wanted: tuple[int, ...], count: int) -> list[Cell]:
        """`matching`, for the `truth_tables` of a function of `count` inputs."""
        found = []
        for cell in self.cells.values():
            if not cell.clock and (len(cell.inputs), len(cell.outputs)) == (count, len(wanted)):
                for inputs in permutations(cell.inputs):
                    if sorted(tables := cell.truth(inputs)) == sorted(wanted):
                        outputs = tuple(cell.outputs[tables.index(table)] for table in wanted)
                        found.append(replace(cell, inputs=inputs, outputs=outputs))
                        break
        return found

    def gate(self, function: Callable[..., Any]) -> Cell | None:
        """The smallest of `matching`."""
        return next(iter(self.matching(function)), None)

    @cached_property
    def full_adder(self) -> Cell | None:
        """Its outputs are the sum and the carry."""
        return self.gate(lambda a, b, c: (a ^ b ^ c, a & b | c & (a | b)))

    @cached_property
    def half_adder(self) -> Cell | None:
        return self.gate(lambda a, b: (a ^ b, a & b))

    @cached_property
    def flip_flop(self) -> Cell:
        return next(cell for cell in self.cells.values() if cell.clock and not cell.overrides)

    @cached_property
    def inverter(self) -> Cell:
        return self.matching(lambda a: ~a)[0]

    @cached_property
    def buffers(self) -> list[Cell]:
        return self.matching(lambda a: a)

    @cached_property
    def typical_load(self) -> float:
        """Four of the smallest inverters."""
        return 4 * self.inverter.capacitance(self.inverter.inputs[0]) + self.wire(4)

    @cached_property
    def typical_slew(self) -> float:
        """The transition time in a chain of inverters with that load. The clock and the inputs are given it."""
        slew = 0.0
        for _ in range(8):
            slew = self.inverter.slew(slew, self.typical_load)
        return slew
