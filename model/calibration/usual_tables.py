"""How far the true tables of a spec's chips lie from the built-in one, by simulation."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from stochadc.model.arrays import Floats, chunks
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.statistics.inversion import invert_count
from stochadc.model.statistics.ladder import spread_shares
from stochadc.model.words import Words, pack, reorient

from .baseline import Baseline, between
from .indices import word_indices

POINTS = 384  # inputs at which tables are compared
_CHIPS = 400  # which fix a standard deviation to 4%
_FEWEST_CHIPS = 64
_MOST_THRESHOLDS = 1 << 21  # to draw in all, which bounds the time for a large array


@dataclass(frozen=True)
class _Design:
    """A key for the cache. The table tells apart equal specs whose offsets file has changed."""

    spec: Spec
    table: bytes
    baseline: Baseline = field(compare=False)


def usual_departures(baseline: Baseline) -> tuple[Floats, Floats]:
    """Inputs over the range, as far as it has thresholds, and `[chips, inputs]` of true less built-in table there."""
    return _simulate(_Design(baseline.plan.spec, baseline.table.tobytes(), baseline))


@lru_cache(maxsize=8)
def _simulate(design: _Design) -> tuple[Floats, Floats]:
    plan, ladder, rng = design.baseline.plan, design.baseline.ladder, np.random.default_rng(0)
    # Noise averages out of a learned table, so these chips have none.
    table = invert_count(replace(ladder, noises=0 * ladder.noises))
    low, high = np.clip(table[[0, -1]], ladder.low, ladder.high)
    inputs = between((low, high) if low < high else (ladder.low, ladder.high), spread_shares(POINTS))
    departures = np.empty((int(np.clip(_MOST_THRESHOLDS // plan.comparators, _FEWEST_CHIPS, _CHIPS)), POINTS))
    for rows in chunks(len(departures), POINTS * plan.comparators, 1 << 24):
        chips = [Chip.draw(plan, rng).thresholds.ravel() for _ in range(rows.start, rows.stop)]
        indices = word_indices(plan, np.concatenate([_words(plan, thresholds, inputs) for thresholds in chips]))
        departures[rows] = [_middles(thresholds, inputs) for thresholds in chips] - table[indices].reshape(-1, POINTS)
    return inputs, departures


def _words(plan: Plan, thresholds: Floats, inputs: Floats) -> Words:
    """For so few inputs, comparing small whole numbers is far quicker than setting up `Chip.sample`."""
    bits = np.searchsorted(inputs, thresholds).astype(np.int16) <= np.arange(POINTS, dtype=np.int16)[:, None]
    return reorient(pack(bits), plan.comparators, inverted=plan.spec.array.inverted, reversed=plan.spec.array.reversed)


def _middles(thresholds: Floats, inputs: Floats) -> Floats:
    """The middle of the cell round each input; beyond all thresholds, the input itself."""
    edges = np.concatenate([[np.nan], np.sort(thresholds[np.isfinite(thresholds)]), [np.nan]])
    above = np.searchsorted(edges[1:-1], inputs, side="right")
    middles = (edges[above] + edges[above + 1]) / 2
    return np.where(np.isnan(middles), inputs, middles)
