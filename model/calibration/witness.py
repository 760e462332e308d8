"""The array as a witness to the source.

Code density believes the source, and copies any flaw of it into the table. But the offsets' law says how far a true
table can lie from the built-in one, and in what patterns. Chips drawn from the spec set the limit for each pattern.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import cell_middles

from .baseline import Baseline, inner_cells
from .result import Correction
from .usual_tables import POINTS, usual_departures

_RIPPLES = np.arange(0.5, POINTS / 8, 0.5)  # in cycles over the range
# The chances that a true table passes the limit of one pattern, and that of gain and offset. About twenty patterns
# are independent and large enough to matter, so one good chip in two thousand is refused.
_PATTERN_CHANCE = 1.5e-5
_LINE_CHANCE = 2e-4
# A pattern below this share of the uncalibrated error cannot make the table worse than none.
_HARMLESS = 0.05
# Where gain and offset are beyond the law, a straight line must fit by this much χ² better than a bent source does.
_CLEARLY_STRAIGHT = 4
_SMOOTH_TERMS = 8
# The share of the range by which the stated end points may move the table, beyond what offsets explain.
MOST_CORRECTION = 0.05
# A stretch that should hold this many thresholds is empty on one chip in a million.
_EMPTY_STRETCH = 14


@dataclass(frozen=True, eq=False)
class Witness:
    """One measured table beside those of simulated chips."""

    baseline: Baseline
    edges: Floats
    suspicion: str  # what may be wrong with the source, and the way on
    sampling_error: float = 0.0  # the mean square that the record's finite length is known to add
    hits: int | None = None  # the number of samples, if they fell at random

    @cached_property
    def _measured(self) -> Bools:
        """Which of the simulation's inputs lie between measured thresholds; all, if those are too few for a pattern."""
        inputs, cells = usual_departures(self.baseline)[0], inner_cells(self.edges)
        inside = np.isin(np.searchsorted(self.edges, inputs) - 1, cells)
        return inside if inside.sum() >= 2 * _SMOOTH_TERMS else np.ones_like(inside)

    @cached_property
    def inputs(self) -> Floats:
        return usual_departures(self.baseline)[0][self._measured]

    @cached_property
    def departure(self) -> Floats:
        """The measured table less the built-in one, at each input."""
        indices = np.clip(np.searchsorted(self.edges, self.inputs) - 1, 0, len(self.edges) - 2)
        return np.asarray(cell_middles(self.edges)[indices] - self.baseline.table[indices])

    @cached_property
    def smooth_basis(self) -> Floats:
        """Orthonormal polynomials in the input, as columns, from the constant up."""
        places = np.interp(self.inputs, self.inputs[[0, -1]], [-1, 1])
        return np.linalg.qr(np.polynomial.legendre.legvander(places, _SMOOTH_TERMS - 1))[0]

    @cached_property
    def _simulated(self) -> Floats:
        """`departure` for the spec's chips, `[chips, inputs]`, each with the scatter of its own random hits."""
        departures = usual_departures(self.baseline)[1][:, self._measured]
        if not self.hits:
            return departures
        shares, rng = np.interp(self.inputs, self.edges[[0, -1]], [0, 1]), np.random.default_rng(0)
        counts = rng.multinomial(self.hits, np.diff(shares, prepend=0, append=1), len(departures))
        return np.asarray(departures + (counts.cumsum(axis=1)[:, :-1] / self.hits - shares) * np.ptp(self.edges))

    @cached_property
    def _unexpected(self) -> Floats:
        """The departures less their mean over chips, the measured one first, scaled so that squares add to a mean."""
        departures = np.vstack([self.departure, self._simulated]) - self._simulated.mean(axis=0)
        return np.asarray(departures / np.sqrt(len(self.inputs)))

    @property
    def _harmless(self) -> float:
        return _HARMLESS * self.baseline.error + self.sampling_error

    def check_shape(self) -> None:
        """Refuse a table that bends, ripples or strays more than the offsets explain, apart from gain and offset."""
        line, angles = self.smooth_basis[:, :2], 2 * np.pi * np.interp(self.inputs, self.inputs[[0, -1]], [0, 1])
        ripples = np.stack([wave(_RIPPLES[:, None] * angles) for wave in (np.cos, np.sin)], axis=2)
        patterns = np.linalg.qr(ripples - line @ (line.T @ ripples))[0]
        shapes = self._unexpected - self._unexpected @ line @ line.T
        parts = [shapes, shapes @ self.smooth_basis[:, 2:3], *(shapes @ patterns)]
        powers = [np.sum(part**2, axis=1) for part in parts]
        if any(
            power[0] > self._harmless and power[0] > _limit(part[1:]) for part, power in zip(parts, powers, strict=True)
        ):
            raise self._refusal(f"the table would {self._distance}, in a pattern that offsets do not explain")

    def correction(self) -> Correction:
        """The gain and offset that the stated end points put into the table."""
        ladder = self.baseline.ladder
        middle = (ladder.low + ladder.high) / 2
        offsets, gains = np.polynomial.polynomial.polyfit(
            self.inputs - middle, self._unexpected.T * len(self.inputs) ** 0.5, 1
        )
        return Correction(
            gain=gains[0], offset=offsets[0], gain_explained=3 * gains[1:].std(), offset_explained=3 * offsets[1:].std()
        )

    def check_ends(self, notes: list[str]) -> None:
        """Follow stated end points that the array disagrees with only a little, and by a clean straight line."""
        ladder, edges, line = self.baseline.ladder, self.edges, self.correction()
        stated = f"{edges[0]:g} to {edges[-1]:g} {ladder.unit}"
        amount = f"the gain by {line.gain:+.2%} and the offset by {ladder.quantity(line.offset, 2)}"
        inner = np.clip(edges, ladder.low, ladder.high)
        for end, index in zip(("lowest", "highest"), np.flatnonzero(np.diff(edges))[[0, -1]], strict=True):
            if np.ptp(ladder.expected_count(inner[index : index + 2])) > _EMPTY_STRETCH:
                covers = f"the {end} index, {index}, would cover {edges[index]:.4g} to {edges[index + 1]:.4g}"
                raise self._refusal(f"{covers} {ladder.unit}, as if the input rests or clips there, or stops short")
        moved = abs(line.offset) + abs(line.gain) * ladder.span / 2
        explained = max(line.offset_explained + line.gain_explained * ladder.span / 2, 3 * self.baseline.error**0.5)
        if moved - explained > MOST_CORRECTION * ladder.span:
            raise self._refusal(
                f"the end points, {stated}, would move {amount}, as if the record misses part of the sweep"
            )
        terms = self._unexpected @ self.smooth_basis
        # Keeps the covariance invertible, and stops errors far too small to matter from counting.
        covariance = np.cov(terms[1:].T) + self._harmless / 100 * np.eye(_SMOOTH_TERMS)
        scores = np.sum(terms[:, :2] @ np.linalg.inv(covariance[:2, :2]) * terms[:, :2], axis=1)
        if np.sum(terms[0, :2] ** 2) <= self._harmless or scores[0] <= max(-2 * np.log(_LINE_CHANCE), scores[1:].max()):
            return
        # A source that bends between true end points moves gain and offset too.
        places = np.interp(self.inputs, edges[[0, -1]], [-1, 1])
        straight = np.array([np.ones_like(places), places])
        line_misfit, bend_misfit = (
            _chi_square(terms[0], shapes @ self.smooth_basis, covariance)
            for shapes in (straight, straight * (1 - places**2))
        )
        if bend_misfit - line_misfit < _CLEARLY_STRAIGHT:
            limits = f"{line.gain_explained:.2%} and {ladder.quantity(line.offset_explained, 2)}"
            raise self._refusal(f"the table would move {amount}, where offsets explain up to {limits}")
        notes.append(f"the end points, {stated}, move the table further than offsets explain; it takes them as true")

    @property
    def _distance(self) -> str:
        rms, usual = (np.sqrt(np.mean(values**2)) for values in (self.departure, self._simulated))
        shown = self.baseline.ladder.quantity
        return f"lie {shown(rms, 2)} rms from the built-in one, where {shown(usual, 2)} is usual"

    def _refusal(self, finding: str) -> InputError:
        return InputError(
            f"{finding}. Either {self.suspicion}; or the chip is worse than its spec: put its measured offsets in the "
            "spec or, if the source is beyond doubt, give `trust_source`"
        )


def _limit(parts: Floats) -> float:
    """The power that these `[chips, terms]` pass with `_PATTERN_CHANCE`."""
    powers = np.sum(parts**2, axis=1)
    if not (mean := powers.mean()):
        return 0.0
    # A gamma law of the same mean and variance, but no lighter in the tail than the largest normal term by itself.
    terms = np.linalg.svdvals(parts)[::-1] ** 2 / len(parts)
    scale = 2 * np.sum(terms**2) / mean
    gamma = scale * special.gammainccinv(mean / scale, _PATTERN_CHANCE)
    largest = mean - terms[-1] + terms[-1] * special.ndtri(_PATTERN_CHANCE / 2) ** 2
    # The few thresholds of a small array are far from normal; the worst of the chips then shows it.
    return float(max(gamma, largest, 1.3 * powers.max()))


def _chi_square(values: Floats, shapes: Floats, covariance: Floats) -> float:
    """What is left of correlated values after the best mixture of these shapes."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    basis, target = whiten @ shapes.T, whiten @ values
    return float(np.sum((target - basis @ np.linalg.lstsq(basis, target, rcond=None)[0]) ** 2))
