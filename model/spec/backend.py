"""The `[backend]` section."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .fields import (
    MAX_CODE_BITS,
    MAX_COMPARATORS,
    MAX_LANES,
    AnyCase,
    Count,
    Number,
    Section,
    require,
)

Selection = Literal["exact", "fold", "vote"]
FamilyName = Literal["generic", "ice40", "ecp5", "xc7"]
MAX_STRIDE = 64


class BackendSpec(Section):
    window: Annotated[Count, Field(ge=1)] | None = None
    select: Annotated[Selection, AnyCase] = "exact"
    voters: Annotated[Count, Field(ge=1, le=7)] | None = None
    stride: Annotated[Count, Field(ge=1, le=MAX_STRIDE)] | None = None
    weights: Annotated[Literal["likelihood", "unit"], AnyCase] | None = None
    weight_bits: Annotated[Count, Field(ge=1, le=12)] | None = None
    estimator: Annotated[Literal["ml", "linear", "mmse", "mmae", "map", "detect"], AnyCase] = "ml"
    calibration: Annotated[Literal["none", "table", "on-chip", "prune"], AnyCase] = "none"
    keep: Annotated[Count, Field(ge=1, le=MAX_COMPARATORS)] | None = None
    output: Annotated[Literal["code", "index"], AnyCase] = "code"
    code_bits: Annotated[Count, Field(ge=1, le=MAX_CODE_BITS)] | None = None
    lanes: Annotated[Count, Field(ge=1, le=MAX_LANES)] = 1
    input_stages: Annotated[Count, Field(ge=0, le=8)] = 1
    family: Annotated[FamilyName, AnyCase] = "generic"
    logic_depth: Annotated[Count, Field(ge=1, le=16)] = 2
    tables: Annotated[Literal["logic", "ram"], AnyCase] | None = None
    liberty: Path | None = None
    mhz: Annotated[Number, Field(ge=0.001, le=100_000)] | None = None

    @property
    def has_loadable_table(self) -> bool:
        return self.calibration in ("table", "on-chip")

    @property
    def centred_window(self) -> int | None:
        """The levels of a given window that lie round the input wherever its stride has left it."""
        return self.window and self.window - (self.stride or 1) + 1

    @property
    def absolute_because(self) -> str | None:
        """The setting, if any, that works on the absolute table index only."""
        if self.estimator not in ("ml", "linear"):
            return f'estimator = "{self.estimator}"'
        if self.calibration != "none":
            return f'calibration = "{self.calibration}"'
        if (self.stride or 1) > 1:
            return f"stride = {self.stride}"
        return 'output = "index"' if self.output == "index" else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.select != "vote":
            self._refuse(("voters", "stride"), 'it belongs to select = "vote"')
        if self.window and self.stride:
            allowed = f"must be 1, or less than the window, {self.window}"
            require(self.stride < max(2, self.window), "stride", self.stride, allowed)
        require((self.voters or 1) % 2, "voters", self.voters, "must be odd, so that there is a majority")
        if self.calibration == "prune":
            require(self.select == "exact", "select", self.select, "leave it out: a pruned core counts every level")
            self._refuse(("window",), "a pruned core counts every level")
            self._refuse(("code_bits", "tables"), "a pruned core's count is its code")
        else:
            self._refuse(("keep",), 'it belongs to calibration = "prune"')
        if self.liberty:
            require(self.mhz, "mhz", None, "give the clock that the cells must meet, in MHz")
            require(self.family == "generic", "family", self.family, 'with a cell library it must be "generic"')
            require("logic_depth" not in self.model_fields_set, "logic_depth", self.logic_depth, "mhz takes its place")
        else:
            self._refuse(("mhz",), "it needs the cells' delays, from backend.liberty")
        if reason := self.absolute_because:
            require(self.weights != "likelihood", "weights", self.weights, f'{reason} needs "unit"')
            require(self.estimator != "linear", "estimator", self.estimator, f'{reason} needs a table: use "ml"')
            self._refuse(("weight_bits",), f"{reason} has unit weights")
        if self.estimator != "ml":
            allowed = f'estimator = "{self.estimator}" needs "none": a learned table replaces the estimator'
            require(self.calibration == "none", "calibration", self.calibration, allowed)
        if self.weights == "unit" and self.estimator != "linear":
            self._refuse(("weight_bits",), "the weights are unit")
        if self.output == "index":
            require(self.calibration == "none", "output", self.output, 'a calibrated core needs "code"')
            allowed = f'estimator = "{self.estimator}" lives in the output table; use "code"'
            require(self.estimator == "ml", "output", self.output, allowed)
            self._refuse(("code_bits",), "the index sets the width")
        if self.estimator == "detect":
            self._refuse(("code_bits",), "the number of symbols sets the width")
        return self
