"""Refreshing a table from the histogram of a live signal.

Drift moves each threshold by far less than a level, so its error is fine-grained, while a live signal's density is
smooth on that scale. Over a short stretch the edges are therefore a smooth function of their new cumulative shares, and
the calibrated edges, fitted to those shares, tell which. The fit always starts from the last calibration with a test
source, never from a tracked one, so repeating it cannot wander.
"""

import numpy as np
from numpy.polynomial import polynomial
from scipy import special

from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.errors import InputError

from .baseline import Baseline
from .result import TableCalibration

_DEGREE = 3
_FINER_DEGREE = 5  # what it adds to the fit stands for the fit's own error
_REACH = 3  # of a stretch, in widths on each side
# A width is one σ, ten times a usual drift, but at most this share of the range and at least so many cells.
_WIDEST_SHARE = 0.1
_FEWEST_CELLS = 6
# A cell is starved below this share of the average. A signal of few values starves far more cells than are that narrow.
_STARVED = 0.05
_MOST_STARVED = 0.15
# The variance of a local cubic's residual under random hits, over the width times the input per hit.
_SCATTER = 0.25
# A stretch is refreshed only if it then moves by this many times the mean square error of the refresh.
_WORTHWHILE = 3
# Of the uncalibrated error, the most that drift is believed to explain, and how soon: a drift that has changed a sixth
# of the cells' own roughness may be that large.
_MOST_DRIFT = 0.5
_ROUGHNESS_GAIN = 6
# Edges this many σ apart move almost independently: by over 0.6 of their power even after a drift of 0.3 σ.
_GRAIN_SIGMAS = 0.2
_FINE_SHARE = 0.55


def learn_from_live_signal(
    baseline: Baseline, old: TableCalibration, counts: Ints, notes: list[str]
) -> TableCalibration:
    if not counts.any():
        raise InputError("there are no samples")
    ladder, current = baseline.ladder, np.array(old.edges)
    origin = np.array(old.untracked_edges or old.edges)
    edges, refreshed = _refreshed_edges(baseline, origin, current, counts)
    changed = refreshed[:-1] & refreshed[1:]
    volts = np.where(changed, baseline.index_volts(edges), old.volts)
    inside = (volts >= ladder.low) & (volts <= ladder.high)
    notes.append(
        f"refreshed {np.sum(changed & inside)} of the range's {inside.sum()} entries"
        + "; the rest have not drifted, or the signal is too sparse or too rough there"
        * bool((inside & ~changed).any())
    )
    learned = baseline.calibration(edges, counts, shape="live", volts=volts.tolist(), untracked_edges=origin.tolist())
    before = baseline.enob(learned.mean_square_error(old.applied_to(baseline.plan)))
    return learned.model_copy(update={"enob_before": before})


def _refreshed_edges(baseline: Baseline, origin: Floats, current: Floats, counts: Ints) -> tuple[Floats, Bools]:
    """The new edges, and which of them are new. Overlapping stretches are fitted one by one and blended."""
    ladder, shares = baseline.ladder, np.append(0, counts.cumsum()) / counts.sum()
    measured = (origin > origin[0]) & (origin < origin[-1])
    reached = np.flatnonzero(measured & (shares > 0) & (shares < 1))
    cells = max(1, int(np.sum((origin > ladder.low) & (origin < ladder.high))))
    width = max(min(ladder.thresholds.sigma, _WIDEST_SHARE * ladder.span), _FEWEST_CELLS * ladder.span / cells)
    sums, weights, refreshed = np.zeros(len(origin)), np.zeros(len(origin)), np.zeros(len(origin), bool)
    if not len(reached) or np.ptp(origin[reached]) < _REACH * width:
        return current, refreshed
    places = origin[reached]
    for centre in np.arange(places[0] + width / 4, places[-1] + width / 4, width / 2):
        rows = reached[slice(*np.searchsorted(places, centre + _REACH * width * np.array([-1, 1])))]
        distances = (origin[rows] - centre) / width
        fit = _fit_stretch(baseline, origin[rows], current[rows], shares[rows], distances, width, int(counts.sum()))
        if fit is not None:
            blend = np.maximum(1 - np.abs(distances), 0)
            sums[rows] += blend * fit
            weights[rows] += blend
            refreshed[rows[np.abs(distances) <= 0.25]] = True
    # Where the signal turns round, its density is not smooth.
    for end in places[[0, -1]]:
        if origin[measured].min() < end < origin[measured].max():
            refreshed &= np.abs(origin - end) > width / 4
    edges = np.divide(sums, weights, out=current.copy(), where=refreshed)
    # A new edge may not pass one that stays.
    ceilings = np.minimum.accumulate(np.where(refreshed, np.inf, current)[::-1])[::-1]
    return np.maximum.accumulate(np.minimum(edges, ceilings)), refreshed


