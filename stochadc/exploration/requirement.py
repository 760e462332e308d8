"""What a designer asks of an array, and the spec of any array that might meet it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stochadc.model.errors import InputError
from stochadc.model.spec import Spec
from stochadc.model.spec.fields import MAX_COMPARATORS
from stochadc.model.spec.file import load_spec
from stochadc.model.statistics.laws import Law
from stochadc.model.statistics.offsets import offset_law

MAX_SHARE = 0.999


class Geometry(NamedTuple):
    """An even ladder centred on the range. A cell a level, and `spare` cells more, fill the range and its margins."""

    levels: int
    redundancy: int
    margin: float = 0.0  # at each end, in σ
    spare: int = 0

    @property
    def comparators(self) -> int:
        return self.levels * self.redundancy


@dataclass(frozen=True, eq=False, kw_only=True)
class Requirement:
    """At least `share` of chips must reach a ramp ENOB of `enob` over `range`."""

    enob: float
    range: tuple[float, float]
    offsets: Mapping[str, Any]  # a spec's [offsets] section
    share: float = 0.9
    calibrated: bool = False
    stuck: float = 0.0  # the share of dead comparators on each chip
    family: str = "ice40"
    max_comparators: int = MAX_COMPARATORS
    comparator_cost: float = 10.0  # in logic cells

    def __post_init__(self) -> None:
        limits = {
            "enob": (0.5, 32),
            "share": (0.5, MAX_SHARE),
            "stuck": (0, 0.2),
            "max_comparators": (1, MAX_COMPARATORS),
            "comparator_cost": (0, 1e9),
        }
        for name, (lowest, highest) in limits.items():
            if not lowest <= (value := getattr(self, name)) <= highest:
                label = "yield" if name == "share" else name.replace("_", " ")
                raise InputError(f"{label} = {value}: must be from {lowest:g} to {highest:g}")
        self._base  # noqa: B018 (validates the rest)

    @cached_property
    def _base(self) -> Spec:
        backend = {"family": self.family} | ({"calibration": "table"} if self.calibrated else {})
        array = {"levels": 1, "redundancy": 1, "range": self.range}
        return load_spec({"array": array, "offsets": self.offsets, "backend": backend})

    @cached_property
    def law(self) -> Law:
        return offset_law(self._base.offsets)

    @property
    def noise(self) -> float:
        return self._base.offsets.noise

    @property
    def span(self) -> float:
        return self.range[1] - self.range[0]

    @property
    def error(self) -> float:
        """The mean square error, in V², that the ENOB stands for."""
        return self.span**2 / 12 / 4**self.enob

    def length(self, margin: float) -> float:
        return max(self.span + 2 * margin * self.law.sigma, self.span / 2)

    def spec(self, shape: Geometry, **backend: Any) -> Spec:
        spacing = float(f"{self.length(shape.margin) / (shape.levels + shape.spare):.5g}")
        first = sum(self.range) / 2 - self.law.median - spacing * (shape.levels - 1) / 2
        array = {
            "levels": shape.levels,
            "redundancy": shape.redundancy,
            "first": round(first, 4 - int(np.floor(np.log10(spacing)))) + 0.0,
            "spacing": spacing if shape.levels > 1 else None,
        }
        changes = {f"array.{key}": value for key, value in array.items()}
        return load_spec(self._base, changes | {f"backend.{key}": value for key, value in backend.items()})

    def rough_comparators(self, *, calibrated: bool) -> float:
        """About how many comparators the average chip needs, by the bound for dense levels (eq. 29)."""
        unknown = self.noise if calibrated else float(np.hypot(self.law.sigma, self.noise))
        # With ρ thresholds a volt, the error is 0.55 unknown / ρ, plus a quantizer's step error.
        steps = 1 / 2 if calibrated and self.law.sigma**2 > 12 * self.error else 1 / 12
        slope = 0.55 * unknown
        density = (slope + np.sqrt(slope**2 + 4 * steps * self.error)) / (2 * self.error)
        return float(density * max(self.span, np.sqrt(2 * np.pi) * self.law.sigma))
