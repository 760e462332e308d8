"""What the spec predicts of a chip before any record is read, and the table that measured edges then give."""

from functools import cached_property
from typing import Any

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.compiler.forecast import Forecast
from stochadc.model.compiler.sizing import calibrated_error
from stochadc.model.enob import ramp_enob
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import cell_middles
from stochadc.model.fitting.waveform import Ends
from stochadc.model.plan import Plan

from .file import uncovered
from .result import IndexDefinition, TableCalibration

# A line through fewer cells can be so far off that the table loses more than it gains.
_FEWEST_FITTED_CELLS = 10


class Baseline:
    """The built-in table of an absolute-index plan, and its errors. All errors are mean squares."""

    def __init__(self, plan: Plan) -> None:
        forecast = Forecast.of(plan)
        self.plan, self.ladder = plan, plan.ladder
        self.table = forecast.count_table
        self.error = forecast.absolute_error(plan.centred_window)

    @cached_property
    def best_error(self) -> float:
        """With a perfect table: the steps' own error, and the noise's share of the count's variance."""
        noise = self.ladder.noise
        return calibrated_error(self.ladder) + min(self.error * noise / self.ladder.decisions.sigma, noise**2)

    @property
    def gain(self) -> float:
        """The error that a perfect table removes."""
        return max(self.error - self.best_error, 0.0)

    @property
    def allowed_sampling_error(self) -> float:
        """What a finite record may add: 0.3 bit, and a third of the gain at most. 0.015 bit is always allowed."""
        return max(min(self.best_error / 2, self.gain / 3), self.error / 50)

    def bits_lost(self, sampling_error: float) -> float:
        return float(np.log2(1 + sampling_error / self.best_error) / 2)

    def enob(self, error: float) -> float | None:
        return round(ramp_enob(self.ladder.span, error), 3) if 0 < error < np.inf else None

    def on_own_scale(self, edges: Floats) -> Floats:
        """Edges on any scale, with the gain and offset that put them nearest to the whole built-in table."""
        cells, ladder = inner_cells(edges), self.ladder
        # A cell's middle is a poor guess at an input far outside the range, and nobody converts there.
        inside = cells[(self.table[cells] >= ladder.low) & (self.table[cells] <= ladder.high)]
        if len(inside) < _FEWEST_FITTED_CELLS:
            raise InputError("the input crosses too few thresholds to find its end points from them; state them")
        line = np.polynomial.Polynomial.fit(
            cell_middles(edges)[inside], self.table[inside], 1, w=np.abs(np.diff(edges))[inside] ** 0.5
        )
        return np.asarray(line(edges))

    def covering(self, edges: Floats) -> Floats:
        """Edges whose ends were estimated, and so may fall a little short of the range: stretched to it, or refused."""
        ladder, slack = self.ladder, 3 * self.error**0.5
        if uncovered(ladder, edges[0] - slack, edges[-1] + slack):
            gap = uncovered(ladder, float(f"{edges[0]:.3g}"), float(f"{edges[-1]:.3g}"))
            raise InputError(f"an input from about {gap}; widen the input, or narrow array.range")
        low, high = min(edges[0], ladder.low), max(edges[-1], ladder.high)
        return np.where(edges == edges[0], low, np.where(edges == edges[-1], high, edges))

    def index_volts(self, edges: Floats) -> Floats:
        """The middle of each cell. Indices that the input never reached continue outwards in built-in steps."""
        volts = cell_middles(edges)
        lowest, highest = np.flatnonzero(np.diff(edges))[[0, -1]]
        # Only its part in the range counts for a cell across an end; the outermost cells stay whole, so that they clip.
        inner = np.clip(edges, self.ladder.low, self.ladder.high)
        within = lowest + 1 + np.flatnonzero(np.diff(inner)[lowest + 1 : highest])
        volts[within] = cell_middles(inner)[within]
        volts[:lowest] += self.table[:lowest] - self.table[lowest]
        volts[highest + 1 :] += self.table[highest + 1 :] - self.table[highest]
        return volts

    def calibration(
        self, edges: Floats, counts: Ints, *, sampling_error: float = 0.0, **fields: Any
    ) -> TableCalibration:
        """The calibration with these edges. Unless `fields` has the ENOBs, they follow from the edges."""
        content = {
            "made_for": IndexDefinition.of(self.plan),
            "unit": self.ladder.unit,
            "low": edges[0],
            "high": edges[-1],
            "samples": int(counts.sum()),
            "volts": self.index_volts(edges).tolist(),
            "counts": counts.tolist(),
            "edges": edges.tolist(),
        }
        unknown = dict.fromkeys(("correction", "enob_before", "enob_after"))
        learned = TableCalibration.model_validate(content | unknown | fields)
        if "enob_after" in fields:
            return learned
        before, after = (learned.mean_square_error(plan) for plan in (self.plan, learned.applied_to(self.plan)))
        enobs = {"enob_before": self.enob(before), "enob_after": self.enob(after + sampling_error)}
        return learned.model_copy(update=enobs)


def inner_cells(edges: Floats) -> Ints:
    """The indices that occurred, but for the outermost two, whose far edges are the input's and not the chip's."""
    return np.flatnonzero(np.diff(edges))[1:-1]


def between(ends: Ends, shares: Floats) -> Floats:
    return ends[0] + (ends[1] - ends[0]) * shares