def _fit_stretch(
    baseline: Baseline, origin: Floats, current: Floats, shares: Floats, distances: Floats, width: float, hits: int
) -> Floats | None:
    """The new edges of one stretch, or None if it should stay as it is."""
    near, core = np.exp(-(distances**2) / 2), np.exp(-2 * distances**2)
    if len(np.unique(shares)) < 2 * (_FINER_DEGREE + 1) or core.sum() < 1:
        return None
    old_cells, new_cells = np.diff(origin), np.diff(shares)
    if _starved(new_cells, near[1:]) - _starved(old_cells, near[1:]) > _MOST_STARVED:
        return None
    # A polynomial follows most signals' shares, and the normal scores of those with thin tails.
    fits = [_polynomial_fits(scale, origin, near) for scale in (shares, special.ndtri(shares))]
    fit, finer = min(fits, key=lambda pair: np.average((pair[0] - origin) ** 2, weights=near))
    per_hit = np.average(old_cells, weights=core[1:]) / max(hits * np.average(new_cells, weights=core[1:]), 1e-9)
    error = np.average((fit - finer) ** 2, weights=core) + _SCATTER * width * per_hit
    if np.average((fit - current) ** 2, weights=core) < _WORTHWHILE * error:
        return None
    if np.average((fit - origin) ** 2, weights=core) < _WORTHWHILE * error:
        return origin  # the drift has gone again
    return fit if _looks_like_drift(baseline, origin, fit, near) else None


def _looks_like_drift(baseline: Baseline, origin: Floats, fit: Floats, weights: Floats) -> bool:
    """Whether the edges' moves are small and fine-grained. A ripple in the signal's density moves neighbours alike."""
    moves, cell = fit - origin, np.average(np.diff(origin), weights=weights[1:])
    power = np.average(moves**2, weights=weights)
    lag = int(np.clip(round(_GRAIN_SIGMAS * baseline.ladder.thresholds.sigma / cell), 1, len(moves) // 6))
    fine_power = np.average((moves[lag:] - moves[:-lag]) ** 2, weights=weights[lag:] * weights[:-lag]) / 2
    old_logs, new_logs = (np.log(np.abs(np.diff(edges)) + cell / 10) for edges in (origin, fit))
    changed, rough = (np.average(np.diff(logs) ** 2, weights=weights[1:-1]) for logs in (new_logs - old_logs, old_logs))
    believable = _MOST_DRIFT * baseline.gain * min(1, _ROUGHNESS_GAIN * changed / (2 * rough + 1e-12))
    return bool(power <= believable and fine_power >= _FINE_SHARE * power)


def _starved(cells: Floats, weights: Floats) -> float:
    return float(np.average(cells <= _STARVED * np.average(cells, weights=weights), weights=weights))


def _polynomial_fits(scale: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted least-squares fits of `_DEGREE` and of `_FINER_DEGREE`."""
    terms = polynomial.polyvander(2 * (scale - scale[0]) / np.ptp(scale) - 1, _FINER_DEGREE)
    roots = np.sqrt(weights)
    coarse, finer = (
        part @ np.linalg.lstsq(part * roots[:, None], values * roots, rcond=None)[0]
        for part in (terms[:, : _DEGREE + 1], terms)
    )
    return coarse, finer
