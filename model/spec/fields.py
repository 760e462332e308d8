"""The limits, value types and checks that the sections of a spec share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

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
Number = Annotated[float, BeforeValidator(_not_boolean)]
Volts = Annotated[float, Field(ge=-1e9, le=1e9), BeforeValidator(_not_boolean)]
PositiveVolts = Annotated[Volts, Field(ge=1e-18)]
Rms = Annotated[Volts, Field(ge=0)]
AnyCase = BeforeValidator(_folded)


class RuleError(ValueError):
    """A value breaks a rule that involves other keys. A `value` of None means that the key is missing."""

    def __init__(self, key: str, value: Any, allowed: str) -> None:
        super().__init__(allowed)
        self.key, self.value = key, value


def require(holds: object, key: str, value: Any, allowed: str) -> None:
    if not holds:
        raise RuleError(key, value, allowed)


def rising(values: tuple[float, ...]) -> bool:
    return list(values) == sorted(set(values))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def _refuse(self, keys: tuple[str, ...], reason: str) -> None:
        for key in keys:
            require(getattr(self, key) is None, key, getattr(self, key), f"leave it out: {reason}")
