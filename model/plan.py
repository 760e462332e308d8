"""The constants that the golden model and the RTL both read. They share nothing else."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Bools, Floats, Ints
from .inversion import invert_count
from .ladder import Ladder
from .spec import Spec


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """A compiled spec. With `first` the window's lowest level and `S` its weighted sum, the code is:

    - absolute index: `table[first × r + S]`, flagged by `clips` at the same index;
    - relative index: `(base[first] + table[S]) >> fraction_bits`, saturated;
    - linear, which has no table: `(base[first] + S) >> fraction_bits`, saturated.
    """

    spec: Spec
    ladder: Ladder
    weights: Ints  # the η′ₖ(x₀) table: [1, window], or [positions, window] when the rows differ
    table: Ints | None = None
    clips: Bools | None = None
    base: Ints | None = None
    fraction_bits: int = 0
    # An empty lowest window and a full highest one must saturate; True when the arithmetic alone would not do so.
    force_ends: bool = False
    code_bits: int

    def __post_init__(self) -> None:
        for constants in (self.weights, self.table, self.clips, self.base):
            if constants is not None:
                constants.setflags(write=False)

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
    def fold(self) -> bool:
        return self.spec.backend.select == "fold"

    @property
    def absolute(self) -> bool:
        return self.base is None

    @property
    def max_sum(self) -> int:
        return int(self.weights.sum(axis=1).max()) * self.redundancy

    @property
    def max_code(self) -> int:
        return (1 << self.code_bits) - 1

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
        constants = [getattr(self, field.name) for field in fields(self) if field.name not in ("spec", "ladder")]
        facts = [self.levels, self.redundancy, array.inverted, array.reversed, self.fold, *constants]
        return hashlib.sha256(repr([np.asarray(fact).tolist() for fact in facts]).encode()).hexdigest()
