"""A whole spec, its smaller sections, and the rules between sections."""

import textwrap
from dataclasses import dataclass, field
from math import comb
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from .array import ArraySpec, OffsetsSpec, TimingSpec
from .backend import BackendSpec
from .board import BoardSpec
from .fields import (
    MAX_COMPARATORS,
    AnyCase,
    PositiveVolts,
    Section,
    Volts,
    require,
    rising,
)

# With this share of comparators dead, a chip has at most this many stuck votes on average: too few to move medians.
_DEAD_SHARE, _MOST_STUCK_VOTES = 0.02, 0.16


class PriorSpec(Section):
    distribution: Annotated[Literal["uniform", "normal", "arcsine"], AnyCase] | None = None
    mean: Volts | None = None
    sigma: PositiveVolts | None = None
    range: tuple[Volts, Volts] | None = None
    file: Path | None = None
    column: str | None = None
    file_unit: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file:
            self._refuse(("distribution", "mean", "sigma", "range"), "the file gives the prior")
            return self
        self._refuse(("column", "file_unit"), "there is no file")
        if self.distribution == "normal":
            require(self.sigma, "sigma", None, "give the input's standard deviation")
            self._refuse(("range",), "a normal prior has a mean and a sigma")
        else:
            self._refuse(("mean", "sigma"), 'it belongs to distribution = "normal"')
        require(self.range is None or rising(self.range), "range", self.range, "must be [low, high], low below high")
        return self


class DetectSpec(Section):
    symbols: Annotated[tuple[Volts, ...], Field(min_length=2, max_length=4096)]
    probabilities: tuple[Annotated[float, Field(gt=0, le=1)], ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(rising(self.symbols), "symbols", self.symbols, "each symbol must be above the one before")
        if (shares := self.probabilities) is not None:
            allowed = f"must be {len(self.symbols)} numbers, one a symbol, that add up to 1"
            require(len(shares) == len(self.symbols) and abs(sum(shares) - 1) < 0.02, "probabilities", shares, allowed)
        return self


@dataclass(frozen=True)
class Origin:
    """The files that a spec was read from. Two specs with the same keys are equal wherever they came from."""

    files: tuple[Path, ...] = field(default=(), compare=False)


class Spec(Section):
    """A validated spec. Get one from `load_spec`."""

    array: ArraySpec
    offsets: OffsetsSpec
    timing: TimingSpec | None = None
    backend: BackendSpec = BackendSpec()
    prior: PriorSpec | None = None
    detect: DetectSpec | None = None
    board: BoardSpec | None = None
    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def files(self) -> list[Path]:
        """The spec's own file and those that it names, which no output may replace."""
        values = [*self._origin.files, *(value for _, section in self for _, value in section or ())]
        return [value for value in values if isinstance(value, Path)]

    def coming_from(self, *files: Path) -> Self:
        """The same spec, with these among its `files`."""
        copy = self.model_copy()
        copy._origin = Origin(tuple(dict.fromkeys([*self._origin.files, *(file.absolute() for file in files)])))
        return copy

    @property
    def voters(self) -> int:
        """The comparators of each level whose majority places the window. Only `vote` has more than one.

        A vote that is stuck puts a whole level of error on part of the range, so the default has enough voters to make
        that rare. Where a level has too few, it has one: `Q` then picks the window, which a stuck vote only moves.
        """
        if self.backend.voters or self.backend.select != "vote":
            return self.backend.voters or 1
        for voters in (3, 5):
            majority = voters // 2 + 1
            stuck_votes = 2 * self.array.level_count * comb(voters, majority) * (_DEAD_SHARE / 2) ** majority
            if voters <= self.array.redundancy and stuck_votes <= _MOST_STUCK_VOTES:
                return voters
        return 1

    def __repr__(self) -> str:
        return f"Spec({textwrap.shorten(str(self.model_dump(exclude_defaults=True)), 400)})"

    @model_validator(mode="after")
    def _check(self) -> Self:
        array, backend = self.array, self.backend
        allowed = f"must be from 1 to the number of levels, {array.level_count}"
        require((backend.window or 1) <= array.level_count, "backend.window", backend.window, allowed)
        allowed = f"lanes × comparators is {backend.lanes * array.comparators} and may be at most {MAX_COMPARATORS}"
        require(backend.lanes * array.comparators <= MAX_COMPARATORS, "backend.lanes", backend.lanes, allowed)
        allowed = f"may be at most the redundancy, {array.redundancy}"
        require(self.voters <= array.redundancy, "backend.voters", backend.voters, allowed)
        require(
            self.voters > 1 or (backend.stride or 1) == 1, "backend.stride", backend.stride, "needs 3 voters or more"
        )
        if backend.estimator == "detect":
            require(self.detect, "detect.symbols", None, 'estimator = "detect" needs the symbols')
        if self.board:
            allowed = f"must name {array.comparators} different pins, one a comparator"
            pins = self.board.pins
            require(len(pins) == len(set(pins)) == array.comparators, "board.pins", pins, allowed)
        return self
