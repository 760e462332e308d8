"""What goes into a core and what comes out of it, over a block of consecutive clocks."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stochadc.model.arrays import Bools, Ints
from stochadc.model.words import Words, join_lanes

UNKNOWN = -1  # an output that holds an X or a Z


@dataclass(frozen=True)
class Inputs:
    """The values that the core takes at each rising edge."""

    words: Words  # [clocks, lanes, bytes]
    valid: Bools
    reset: Bools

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
        )

    def __len__(self) -> int:
        return len(self.valid)

    def __getitem__(self, clocks: slice) -> "Inputs":
        return Inputs(self.words[clocks], self.valid[clocks], self.reset[clocks])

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

    @classmethod
    def from_bits(cls, rows: Sequence[Sequence[str]], lanes: int) -> Self:
        """From each clock's `o_valid`, `o_code`, `o_clipped` and perhaps its probes, as binary strings."""
        return cls(
            np.array([number(row[0]) for row in rows], np.int64),
            np.array([_by_lane(row[1], lanes) for row in rows], np.int64).reshape(-1, lanes),
            np.array([_by_lane(row[2], lanes) for row in rows], np.int64).reshape(-1, lanes),
            [row[3] for row in rows if len(row) > 3],
        )


Responses = Generator[tuple[Inputs, Outputs], None, None]


def number(bits: str) -> int:
    """The value of a binary string, or `UNKNOWN`."""
    return int(bits, 2) if bits.isdigit() else UNKNOWN


def _by_lane(bits: str, lanes: int) -> list[int]:
    width = len(bits) // lanes
    return [number(bits[end - width : end]) for end in range(len(bits), 0, -width)]
