"""The sections that describe the analog side: `[array]`, `[offsets]` and `[timing]`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .fields import (
    MAX_COMPARATORS,
    AnyCase,
    Count,
    Number,
    PositiveVolts,
    Rms,
    Section,
    Volts,
    require,
    rising,
)

# One value for all levels, or (reference, value) pairs.
Profile = float | tuple[tuple[float, float], ...]


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


_Pairs = Field(min_length=1, max_length=MAX_COMPARATORS)
_ByReference = Discriminator(lambda value: "<pairs>" if _is_list(value) else "<number>")
Sigmas = Annotated[
    Annotated[PositiveVolts, Tag("<number>")]
    | Annotated[tuple[tuple[Volts, PositiveVolts], ...], _Pairs, Tag("<pairs>")],
    _ByReference,
]
Means = Annotated[
    Annotated[Volts, Tag("<number>")] | Annotated[tuple[tuple[Volts, Volts], ...], _Pairs, Tag("<pairs>")], _ByReference
]
Noises = Annotated[
    Annotated[Rms, Tag("<number>")] | Annotated[tuple[tuple[Volts, Rms], ...], _Pairs, Tag("<pairs>")], _ByReference
]
Levels = Annotated[
    Annotated[Count, Field(ge=1, le=MAX_COMPARATORS), Tag("<count>")]
    | Annotated[tuple[Volts, ...], Field(min_length=1, max_length=MAX_COMPARATORS), Tag("<list>")],
    Discriminator(lambda value: "<list>" if _is_list(value) else "<count>"),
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
    bow: Rms = 0.0
    unit: str = "V"

    @property
    def level_count(self) -> int:
        return self.levels if isinstance(self.levels, int) else len(self.levels)

    @property
    def comparators(self) -> int:
        return self.level_count * self.redundancy

    @model_validator(mode="after")
    def _check(self) -> Self:
        # The unit is written into Verilog, scripts, pages and spreadsheets, where only letters are always plain text.
        require(re.fullmatch("[A-Za-zµΩ°]{1,8}", self.unit), "unit", self.unit, 'must be 1 to 8 letters, such as "s"')
        if isinstance(self.levels, int):
            require(self.levels == 1 or self.spacing, "spacing", None, "give the step between levels")
        else:
            # Measured levels may tie, or swap with their neighbours.
            allowed = "must run from the lowest to the highest; for the other bit order set array.reversed"
            require(len(self.levels) == 1 or self.levels[0] < self.levels[-1], "levels", self.levels, allowed)
            self._refuse(("first", "spacing"), "levels is a list")
        require(self.range is None or rising(self.range), "range", self.range, "must be [low, high], low below high")
        allowed = f"levels × redundancy is {self.comparators} and may be at most {MAX_COMPARATORS}"
        require(self.comparators <= MAX_COMPARATORS, "redundancy", self.redundancy, allowed)
        return self


class OffsetsSpec(Section):
    distribution: Distribution | None = None
    sigma: Sigmas | None = None
    mean: Means | None = None
    noise: Noises = 0.0
    shared: Rms = 0.0
    stuck: Annotated[Number, Field(ge=0, le=0.5)] = 0.0
    drift: Rms | None = None
    file: Path | None = None
    column: str | None = None
    file_unit: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in ("sigma", "mean", "noise"):
            if isinstance(pairs := getattr(self, key), tuple):
                require(rising(tuple(pair[0] for pair in pairs)), key, pairs, "the references must rise")
        if self.file:
            self._refuse(("sigma",), "it is measured from the file")
        elif isinstance(self.distribution, str | None):
            require(self.sigma, "sigma", None, "give the offsets' standard deviation, or a file")
        else:
            self._refuse(("sigma", "mean"), "the SciPy distribution sets it")
        if not self.file:
            self._refuse(("column", "file_unit"), "there is no file")
        return self


class TimingSpec(Section):
    frequency: Annotated[Number, Field(gt=0, le=1e13)]
    jitter: Rms = 0.0
    skew: Rms = 0.0
    level_skew: Rms = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in ("jitter", "skew", "level_skew"):
            allowed = f"is in seconds, and must be under the input's period, {1 / self.frequency:.3g}"
            require(getattr(self, key) * self.frequency < 1, key, getattr(self, key), allowed)
        return self
