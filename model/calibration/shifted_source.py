"""A table from two records of one unknown, smooth source, the second moved by an unknown constant.

Each record gives every edge a cumulative share, `p` and `q`. If `G` is the source's inverse distribution, then
`G(p) - G(q)` is the shift, at every edge. With `G` as a polynomial that is one least-squares problem. The idea is that
of Jin, Parthasarathy, Kuyel, Chen and Geiger (2005).
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import cell_middles
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.spectrum import MIN_CYCLES, MIN_SAMPLES, fit_sine
from stochadc.model.fitting.waveform import Stimulus

from .baseline import Baseline
from .result import TableCalibration
from .witness import Witness

_DEGREES = (3, 4, 6, 8, 10, 12, 15, 18, 22)
_EDGES_PER_DEGREE = 3
# Noise rounds off the source's extremes, which no polynomial follows. This share at each end is not used.
_END_SHARE = 0.005
# A change of the source between the records is multiplied by the range over the shift, and is then partly invisible.
LEAST_SHIFT = 0.005
# A source repeats if its fundamental holds this share of its power; a sawtooth's holds 61%.
_PERIODIC_SHARE = 0.3
_BLOCKS = 64  # over which the residual is summed, since noise makes neighbouring edges err together
_SUSPICION = "the source changed between the records, in more than a constant: record both from the same trigger"


@dataclass(frozen=True)
class _Solution:
    positions: Floats  # of the edges, in shifts; NaN where neither record tells
    error: float  # the mean square that is expected in them, in shifts squared, apart from gain and offset


def learn_from_shifted(baseline: Baseline, first: Record, second: Record, trust_source: bool) -> TableCalibration:
    ladder, size = baseline.ladder, len(baseline.table)
    shares = np.array([_cumulative_shares(baseline, record) for record in (first, second)])
    # Built-in positions tell which edges matter. The margin keeps the first edge past each end of the range.
    rough = np.concatenate([[-np.inf], cell_middles(baseline.table), [np.inf]])
    margin = 6 * baseline.error**0.5
    usable = (
        (np.minimum(shares, 1 - shares) > _END_SHARE) & (rough > ladder.low - margin) & (rough < ladder.high + margin)
    )
    if (common := usable.all(axis=0)).sum() < _EDGES_PER_DEGREE * _DEGREES[0]:
        raise InputError(f"both records cross only {common.sum()} thresholds; each must sweep most of the range")
    shift = np.mean(np.interp(shares[1, common], shares[0, 1:-1], rough[1:-1]) - rough[common])
    found = f"the shift, about {ladder.quantity(abs(shift), 2)},"
    cure = f"shift by about {ladder.quantity(ladder.span / 10, 1)}"
    if abs(shift) < LEAST_SHIFT * ladder.span:
        raise InputError(f"{found} is too small; {cure}")

    degrees = [degree for degree in _DEGREES if _EDGES_PER_DEGREE * degree <= common.sum()]
    best = min((_solve(shares, usable, degree) for degree in degrees), key=lambda solution: solution.error)
    sampling_error = best.error * shift**2
    if not sampling_error <= baseline.allowed_sampling_error / 2:
        raise InputError(
            f"the records fix the table only to {ladder.quantity(sampling_error**0.5, 2)} rms. Either {found} is too "
            f"small or too large for records of this length: {cure}, or record more; or {_SUSPICION}"
        )
    edges = baseline.covering(_all_edges(baseline, np.sign(shift) * -best.positions))
    if not trust_source:
        Witness(baseline, edges, _SUSPICION, sampling_error).check_shape()
    counts = first.histogram(0, size, len(first)) + second.histogram(0, size, len(second))
    return baseline.calibration(edges, counts, sampling_error=sampling_error, shape="shifted")


def _cumulative_shares(baseline: Baseline, record: Record) -> Floats:
    """The share of the time below each edge: over whole periods if the source repeats, and else over the record."""
    if len(record) < MIN_SAMPLES or record.low == record.high:
        raise InputError("a record is too short, or every sample of it is the same; sweep the range in both")
    overview = Overview.of(record).through(baseline.table)
    fit, samples, period = fit_sine(overview.values), len(record), 0.5
    frequency = fit.frequency / overview.step
    if frequency * samples > MIN_CYCLES and fit.power > _PERIODIC_SHARE * overview.values.var():
        samples = Stimulus("sine", frequency, fit.phase + 0.5).whole_periods(overview)
        period = min(1 / frequency, samples / 2)
    counts, done = np.zeros(len(baseline.table)), 0
    for piece in record.pieces(samples):
        times = done + 0.5 + np.arange(len(piece))
        # Fading in and out over one period weighs all phases alike even if the length is a little off.
        weights = np.minimum(np.minimum(times, samples - times) / period, 1)
        counts += np.bincount(piece.astype(int), weights, len(counts))
        done += len(piece)
    return np.append(0, counts.cumsum()) / counts.sum()


def _solve(shares: Floats, usable: Bools, degree: int) -> _Solution:
    common = usable.all(axis=0)
    lowest, highest = shares[:, common].min(), shares[:, common].max()
    terms = legendre.legvander(2 * (shares - lowest) / (highest - lowest) - 1, degree)[..., 1:]
    differences = (terms[0] - terms[1])[common]
    inverse = np.linalg.pinv(differences)
    weights = inverse.sum(axis=1)
    residual = differences @ weights - 1
    blocks = np.array_split(residual, min(_BLOCKS, len(residual)))
    variance = max(
        np.sum(residual**2) / (len(residual) - degree),
        sum(block.sum() ** 2 / len(block) for block in blocks) / (len(blocks) - degree),
    )
    tells = usable & (shares >= lowest) & (shares <= highest)
    # An edge that only a record's very end reached is still better placed by it than by the built-in table.
    reached = (shares > max(lowest - _END_SHARE * 2, 0)) & (shares < min(highest + _END_SHARE * 2, 1))
    tells |= reached & ~tells.any(axis=0)
    with np.errstate(invalid="ignore"):
        positions = np.sum((terms @ weights + [[0], [1]]) * tells, axis=0) / tells.sum(axis=0)
    # How each equation's error moves the edges, less what only changes gain and offset.
    line = np.linalg.qr(np.array([np.ones(common.sum()), positions[common]]).T)[0]
    effects = terms.mean(axis=0)[common]
    effects -= line @ (line.T @ effects)
    return _Solution(positions, float(variance * np.sum(effects.T @ effects * (inverse @ inverse.T)) / common.sum()))


def _all_edges(baseline: Baseline, positions: Floats) -> Floats:
    """Edges on the array's own scale. One more cell of built-in width closes each end."""
    known = np.flatnonzero(~np.isnan(positions))
    edges = np.maximum.accumulate(np.interp(np.arange(len(positions)), known, positions[known]))
    first, last = known[[0, -1]]
    edges[:first] -= np.ptp(edges) / len(known)
    edges[last + 1 :] += np.ptp(edges) / len(known)
    return baseline.on_own_scale(edges)
