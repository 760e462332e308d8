"""The smallest ladders that promise a mean square error, by quadrature alone. Simulation has the last word."""

from collections.abc import Callable, Iterable
from math import ceil

import numpy as np

from stochadc.model.compiler.forecast import Forecast
from stochadc.model.compiler.sizing import calibrated_error
from stochadc.model.statistics.ladder import Ladder

from .requirement import Geometry, Requirement

# Closer levels gain nothing that redundancy would not; wider ones leave gaps. Both are in σ.
_SPACINGS = (1.0, 1.5, 2.0, 2.5, 3.0, 4.0)
# Each is a margin in σ and a number of spare cells. An ordinary flash does best with one cell more than it has levels.
_ENDS = ((-0.5, 0), (0.0, 1), (0.0, 0), (0.5, 0), (1.0, 0), (1.5, 0))
_CLOSEST = 0.25
_ONE_LEVEL_SIGMAS = 7
# Up to this many comparators a level, one more is too large a step, so the number of levels does the sizing.
_FEW = 8


class ArraySearch:
    def __init__(self, requirement: Requirement) -> None:
        self._need = requirement
        self._errors: dict[Geometry, float] = {}

    def error(self, shape: Geometry) -> float:
        """The mean square error over chips, in V², before the window and the rounding take their share."""
        if shape not in self._errors:
            self._errors[shape] = self._predicted(Ladder.from_spec(self._need.spec(shape)))
        return self._errors[shape]

    def shapes(self, target: float) -> list[Geometry]:
        """Ladders of several spacings and ends that just reach `target`, fewest comparators first."""
        need = self._need
        comparators = need.rough_comparators(calibrated=need.calibrated) * need.error / target

        def seed(spacing: float, ends: tuple[float, int]) -> Geometry:
            levels = max(2, min(round(need.length(ends[0]) / need.law.sigma / spacing), ceil(comparators)))
            return Geometry(levels, max(1, round(comparators / levels)), *ends)

        def resized(seeds: Iterable[Geometry]) -> list[Geometry]:
            found = {self.resize(shape, target) for shape in dict.fromkeys(seeds)}
            return sorted(filter(None, found), key=lambda shape: (shape.comparators, shape))

        # The ends and the spacing hardly interact, so each is searched with the other held.
        found = resized(seed(2.0, ends) for ends in _ENDS)
        best_ends = (found[0].margin, found[0].spare) if found else (0.0, 0)
        seeds = [seed(spacing, best_ends) for spacing in _SPACINGS]
        if need.span < _ONE_LEVEL_SIGMAS * need.law.sigma:
            seeds += [Geometry(1, ceil(comparators))]
        if (typical := seed(2.0, best_ends)).redundancy <= _FEW:
            seeds += [typical._replace(levels=max(2, ceil(comparators / few)), redundancy=few) for few in (1, 2, 3)]
        return resized(shape for shape in found + seeds if not self._crowded(shape))

    def resize(self, shape: Geometry, target: float) -> Geometry | None:
        """The smallest ladder like this one that reaches `target`, or None if it would pass the limit."""
        limit = self._need.max_comparators
        # First the larger number, whose steps are finer; then the other, if that alone could not get there.
        order = (
            ("redundancy", "levels")
            if shape.redundancy >= shape.levels or shape.levels == 1
            else ("levels", "redundancy")
        )
        if shape.redundancy > _FEW and order[0] == "levels":
            # Many comparators a level: keep the spacing, and let the levels only trim what rounding r up has left.
            shape = self._least(shape, "redundancy", target, limit // shape.levels) or shape
        for name in order[: 1 if shape.levels == 1 else 2]:
            other = shape.comparators // getattr(shape, name)
            if (found := self._least(shape, name, target, limit // other)) and not self._crowded(found):
                return found
        return None

    def steepness(self, shape: Geometry) -> float:
        """The power of the number of comparators at which the error falls: 1 by averaging, 2 by finer steps."""
        name = "redundancy" if shape.redundancy > _FEW or shape.levels == 1 else "levels"
        other = _with(shape, name, getattr(shape, name) * 9 // 10 or 2)
        power = np.log(self.error(shape) / self.error(other)) / np.log(other.comparators / shape.comparators)
        return float(np.clip(power, 0.3, 3))

    def _crowded(self, shape: Geometry) -> bool:
        return shape.levels > 8 and self._need.span / shape.levels < _CLOSEST * self._need.law.sigma

    def _least(self, shape: Geometry, name: str, target: float, most: int) -> Geometry | None:
        if name == "levels":
            most = min(most, max(8, int(self._need.span / self._need.law.sigma / _CLOSEST)))
        size = _least_size(lambda size: self.error(_with(shape, name, size)) / target, getattr(shape, name), most)
        return _with(shape, name, size) if size else None

    def _predicted(self, ladder: Ladder) -> float:
        if not self._need.calibrated:
            return Forecast(ladder, fold=False).absolute_error(min(len(ladder.levels), 2 * ladder.band_size + 2))
        quiet = calibrated_error(ladder)
        # Noise acts as a small offset that is drawn afresh: averaged where thresholds are dense, and whole elsewhere.
        density = ladder.redundancy * ladder.law.pdf(ladder.band(ladder.spread_inputs(89))[1]).sum(axis=1)
        return quiet + float(np.mean(ladder.noise**2 / np.hypot(1, np.sqrt(np.pi) * density * ladder.noise)))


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
            power = float(np.clip(np.log(last[1] / value) / np.log(size / last[0]), 0.3, 3))
        last, step = (size, value), max(1, size // 200)
        # At least one step, and inside the bracket, so that the search ends however the error behaves.
        aim = ceil(size * min(value ** (1 / power), 4))
        size = int(np.clip(min(aim, size - step) if value <= 1 else max(aim, size + step), failing + 1, passing - 1))
    return passing if passing <= most else None
