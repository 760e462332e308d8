"""A design between Amaranth and Verilog: boxes, the nets that they drive, and the gates between the nets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

# One bit of a node, or with no node the constant 0 or 1.
Bit = tuple["Node | None", int]
Bits = list[Bit]  # least significant first
ZERO: Bit = (None, 0)
ONE: Bit = (None, 1)


@dataclass(eq=False)
class Node:
    width: int

    @cached_property
    def bits(self) -> Bits:
        return [(self, place) for place in range(self.width)]


@dataclass(eq=False)
class Gate(Node):
    """A Verilog operator, `?:`, or `[]` for a word of a memory. Operands are already extended to their widths."""

    operator: str
    operands: list[Bits]
    signed: bool = False
    memory: "Memory | None" = None
    low: int = 0  # the lowest bit that the operands give, once the gate is trimmed to the bits in use


@dataclass(frozen=True)
class Clocking:
    clock: Bits
    edge: str  # "pos" or "neg"
    reset: Bits = field(default_factory=list)
    asynchronous: bool = False
    enable: Bits = field(default_factory=list)


@dataclass(eq=False)
class Net(Node):
    """A wire, or with `clocking` a register. An input of the top has no box, and an output of a cell no value."""

    name: str
    box: "Box | None"
    signal: int = 0  # the serial number of the Amaranth signal that it carries
    value: Bits = field(default_factory=list)
    clocking: Clocking | None = None
    initial: int | None = None  # also the value under reset
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def reads(self) -> list[Bits]:
        timing = self.clocking
        return [self.value, timing.clock, timing.reset, timing.enable] if timing else [self.value]


@dataclass(frozen=True)
class Write:
    clocking: Clocking
    address: Bits
    low: int
    data: Bits


@dataclass(eq=False)
class Memory:
    name: str
    width: int
    contents: Sequence[int]
    attributes: Mapping[str, Any]
    writes: list[Write] = field(default_factory=list)

    def reads(self) -> list[Bits]:
        return [bits for w in self.writes for bits in (w.clocking.clock, w.clocking.enable, w.address, w.data)]


@dataclass(eq=False)
class Cell:
    """An instance of a module that is written elsewhere."""

    name: str
    module: str
    parameters: Mapping[str, Any]
    attributes: Mapping[str, Any]
    pins: dict[str, Bits]

    def reads(self) -> list[Bits]:
        return list(self.pins.values())


@dataclass(eq=False)
class Box:
    """What becomes one Verilog module."""

    name: str
    parent: "Box | None"
    source: object  # the Amaranth component, if it has one
    port_names: dict[int, str]  # the component's names for its signals, by serial number
    attributes: Mapping[str, Any]
    children: list["Box"] = field(default_factory=list)
    nets: list[Net] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)  # each after those that it reads
    memories: list[Memory] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    ports: dict[Net, str] = field(default_factory=dict)  # "input" or "output"

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def path(self) -> list["Box"]:
        return [*(self.parent.path() if self.parent else []), self]

    def reads(self) -> Iterator[Bits]:
        """What its nets, memories and cells read."""
        for reader in self.readers():
            yield from reader.reads()

    def readers(self) -> list[Net | Memory | Cell]:
        return [*self.nets, *self.memories, *self.cells]


class Run(NamedTuple):
    """Neighbouring bits of a node, or `copies` of one of its bits. With no node, `low` is a constant's value."""

    node: Node | None
    low: int
    width: int
    copies: int = 1


def runs(bits: Bits) -> list[Run]:
    found, start = [], 0
    while start < len(bits):
        (node, low), stop = bits[start], start + 1
        step = int(stop < len(bits) and bits[stop] != bits[start])
        while stop < len(bits) and bits[stop][0] is node and (not node or bits[stop][1] == low + step * (stop - start)):
            stop += 1
        if node is None:
            found.append(Run(None, value_of(bits[start:stop]), stop - start))
        else:
            found.append(Run(node, low, stop - start) if step else Run(node, low, 1, stop - start))
        start = stop
    return found


def constant(value: int, width: int) -> Bits:
    digits = f"{value % (1 << width):0{width}b}"[::-1]
    return [ONE if digit == "1" else ZERO for digit in digits[:width]]


def is_constant(bits: Bits) -> bool:
    return all(node is None for node, _ in bits)


def value_of(bits: Bits) -> int:
    return int("0" + "".join(str(digit) for _, digit in reversed(bits)), 2)
