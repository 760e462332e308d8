"""The even ladders that the search chooses among, within what a partial spec has fixed."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec
from stochadc.model.statistics.ladder import Ladder

from .requirement import Requirement, analog_keys


class Geometry(NamedTuple):
    """An even ladder centred on the range. A cell a level, and `spare` cells more, fill the range and its margins."""

    levels: int
    redundancy: int
    margin: float = 0.0  # at each end, in σ
    spare: int = 0

    @property
    def comparators(self) -> int:
        return self.levels * self.redundancy


class Geometries:
    """Turns a geometry into a spec's keys."""

    def __init__(self, need: Requirement) -> None:
        self._need, ladder, given = need, need.ladder, need.given
        self._centre = (ladder.low + ladder.high) / 2 - float(np.mean(ladder.thresholds.medians - ladder.levels))
        # A spec that is complete in all else checks the given values, and gives them their types.
        stand_ins = {"array.levels": 2, "array.redundancy": 1}
        stand_ins |= {} if np.ndim(given.get("array.levels", 2)) else {"array.spacing": 1}
        self._array = load_spec({}, stand_ins | analog_keys(need.keys)).array
        self._fixed = {key.removeprefix("array.") for key in given if key.startswith("array.")}
        self.free = ["levels"] * (not {"levels", "spacing"} & self._fixed)
        self.free += ["redundancy"] * ("redundancy" not in self._fixed)

    def length(self, margin: float) -> float:
        ladder = self._need.ladder
        return max(ladder.span + 2 * margin * ladder.thresholds.sigma, ladder.span / 2)

    def allowed(self, shape: Geometry) -> Geometry:
        """The nearest geometry that has the given sizes, and room for the given window, voters and `keep`."""
        levels, redundancy = shape[:2]
        least = {key: self._need.given.get(f"backend.{key}", 1) for key in ("window", "voters", "keep")}
        # The spec itself refuses any other value.
        least = {key: value if isinstance(value, int) else 1 for key, value in least.items()}
        if "levels" in self._fixed:
            levels = self._array.level_count
        elif "spacing" in self._fixed:
            length, spare = self._from_first(shape)
            levels = max(1, least["window"], round(length / (self._array.spacing or 1) - spare))
        else:
            levels = max(levels, least["window"])
        if "redundancy" in self._fixed:
            redundancy = self._array.redundancy
            levels = max(levels, ceil(least["keep"] / redundancy)) if self.free else levels
        else:
            redundancy = max(redundancy, least["voters"], ceil(least["keep"] / levels))
        return shape._replace(levels=levels, redundancy=redundancy)

    def keys(self, shape: Geometry) -> dict[str, Any]:
        if not isinstance(self._array.levels, int):
            return {"array.redundancy": shape.redundancy}
        length, spare = self._from_first(shape)
        spacing = self._array.spacing if "spacing" in self._fixed else float(f"{length / (shape.levels + spare):.5g}")
        assert spacing
        first = self._centre - spacing * (shape.levels - 1) / 2
        return {
            "array.levels": shape.levels,
            "array.redundancy": shape.redundancy,
            "array.first": round(first, 4 - int(np.floor(np.log10(spacing)))) + 0.0,
            "array.spacing": spacing if shape.levels > 1 else None,
        }

    def ladder(self, shape: Geometry) -> Ladder:
        return Ladder.from_spec(load_spec({}, self.keys(shape) | analog_keys(self._need.keys)))

    def _from_first(self, shape: Geometry) -> tuple[float, float]:
        """The length that the cells fill, and how many more they are than the levels. A given first level starts it."""
        if self._array.first is None:
            return self.length(shape.margin), shape.spare
        top = self._centre + self.length(0) / 2
        if self._array.first >= top:
            raise InputError(f"array.first = {self._array.first:g}: must be below the top of the range")
        length = self._centre + self.length(shape.margin) / 2 - self._array.first
        return max(length, (top - self._array.first) / 2), (shape.spare - 1) / 2
