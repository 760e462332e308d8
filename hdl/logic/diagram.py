"""A constant table as a reduced decision diagram, cut into LUT levels.

Equal parts of the table share their logic, and a smooth table is mostly equal parts.
"""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Bools

from .fabric import Fabric

_UNREACHED = -1
_WIDE = 16  # LUTs; an address bit takes about one more level to reach more than these
_CHOICE_LEVELS = 0.45  # a two-way choice in cells is one gate, and at times an inverter


@dataclass(frozen=True)
class Decision:
    """One address bit's nodes, each choosing between two earlier ones. Nodes 0 and 1 are the constants, not listed."""

    bit: int
    choices: list[tuple[int, int]]


@dataclass
class Level:
    """Decisions that together fit one LUT for each node."""

    decisions: list[Decision]
    luts: int = 0

    def delay(self, fabric: Fabric, *, first: bool) -> float:
        """In levels of logic. The `first` of a table, or of a clock, waits for the address to reach all its nodes."""
        if not fabric.cells:
            return 2 if self.luts > _WIDE else 1
        return min(1.0, _CHOICE_LEVELS * len(self.decisions)) + first * self.spreading(fabric)

    def spreading(self, fabric: Fabric) -> float:
        """The time that an address bit takes to reach all the nodes."""
        return fabric.fan_out(2 * self.luts)


@dataclass(frozen=True)
class Diagram:
    levels: list[Level]
    outputs: list[int]

    @property
    def luts(self) -> int:
        return sum(level.luts for level in self.levels)


def diagram_of(rows: Bools, lut_inputs: int, used: slice = slice(None)) -> Diagram:
    """Lowest address bit first, with as many address bits in each LUT level as fit there. Only `used` rows matter."""
    address_bits = (len(rows) - 1).bit_length()
    entries = np.full((1 << address_bits, rows.shape[1]), _UNREACHED)
    entries[: len(rows)][used] = rows[used]
    levels: list[Level] = []
    reads: list[frozenset[int]] = [frozenset()] * 2  # what each node's LUT has as inputs
    for bit in range(address_bits):
        low, high = entries[0::2], entries[1::2]
        low, high = np.where(low == _UNREACHED, high, low), np.where(high == _UNREACHED, low, high)
        varies = (low != high) | (low > 1)
        keys, inverse = np.unique(low[varies] << 32 | high[varies], return_inverse=True)
        choices = [(int(key >> 32), int(key & 0xFFFFFFFF)) for key in keys]
        entries = low.copy()
        entries[varies] = 2 + inverse
        if all(zero == one for zero, one in choices):
            continue
        if not levels or max(map(len, _reads(reads, choices, bit))) > lut_inputs:
            levels.append(Level([]))
            reads = reads[:2] + [frozenset([node]) for node in range(2, len(reads))]
        reads = _reads(reads, choices, bit)
        levels[-1].decisions.append(Decision(bit, choices))
        levels[-1].luts = sum(len(inputs) > 1 for inputs in reads)
    return Diagram(levels, entries[0].tolist())


def _reads(reads: list[frozenset[int]], choices: list[tuple[int, int]], bit: int) -> list[frozenset[int]]:
    return reads[:2] + [reads[a] if a == b else reads[a] | reads[b] | {-1 - bit} for a, b in choices]
