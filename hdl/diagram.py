"""A constant table as a reduced decision diagram, cut into LUT levels.

Equal parts of the table share their logic, and a smooth table is mostly equal parts.
"""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Bools

_UNREACHED = -1


@dataclass(frozen=True)
class Decision:
    """One address bit's nodes, each choosing between two earlier ones. Nodes 0 and 1 are the constants, not listed."""

    bit: int
    choices: list[tuple[int, int]]
    starts_level: bool


@dataclass(frozen=True)
class Diagram:
    decisions: list[Decision]
    outputs: list[int]
    luts: int

    @property
    def levels(self) -> int:
        return sum(decision.starts_level for decision in self.decisions)


def diagram_of(rows: Bools, lut_inputs: int) -> Diagram:
    """Lowest address bit first, with as many address bits in each LUT level as fit there."""
    address_bits = (len(rows) - 1).bit_length()
    entries = np.full((1 << address_bits, rows.shape[1]), _UNREACHED)
    entries[: len(rows)] = rows
    decisions: list[Decision] = []
    reads: list[frozenset[int]] = [frozenset()] * 2  # what each node's LUT has as inputs
    luts = 0
    for bit in range(address_bits):
        low, high = entries[0::2], entries[1::2]
        high = np.where(high == _UNREACHED, low, high)
        varies = (low != high) | (low > 1)
        keys, inverse = np.unique(low[varies] << 32 | high[varies], return_inverse=True)
        choices = [(int(key >> 32), int(key & 0xFFFFFFFF)) for key in keys]
        entries = low.copy()
        entries[varies] = 2 + inverse
        if all(zero == one for zero, one in choices):
            continue
        starts_level = not decisions or max(map(len, _reads(reads, choices, bit))) > lut_inputs
        if starts_level:
            luts += sum(len(inputs) > 1 for inputs in reads)
            reads = reads[:2] + [frozenset([node]) for node in range(2, len(reads))]
        reads = _reads(reads, choices, bit)
        decisions.append(Decision(bit, choices, starts_level))
    return Diagram(decisions, entries[0].tolist(), luts + sum(len(inputs) > 1 for inputs in reads))


def _reads(reads: list[frozenset[int]], choices: list[tuple[int, int]], bit: int) -> list[frozenset[int]]:
    return reads[:2] + [reads[a] if a == b else reads[a] | reads[b] | {-1 - bit} for a, b in choices]
