"""The sections that describe the analog side: `[array]` and `[offsets]`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .fields import (
    MAX_COMPARATORS,
    AnyCase,
    Count,
    PositiveVolts,
    Section,
    Volts,
    require,
    rising,
)

Levels = Annotated[
    Annotated[Count, Field(ge=1, le=MAX_COMPARATORS), Tag("<count>")]
    | Annotated[tuple[Volts, ...], Field(min_length=1, max_length=MAX_COMPARATORS), Tag("<list>")],
    Discriminator(lambda value: "<list>" if hasattr(value, "__len__") and not isinstance(value, str) else "<count>"),
]
# The second choice is a continuous SciPy distribution, which only Python callers can give.
Distribution = Annotated[
    Annotated[Literal["normal", "logistic", "laplace", "uniform"], AnyCase, Tag("<name>")]
    | Annotated[Any, Tag("<scipy>")],
    Discriminator(lambda value: "<scipy>" if hasattr(value, "logpdf") else "<name>"),
]


class ArraySpec(Section):
    levels: Levels
    first: Volts | None = None
    spacing: PositiveVolts | None = None
    redundancy: Annotated[Count, Field(ge=1, le=MAX_COMPARATORS)]
    range: tuple[Volts, Volts] | None = None
    inverted: bool = False
    reversed: bool = False

    @property
    def level_count(self) -> int:
        return self.levels if isinstance(self.levels, int) else len(self.levels)

    @property
    def comparators(self) -> int:
        return self.level_count * self.redundancy

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.levels, int):
            require(self.levels == 1 or self.spacing, "spacing", None, "give the volts between levels")
        else:
            require(rising(self.levels), "levels", self.levels, "each level must be above the one before")
            self._refuse(("first", "spacing"), "levels is a list of volts")
        require(self.range is None or rising(self.range), "range", self.range, "must be [low, high], low below high")
        allowed = f"levels × redundancy is {self.comparators} and may be at most {MAX_COMPARATORS}"
        require(self.comparators <= MAX_COMPARATORS, "redundancy", self.redundancy, allowed)
        return self


class OffsetsSpec(Section):
    distribution: Distribution | None = None
    sigma: PositiveVolts | None = None
    mean: Volts | None = None
    noise: Annotated[Volts, Field(ge=0)] = 0.0
    file: Path | None = None
    column: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file:
            self._refuse(("sigma", "mean"), "it is measured from the file")
        elif isinstance(self.distribution, str | None):
            require(self.sigma, "sigma", None, "give the offsets' standard deviation in volts, or a file")
        else:
            self._refuse(("sigma", "mean"), "the SciPy distribution sets it")
        if not self.file:
            self._refuse(("column",), "there is no file")
        return self
