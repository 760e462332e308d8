"""The parts of a long record that fit in memory, and where their values cross the middle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy  # which loads `ndimage` on first use, so that other commands start sooner

from stochadc.model.arrays import Bools, Floats, Ints

from .record import Record
from .spectrum import MIN_SAMPLES

OVERVIEW_SAMPLES = 1 << 19
# So many crossings, two a period, fix a frequency well. A start with fewer stands for a slow input.
_MANY_CROSSINGS = 32


@dataclass(frozen=True, repr=False)
class Overview:
    """Every `step`-th sample from `start`, of a record of `total` samples."""

    values: Floats
    step: int
    total: int
    start: int = 0

    @classmethod
    def of(cls, record: Record) -> "Overview":
        """The record's start if that shows many periods, or else samples from all over it."""
        values, step = record.read(0, OVERVIEW_SAMPLES), -(-len(record) // OVERVIEW_SAMPLES)
        if step > 1:
            smoothed = scipy.ndimage.median_filter(values, 3)
            if len(crossings(smoothed, record.low, record.high)[0]) < _MANY_CROSSINGS:
                return cls(record.read(0, len(record), step), step, len(record))
        return cls(values, 1, len(record))

    @classmethod
    def parts(cls, record: Record, step: int) -> Iterator["Overview"]:
        """The whole record in consecutive parts or, if its overview has a `step` above 1, in interleaved ones."""
        total = len(record)
        if step > 1:
            return (cls(record.read(first, total, step), step, total, first) for first in range(step))
        bounds = np.linspace(0, total, 1 + -(-total // OVERVIEW_SAMPLES)).astype(int)
        return (cls(record.read(start, stop), 1, total, start) for start, stop in pairwise(bounds.tolist()))

    @property
    def times(self) -> Ints:
        return self.start + self.step * np.arange(len(self.values))

    @property
    def span(self) -> int:
        return min(self.total, self.step * len(self.values))

    @property
    def unclipped(self) -> Bools:
        """The samples between the lowest and the highest value, or all of them if those are too few to fit."""
        inside = (self.values > self.values.min()) & (self.values < self.values.max())
        return inside if inside.sum() >= MIN_SAMPLES and np.ptp(self.values[inside]) else np.ones_like(inside)

    def through(self, table: Floats, origin: int = 0) -> "Overview":
        """Whole values looked up in a table that starts at `origin`."""
        return replace(self, values=table[(self.values - origin).astype(int)])


def crossings(values: Floats, low: float, high: float) -> tuple[Floats, Bools, Ints]:
    """When the values pass their middle, whether upwards, and how many samples each passage takes.

    A passage runs from below 25% to above 75%, so noise does not repeat it; counting samples averages the noise.
    """
    middle = (low + high) / 2
    outside = np.flatnonzero(np.abs(values - middle) > (high - low) / 4)
    above = values[outside] > middle
    turns = np.flatnonzero(above[1:] != above[:-1])
    start, stop, upwards = outside[turns], outside[turns + 1], above[turns + 1]
    highs: Ints = np.cumsum(values > middle)
    between = highs[stop - 1] - highs[start]
    return np.where(upwards, stop - 0.5 - between, start + 0.5 + between), upwards, stop - start - 1
