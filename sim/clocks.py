"""What goes into a core and what comes out of it, over a block of consecutive clocks."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Bools, Ints
from stochadc.model.plan import Plan
from stochadc.model.words import Words, join_lanes, word_bytes

UNKNOWN = -1  # an output that holds an X or a Z
PIECE_BITS = 32  # other outputs than the data ports are held in pieces of this width, the lowest first
_BLOCK_BYTES = 1 << 20
_BLOCK_SAMPLES = 1 << 14
POWER_UPS = ("zeros", "ones", "random")
DATA_PORTS = ("clk", "rst", "i_valid", "i_bits", "o_valid", "o_code", "o_clipped")


@dataclass(frozen=True)
class Inputs:
    """The values that the core takes at each rising edge."""

    words: Words  # [clocks, lanes, bytes]
    valid: Bools
    reset: Bools
    ports: Mapping[str, Ints] = field(default_factory=dict)  # other inputs by name; those left out are zero

    @classmethod
    def of(cls, words: Words, lanes: int = 1, *, valid: bool = True, reset: bool = False) -> Self:
        """Packed words `[samples, bytes]`, `lanes` of them on every clock."""
        clocks = words.reshape(-1, lanes, words.shape[-1])
        return cls(clocks, np.full(len(clocks), valid), np.full(len(clocks), reset))

    @classmethod
    def join(cls, blocks: Sequence["Inputs"]) -> Self:
        return cls(
            np.concatenate([block.words for block in blocks]),
            np.concatenate([block.valid for block in blocks]),
            np.concatenate([block.reset for block in blocks]),
            {
                name: np.concatenate([block.port(name) for block in blocks])
                for name in dict.fromkeys(name for block in blocks for name in block.ports)
            },
        )

    def __len__(self) -> int:
        return len(self.valid)

    def __getitem__(self, clocks: slice) -> "Inputs":
        ports = {name: values[clocks] for name, values in self.ports.items()}
        return Inputs(self.words[clocks], self.valid[clocks], self.reset[clocks], ports)

    def port(self, name: str) -> Ints:
        return self.ports[name] if name in self.ports else np.zeros(len(self), np.int64)

    def driving(self, **ports: ArrayLike) -> "Inputs":
        """With these other inputs as well: a number for all clocks, or an array that starts at the first."""
        added = {
            name: np.pad(values, (0, len(self) - np.size(values))) if np.ndim(values) else np.full(len(self), values)
            for name, values in ports.items()
        }
        return replace(self, ports={**self.ports, **{name: values.astype(np.int64) for name, values in added.items()}})

    def bus(self, comparators: int) -> Words:
        """`i_bits` on each clock."""
        _, lanes, size = self.words.shape
        return join_lanes(self.words.reshape(-1, size), comparators, lanes)


@dataclass(frozen=True)
class Outputs:
    """The values just before each rising edge, as a register behind the core would take them."""

    valid: Ints
    code: Ints  # [clocks, lanes]
    clipped: Ints  # [clocks, lanes]
    probes: Sequence[str] = ()  # when watched: the bits of all probes on each clock, the first probe rightmost
    ports: Mapping[str, Ints] = field(default_factory=dict)  # other outputs by name, [clocks, pieces]

    @classmethod
    def from_bits(cls, rows: Sequence[Sequence[str]], lanes: int, others: Sequence[str] = ()) -> Self:
        """From each clock's `o_valid`, `o_code`, `o_clipped`, `others` and perhaps its probes, as binary strings."""
        return cls(
            np.array([number(row[0]) for row in rows], np.int64),
            np.array([_by_lane(row[1], lanes) for row in rows], np.int64).reshape(-1, lanes),
            np.array([_by_lane(row[2], lanes) for row in rows], np.int64).reshape(-1, lanes),
            [row[-1] for row in rows if len(row) > 3 + len(others)],
            {name: np.array([_pieces(row[k]) for row in rows], np.int64) for k, name in enumerate(others, 3)},
        )


def power_up(seed: int) -> str:
    """What uninitialized registers hold on a simulator that has no X. Any three seeds in a row give all three."""
    return POWER_UPS[(seed - 1) % len(POWER_UPS)]


def block_clocks(plan: Plan) -> int:
    """How many clocks of stimulus to make at a time."""
    return max(1, min(_BLOCK_SAMPLES, _BLOCK_BYTES // word_bytes(plan.comparators)) // plan.lanes)


def idle(plan: Plan, clocks: int, *, reset: bool = False) -> Inputs:
    words = np.zeros((clocks * plan.lanes, word_bytes(plan.comparators)), np.uint8)
    return Inputs.of(words, plan.lanes, valid=False, reset=reset)


Responses = Generator[tuple[Inputs, Outputs], None, None]


def number(bits: str) -> int:
    """The value of a binary string, or `UNKNOWN`."""
    return int(bits, 2) if bits.isdigit() else UNKNOWN


def _pieces(bits: str) -> list[int]:
    return [number(bits[max(0, end - PIECE_BITS) : end]) for end in range(len(bits), 0, -PIECE_BITS)]


def _by_lane(bits: str, lanes: int) -> list[int]:
    width = len(bits) // lanes
    return [number(bits[end - width : end]) for end in range(len(bits), 0, -width)]
