"""The smallest ladders that promise a mean square error, by quadrature alone. Simulation has the last word."""

from collections.abc import Callable, Iterable
from math import ceil

import numpy as np

from .geometry import Geometries, Geometry
from .prediction import predicted_error, rough_comparators
from .requirement import Requirement

# In σ. Closer levels gain nothing that redundancy would not, unless a level's comparators share an error; wider ones
# leave gaps.
_SPACINGS, _CLOSE_SPACINGS = (1.0, 1.5, 2.0, 2.5, 3.0, 4.0), (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_CLOSEST, _CLOSEST_SHARING = 1 / 4, 1 / 32
# Each is a margin in σ and a number of spare cells. An ordinary flash does best with one cell more than it has levels.
_ENDS = ((-0.5, 0), (0.0, 1), (0.0, 0), (0.5, 0), (1.0, 0), (1.5, 0))
# One level's thresholds reach over a range of at most this many σ.
_ONE_LEVEL_SIGMAS = 7
# Up to this many comparators a level, one more is too large a step, so the number of levels does the sizing.
_FEW = 8
# Limits on a measured power law, so that a flat or a ragged stretch cannot throw the search far off.
_POWERS = 0.3, 3


class ArraySearch:
    def __init__(self, requirement: Requirement) -> None:
        self._need, self.geometries, ladder = requirement, Geometries(requirement), requirement.ladder
        self._errors: dict[Geometry, float] = {}
        self._sigma = ladder.thresholds.sigma
        self._sharing = (ladder.shared and not requirement.calibrates) or (ladder.timing and ladder.timing.level_skew)
        self._most_levels = max(
            _FEW, int(ladder.span / self._sigma / (_CLOSEST_SHARING if self._sharing else _CLOSEST))
        )
        if len(self.geometries.free) < 2:
            self._most_levels = requirement.max_comparators

    def error(self, shape: Geometry) -> float:
        if shape not in self._errors:
            self._errors[shape] = predicted_error(self._need, self.geometries.ladder(shape))
        return self._errors[shape]

    def shapes(self, target: float) -> list[Geometry]:
        """Ladders of several spacings and ends that just reach `target`, fewest comparators first."""
        need = self._need
        comparators = min(rough_comparators(need, target), need.max_comparators)

        def seed(spacing: float, ends: tuple[float, int]) -> Geometry:
            levels = max(2, min(round(self.geometries.length(ends[0]) / self._sigma / spacing), ceil(comparators)))
            return Geometry(levels, max(1, round(comparators / levels)), *ends)

        def resized(seeds: Iterable[Geometry]) -> list[Geometry]:
            allowed = dict.fromkeys(map(self.geometries.allowed, seeds))
            found = {self.resize(shape, target) for shape in allowed if shape.levels <= self._most_levels}
            if not self.geometries.free:
                return sorted(filter(None, found), key=self.error)[:1]
            return sorted(filter(None, found), key=lambda shape: (shape.comparators, shape))

        # The ends and the spacing hardly interact, so each is searched with the other held.
        found = resized(seed(0.5 if self._sharing else 2.0, ends) for ends in _ENDS)
        best_ends = (found[0].margin, found[0].spare) if found else (0.0, 0)
        seeds = [seed(spacing, best_ends) for spacing in _CLOSE_SPACINGS * bool(self._sharing) + _SPACINGS]
        if need.ladder.span < _ONE_LEVEL_SIGMAS * self._sigma:
            seeds += [Geometry(1, ceil(comparators))]
        if (typical := seed(2.0, best_ends)).redundancy <= _FEW:
            seeds += [typical._replace(levels=max(2, ceil(comparators / few)), redundancy=few) for few in (1, 2, 3)]
        return resized(found + seeds)

    def resize(self, shape: Geometry, target: float) -> Geometry | None:
        """The smallest ladder like this one that reaches `target`, or None if it would pass the limit."""
        free = [name for name in self.geometries.free if name == "redundancy" or shape.levels > 1]
        if not self.geometries.free:
            return shape if shape.comparators <= self._need.max_comparators else None
        # First the larger number, whose steps are finer; then the other, if that alone could not get there.
        order = sorted(free, key=lambda name: (-getattr(shape, name), name == "levels"))
        if shape.redundancy > _FEW and order == ["levels", "redundancy"]:
            # Many comparators a level: keep the spacing, and let the levels only trim what rounding r up has left.
            shape = self._least(shape, "redundancy", target) or shape
        return next(filter(None, (self._least(shape, name, target) for name in order)), None)

    def steepness(self, shape: Geometry) -> float:
        """The power of the number of comparators at which the error falls: 1 by averaging, 2 by finer steps."""
        by_levels = "levels" in self.geometries.free and shape.redundancy <= _FEW and shape.levels > 1
        name = "levels" if by_levels else "redundancy"
        other = _with(shape, name, getattr(shape, name) * 9 // 10 or 2)
        power = np.log(self.error(shape) / self.error(other)) / np.log(other.comparators / shape.comparators)
        return float(np.clip(power, *_POWERS))

    def _least(self, shape: Geometry, name: str, target: float) -> Geometry | None:
        most = self._need.max_comparators // (shape.comparators // getattr(shape, name))
        most = min(most, self._most_levels) if name == "levels" else most
        size = _least_size(lambda size: self.error(_with(shape, name, size)) / target, getattr(shape, name), most)
        found = self.geometries.allowed(_with(shape, name, size)) if size else None
        return found if found and found.comparators <= self._need.max_comparators else None


def _with(shape: Geometry, name: str, size: int) -> Geometry:
    return Geometry(**(shape._asdict() | {name: size}))


def _least_size(excess: Callable[[int], float], guess: int, most: int) -> int | None:
    """The least size up to `most`, to within 0.5%, at which a roughly power-law `excess` has fallen to 1."""
    failing, passing, power = 0, most + 1, 1.0
    size, last = min(guess, most), None
    while size > 0:
        value = excess(size)
        failing, passing = (failing, size) if value <= 1 else (size, passing)
        if passing - failing <= max(1, failing // 200):
            break
        if last:
            power = float(np.clip(np.log(last[1] / value) / np.log(size / last[0]), *_POWERS))
        last, step = (size, value), max(1, size // 200)
        # At least one step, and inside the bracket, so that the search ends however the error behaves.
        aim = ceil(size * min(value ** (1 / power), 4))
        size = int(np.clip(min(aim, size - step) if value <= 1 else max(aim, size + step), failing + 1, passing - 1))
    return passing if passing <= most else None
