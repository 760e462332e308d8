"""How a window is drawn from its banks, and which control bits that takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stochadc.model.arrays import Bools, Ints

from .logic.diagram import diagram_of
from .logic.fabric import Fabric
from .logic.heap import Layout
from .logic.lookup import bit_columns
from .logic.pipeline import Pipeline, Time

_MOST_ROUGH_BITS = 8


@dataclass(frozen=True)
class Decoder:
    """One step's control bits: a row for each value of `Q`, or for each pattern of these bits of the rough `Q`."""

    rows: Bools
    rough_bits: tuple[int, ...] = ()

    @property
    def start(self) -> Time:
        """When its input is there. `Q` itself comes in cycle 0."""
        return (-1 if self.rough_bits else 0, 0)

    @cached_property
    def distinct(self) -> tuple[Bools, list[int]]:
        """The different columns, and which of them each control bit is."""
        columns, inverse = np.unique(self.rows, axis=1, return_inverse=True)
        return columns, inverse.ravel().tolist()

    @property
    def parts(self) -> list[Bools]:
        """Thresholds of the rough `Q` are decoded apart, or synthesis would derive each from the next, in a chain."""
        columns, _ = self.distinct
        return np.hsplit(columns, columns.shape[1]) if self.rough_bits else [columns]

    def step_time(self, fabric: Fabric) -> Time:
        """The earliest end of the step that it controls."""
        clock, ends = Pipeline(fabric), []
        for part in self.parts:
            clock.time = self.start
            for level in diagram_of(part, fabric.lut_inputs).levels:
                clock.spend(level.delay(fabric, first=False))
            clock.spend()
            ends.append(clock.time)
        return max(ends)


@dataclass(frozen=True, kw_only=True)
class Banking:
    """Level `i` is in bank `i mod n′`, so a window has one level of each."""

    levels: int
    window: int
    fold: bool
    banked: bool = False  # whether `Banks` has picked each bank's level already
    in_order: bool  # whether the counts must leave lowest level first; if not, they stay in bank order
    rough: Layout | None = None  # of Q one clock early, when its last carries are still to be added

    @property
    def positions(self) -> int:
        return self.levels - self.window + 1

    @cached_property
    def first(self) -> Ints:
        """The window's lowest level for each value of `Q`, clamped at both ends."""
        return np.array([min(max(q - self.window // 2, 0), self.positions - 1) for q in range(self.levels + 1)])

    def sizes(self, fabric: Fabric) -> list[int]:
        """Each step of selection keeps a half of the levels, or a quarter if a LUT can. These are the numbers left."""
        if self.fold or self.banked:
            return []
        halvings, at_once = (-(-self.levels // self.window) - 1).bit_length(), fabric.muxes_per_lut
        # The last step waits longest for its controls, so few levels should be left for it.
        early = [self.window << max(1, left - at_once) for left in range(halvings, 1, -at_once)]
        return early + [self.window] * (halvings > 0)

    @property
    def turns(self) -> int:
        """The steps of the rotation from bank order to window order."""
        return (min(self.window, self.positions) - 1).bit_length() if self.in_order else 0

    def lead(self, fabric: Fabric) -> int:
        """The clocks from `Q` to the first step: -1 if the rough `Q` controls it at once."""
        return 0 if fabric.cells else self.decoders(fabric)[0].step_time(fabric)[0]

    def decoders(self, fabric: Fabric) -> list[Decoder]:
        """For each step, whichever decoder is ready sooner."""
        steps, before = [], 2 * self.window if self.fold else self.levels
        for size in [self.window] if self.fold else self.sizes(fabric):
            # Until the last step, whole groups of n′ levels move together and share their control bits.
            stride = 1 if size == self.window else self.window
            exact = Decoder(_sources(self.first // stride * stride, before, size, stride))
            choices = [exact, *self._rough_decoders(before, size)]
            steps.append(min(choices, key=lambda decoder: decoder.step_time(fabric)))
            before = size
        return steps + [Decoder(self.first[:, None] % self.window >> turn & 1 == 1) for turn in range(self.turns)]

    def _rough_decoders(self, before: int, size: int) -> list[Decoder]:
        """Keeping `size` levels leaves room for the window even if `Q` is `size - n′` more than its heavy bits say."""
        if self.rough is None:
            return []
        weights = 1 << np.array(self.rough.columns)
        lightest_first = np.argsort(weights, kind="stable")
        heavy = lightest_first[np.cumsum(weights[lightest_first]) > size - self.window]
        if not 0 < len(heavy) <= _MOST_ROUGH_BITS:
            return []
        least = bit_columns(np.arange(1 << len(heavy)), len(heavy)) @ weights[heavy]
        return [Decoder(_sources(self.first[np.minimum(least, self.levels)], before, size), tuple(heavy.tolist()))]


def _sources(lowest: Ints, before: int, size: int, stride: int = 1) -> Bools:
    """To keep the `size` levels from `lowest` up, each at its number modulo `size`: which part of `before` each is in.

    The columns are the lowest bit of that for every place, then the next bit.
    """
    level = lowest[:, None] + (np.arange(0, size, stride) - lowest[:, None]) % size
    return np.hstack([level // size >> bit & 1 == 1 for bit in range(((before - 1) // size).bit_length())])
