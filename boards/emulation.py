"""The constants of the board's built-in signals and comparators, and what they stand for in volts."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.chip import Chip
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan
from stochadc.model.signals import ramp, sine
from stochadc.model.words import Words

from .protocol import IDENTITY, PHASE_BITS, SignalSource

SINE_PHASE_BITS = 12
MAX_BOARD_COMPARATORS = 16384
# The ramp runs past both ends of the range, so that it finds the outer thresholds and makes the core clip.
_RANGE_SHARE = 7 / 8


@dataclass(frozen=True)
class Burst:
    """`samples` inputs, the `k`-th at phase `phase + k × step`. A whole period is `2 ** PHASE_BITS`."""

    source: SignalSource
    samples: int
    phase: int = 0
    step: int = 0
    shifted: bool = False  # of the RC source


@dataclass(frozen=True, eq=False)
class Emulation:
    """The noiseless chip of this seed, behind an ideal DAC whose codes are called inputs."""

    plan: Plan
    seed: int = 0

    def __post_init__(self) -> None:
        limit = 1 << IDENTITY["seed"].width
        if not 0 <= self.seed < limit:
            raise InputError(f"seed = {self.seed}: must be from 0 to {limit - 1}")
        if self.plan.lanes > 1:
            raise InputError(f"backend.lanes = {self.plan.lanes}: a board's comparators give one sample a clock; use 1")
        if self.plan.comparators > MAX_BOARD_COMPARATORS:
            raise InputError(f"{self.plan.comparators} comparators: a board takes at most {MAX_BOARD_COMPARATORS}")

    @property
    def input_bits(self) -> int:
        """Sixteen inputs to a comparator, which keeps the DAC's steps out of even a calibrated ENOB."""
        return int(np.clip((self.plan.comparators - 1).bit_length() + 4, 8, 14))

    @property
    def full_scale(self) -> tuple[float, float]:
        ladder = self.plan.ladder
        margin = ladder.span * (1 / _RANGE_SHARE - 1) / 2
        return ladder.low - margin, ladder.high + margin

    @cached_property
    def input_volts(self) -> Floats:
        return ramp(*self.full_scale, 1 << self.input_bits)

    @cached_property
    def chip(self) -> Chip:
        return Chip.draw(self.plan, self.seed, noise=0.0)

    @cached_property
    def thresholds(self) -> Ints:
        """The lowest input that sets each comparator; one past the highest input if none does."""
        return np.searchsorted(self.input_volts, self.chip.thresholds.ravel())

    @cached_property
    def sine_inputs(self) -> Ints:
        """One period over exactly the range. Half a step of phase makes its four quarters mirror images."""
        phases, middle = 1 << SINE_PHASE_BITS, 1 << (self.input_bits - 1)
        swing = sine(-middle * _RANGE_SHARE, middle * _RANGE_SHARE, phases, 1, np.pi / phases)
        return middle + np.floor(swing).astype(np.int64)

    @property
    def digest(self) -> int:
        """Covers what the plan's fingerprint does not: the thresholds, their volts and the pins."""
        board = self.plan.spec.board
        facts = [self.thresholds.tolist(), [f"{volts:.9g}" for volts in self.full_scale], board and board.pins]
        facts += [board.differential, board.rc_pins, board.rc_seconds] if board else []
        return zlib.crc32(repr(facts).encode())

    def inputs(self, burst: Burst) -> Ints:
        phases = (burst.phase + burst.step * np.arange(burst.samples)) % (1 << PHASE_BITS)
        if burst.source is SignalSource.SINE:
            return self.sine_inputs[phases >> (PHASE_BITS - SINE_PHASE_BITS)]
        return phases >> (PHASE_BITS - self.input_bits)

    def words(self, burst: Burst) -> Words:
        """What the comparators must give, from the chip's thresholds in volts."""
        return self.chip.sample(self.input_volts[self.inputs(burst)])
