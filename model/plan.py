"""The constants that the golden model and the RTL both read. They share nothing else."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Bools, Floats, Ints
from .errors import InputError
from .spec import Spec
from .statistics.inversion import invert_count
from .statistics.ladder import Ladder


@dataclass(frozen=True, eq=False)
class AbsoluteTable:
    """The code is `table[first × r + S]`, and `clips` flags it at the same index."""

    table: Ints
    clips: Bools


@dataclass(frozen=True, eq=False)
class PrunedCount(AbsoluteTable):
    """Only the comparators in `mask` are counted, and the count is the code. The table only saturates it."""

    mask: Bools  # [levels, redundancy], in plain order whatever the wiring


@dataclass(frozen=True, eq=False, kw_only=True)
class RelativeOutput:
    """The code is `(base[first] + an offset) >> fraction_bits`, saturated at both ends."""

    base: Ints
    fraction_bits: int
    # An empty lowest window and a full highest one must saturate; True when the arithmetic alone would not do so.
    force_ends: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class RelativeTable(RelativeOutput):
    """The offset is `table[S]`."""

    table: Ints


class Linear(RelativeOutput):
    """The offset is `S` itself."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """A compiled spec. `output` turns the window's lowest level, `first`, and its weighted sum `S` into the code."""

    spec: Spec
    ladder: Ladder
    weights: Ints  # the η′ₖ(x₀) table: [1, window], or [positions, window] when the rows differ
    output: AbsoluteTable | RelativeTable | Linear
    code_bits: int
    stride: int = 1  # the levels by which a vote moves the window

    def __post_init__(self) -> None:
        for constants in (self.weights, *vars(self.output).values()):
            if isinstance(constants, np.ndarray):
                constants.setflags(write=False)

    def __repr__(self) -> str:
        backend = self.spec.backend
        return (
            f"<Plan {self.levels} x {self.redundancy}: {backend.estimator}, {self.selection}, "
            f"{self.code_bits}-bit code>"
        )

    @property
    def selection(self) -> str:
        """The window and how it is selected, in words."""
        return f"window {self.window} ({self.spec.backend.select}{f', stride {self.stride}' * (self.stride > 1)})"

    @property
    def levels(self) -> int:
        return self.spec.array.level_count

    @property
    def redundancy(self) -> int:
        return self.spec.array.redundancy

    @property
    def comparators(self) -> int:
        return self.spec.array.comparators

    @property
    def lanes(self) -> int:
        return self.spec.backend.lanes

    @property
    def window(self) -> int:
        return self.weights.shape[1]

    @property
    def positions(self) -> int:
        return self.levels - self.window + 1

    @property
    def centred_window(self) -> int:
        """The window that would do as well if it moved a level at a time."""
        return self.window - self.stride + 1

    @property
    def fold(self) -> bool:
        return self.spec.backend.select == "fold"

    @property
    def voters(self) -> int:
        """The comparators of each level whose majority is its vote."""
        return self.spec.voters

    @cached_property
    def selects_by_steps(self) -> bool:
        """Whether votes pick each bank's level directly, without waiting for `Q`.

        Neighbouring votes can disagree, and the levels picked then have a gap. A plain sum does not mind that. Unequal
        weights would, and a lone voter that is dead would add a whole level to the count. In those cases the votes are
        added up to `Q`, and `Q` picks the window.
        """
        return self.voters > 1 and self.weights.shape[0] == 1 and not np.ptp(self.weights)

    @cached_property
    def step_levels(self) -> Ints:
        """For each step of the window up the ladder, the level whose vote takes it.

        `stride` steps share a vote, which lies midway between the window's centres before and after them.
        """
        before = np.arange(self.positions - 1) // self.stride * self.stride
        return (before + np.minimum(before + self.stride, self.positions - 1) + self.window - 1) // 2

    @property
    def absolute(self) -> bool:
        return isinstance(self.output, AbsoluteTable)

    @property
    def absolute_table(self) -> AbsoluteTable:
        """The output stage, for what works on the absolute index only, such as calibration."""
        if not isinstance(self.output, AbsoluteTable):
            raise InputError('this plan has no table of the absolute index: it needs backend.calibration = "table"')
        return self.output

    @property
    def table_size(self) -> int:
        return 0 if isinstance(self.output, Linear) else len(self.output.table)

    @property
    def max_sum(self) -> int:
        return int(self.weights.sum(axis=1).max()) * self.redundancy

    @property
    def max_code(self) -> int:
        return int(self.output.table[-1]) if isinstance(self.output, PrunedCount) else (1 << self.code_bits) - 1

    @property
    def volts_at_zero(self) -> float:
        return self.ladder.low

    @property
    def volts_per_code(self) -> float:
        return self.ladder.span / self.max_code

    @cached_property
    def code_volts(self) -> Floats | None:
        """What each code stands for, when codes are symbols or raw indices and so not evenly spaced."""
        if self.spec.backend.output == "index":
            return np.clip(invert_count(self.ladder), self.ladder.low, self.ladder.high)
        if self.spec.backend.estimator == "detect" and self.spec.detect:
            return np.array(self.spec.detect.symbols)
        return None

    def volts(self, codes: ArrayLike) -> Floats:
        if self.code_volts is not None:
            return self.code_volts[np.asarray(codes)]
        return self.volts_at_zero + self.volts_per_code * np.asarray(codes)

    @cached_property
    def fingerprint(self) -> str:
        """A hex digest that two plans share when they turn the same bits into the same codes."""
        array = self.spec.array
        # Bitstreams and firmware hold this digest, so every kind of output fills the same places.
        output = {"table": None, "clips": None, "base": None, "fraction_bits": 0, "force_ends": False}
        constants = [self.weights, *(output | vars(self.output)).values(), self.code_bits]
        facts = [self.levels, self.redundancy, array.inverted, array.reversed, self.fold, *constants]
        if self.spec.backend.select == "vote":
            facts += [self.voters] + [self.stride] * (self.stride > 1)
        return hashlib.sha256(repr([np.asarray(fact).tolist() for fact in facts]).encode()).hexdigest()
