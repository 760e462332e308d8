"""What a spec may say: its sections, their keys and the rules between them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

MAX_COMPARATORS = 65536
MAX_CODE_BITS = 24
MAX_LANES = 16
_SYNONYMS = {"gaussian": "normal", "on_chip": "on-chip"}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _folded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    return _SYNONYMS.get(word, word)


Count = Annotated[int, BeforeValidator(_not_boolean)]
Volts = Annotated[float, Field(ge=-1e9, le=1e9), BeforeValidator(_not_boolean)]
PositiveVolts = Annotated[Volts, Field(ge=1e-12)]
AnyCase = BeforeValidator(_folded)
Family = Literal["generic", "ice40", "ecp5", "xc7"]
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


class RuleError(ValueError):
    """A value breaks a rule that involves other keys. A `value` of None means that the key is missing."""

    def __init__(self, key: str, value: Any, allowed: str) -> None:
        super().__init__(allowed)
        self.key, self.value = key, value


def _require(holds: object, key: str, value: Any, allowed: str) -> None:
    if not holds:
        raise RuleError(key, value, allowed)


def _rising(values: tuple[float, ...]) -> bool:
    return list(values) == sorted(set(values))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def _refuse(self, keys: tuple[str, ...], reason: str) -> None:
        for key in keys:
            _require(getattr(self, key) is None, key, getattr(self, key), f"leave it out: {reason}")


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
            _require(self.levels == 1 or self.spacing, "spacing", None, "give the volts between levels")
        else:
            _require(_rising(self.levels), "levels", self.levels, "each level must be above the one before")
            self._refuse(("first", "spacing"), "levels is a list of volts")
        _require(self.range is None or _rising(self.range), "range", self.range, "must be [low, high], low below high")
        allowed = f"levels × redundancy is {self.comparators} and may be at most {MAX_COMPARATORS}"
        _require(self.comparators <= MAX_COMPARATORS, "redundancy", self.redundancy, allowed)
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
            _require(self.sigma, "sigma", None, "give the offsets' standard deviation in volts, or a file")
        else:
            self._refuse(("sigma", "mean"), "the SciPy distribution sets it")
        if not self.file:
            self._refuse(("column",), "there is no file")
        return self


class BackendSpec(Section):
    window: Annotated[Count, Field(ge=1)] | None = None
    select: Annotated[Literal["exact", "fold"], AnyCase] = "exact"
    weights: Annotated[Literal["likelihood", "unit"], AnyCase] | None = None
    weight_bits: Annotated[Count, Field(ge=1, le=12)] | None = None
    estimator: Annotated[Literal["ml", "linear", "mmse", "mmae", "map", "detect"], AnyCase] = "ml"
    calibration: Annotated[Literal["none", "table", "on-chip"], AnyCase] = "none"
    output: Annotated[Literal["code", "index"], AnyCase] = "code"
    code_bits: Annotated[Count, Field(ge=1, le=MAX_CODE_BITS)] | None = None
    lanes: Annotated[Count, Field(ge=1, le=MAX_LANES)] = 1
    input_stages: Annotated[Count, Field(ge=0, le=8)] = 1
    family: Annotated[Family, AnyCase] = "generic"
    logic_depth: Annotated[Count, Field(ge=1, le=16)] = 2
    tables: Annotated[Literal["logic", "ram"], AnyCase] | None = None

    @property
    def absolute_because(self) -> str | None:
        """The setting, if any, that works on the absolute table index only."""
        if self.estimator not in ("ml", "linear"):
            return f'estimator = "{self.estimator}"'
        if self.calibration != "none":
            return f'calibration = "{self.calibration}"'
        return 'output = "index"' if self.output == "index" else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if reason := self.absolute_because:
            _require(self.weights != "likelihood", "weights", self.weights, f'{reason} needs "unit"')
            _require(self.estimator != "linear", "estimator", self.estimator, f'{reason} needs a table: use "ml"')
            self._refuse(("weight_bits",), f"{reason} has unit weights")
        if self.estimator != "ml":
            allowed = f'estimator = "{self.estimator}" needs "none": a learned table replaces the estimator'
            _require(self.calibration == "none", "calibration", self.calibration, allowed)
        if self.weights == "unit" and self.estimator != "linear":
            self._refuse(("weight_bits",), "the weights are unit")
        if self.output == "index":
            _require(self.calibration == "none", "output", self.output, 'a calibrated core needs "code"')
            allowed = f'estimator = "{self.estimator}" lives in the output table; use "code"'
            _require(self.estimator == "ml", "output", self.output, allowed)
            self._refuse(("code_bits",), "the index sets the width")
        if self.estimator == "detect":
            self._refuse(("code_bits",), "the number of symbols sets the width")
        return self


class PriorSpec(Section):
    distribution: Annotated[Literal["uniform", "normal", "arcsine"], AnyCase] | None = None
    mean: Volts | None = None
    sigma: PositiveVolts | None = None
    range: tuple[Volts, Volts] | None = None
    file: Path | None = None
    column: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file:
            self._refuse(("distribution", "mean", "sigma", "range"), "the file gives the prior")
            return self
        self._refuse(("column",), "there is no file")
        if self.distribution == "normal":
            _require(self.sigma, "sigma", None, "give the input's standard deviation in volts")
            self._refuse(("range",), "a normal prior has a mean and a sigma")
        else:
            self._refuse(("mean", "sigma"), 'it belongs to distribution = "normal"')
        _require(self.range is None or _rising(self.range), "range", self.range, "must be [low, high], low below high")
        return self


class DetectSpec(Section):
    symbols: Annotated[tuple[Volts, ...], Field(min_length=2, max_length=4096)]
    probabilities: tuple[Annotated[float, Field(gt=0, le=1)], ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require(_rising(self.symbols), "symbols", self.symbols, "each symbol must be above the one before")
        if (shares := self.probabilities) is not None:
            allowed = f"must be {len(self.symbols)} numbers, one a symbol, that add up to 1"
            _require(len(shares) == len(self.symbols) and abs(sum(shares) - 1) < 0.02, "probabilities", shares, allowed)
        return self


class BoardSpec(Section):
    pins: tuple[str, ...]


class Spec(Section):
    """A validated spec. Get one from `load_spec`."""

    array: ArraySpec
    offsets: OffsetsSpec
    backend: BackendSpec = BackendSpec()
    prior: PriorSpec | None = None
    detect: DetectSpec | None = None
    board: BoardSpec | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        array, backend = self.array, self.backend
        allowed = f"must be from 1 to the number of levels, {array.level_count}"
        _require((backend.window or 1) <= array.level_count, "backend.window", backend.window, allowed)
        allowed = f"lanes × comparators is {backend.lanes * array.comparators} and may be at most {MAX_COMPARATORS}"
        _require(backend.lanes * array.comparators <= MAX_COMPARATORS, "backend.lanes", backend.lanes, allowed)
        if backend.estimator == "detect":
            _require(self.detect, "detect.symbols", None, 'estimator = "detect" needs the symbols, in volts')
        if self.board:
            allowed = f"must name {array.comparators} different pins, one a comparator"
            pins = self.board.pins
            _require(len(pins) == len(set(pins)) == array.comparators, "board.pins", pins, allowed)
        return self
