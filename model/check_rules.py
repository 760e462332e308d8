"""The constants with which an on-chip run holds its table against the built-in one.

The built-in table is right but for the chip's offsets. So a line through it gives gain and offset, and a learned table
that lies further from it than offsets explain must have come from a bad source or from wrong ends.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .arrays import Floats, Ints, nearest
from .chip import Chip
from .plan import Plan

WEIGHT_BITS = 6  # signed
_HEAVIEST = (1 << WEIGHT_BITS - 1) - 1
# Offsets move whole stretches of a table together, so this many entries tell as much as all of them.
_MOST_POINTS = 128
# Weights change only from one zone to the next, so each of their bits is one LUT.
_MOST_ZONES = 16
# Offset, gain, bow and an S: wrong ends and curved sources are made of these, and offsets put little into each.
_SHAPES = 4
# Standard deviations that each test allows. Between them they refuse about one good chip in two hundred.
_SHAPE_SIGMAS, _DISTANCE_SIGMAS, _PEAK_SIGMAS = 3.4, 2.5, 3.2
_FEWEST_CHIPS, _MOST_CHIPS, _THRESHOLDS_DRAWN = 64, 512, 1 << 21


@dataclass(frozen=True, eq=False)
class Tally:
    """`(weights @ residuals) / 2**shift`, where a residual is a learned code less the built-in one."""

    weights: Ints
    shift: int

    @classmethod
    def nearest_to(cls, weights: Floats) -> Self:
        heaviest = np.abs(weights).max()
        shift = max(0, int(np.log2(_HEAVIEST / heaviest))) if heaviest else 0
        return cls(np.clip(nearest(weights * 2.0**shift), -_HEAVIEST, _HEAVIEST), shift)


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckRules:
    points: range  # the indices that are compared
    zone_entries: int  # weights are the same within each aligned run of this many indices
    fit: tuple[Tally, Tally]  # what to add to the lowest code and to the span, so that the residuals have no line
    shapes: tuple[Tally, ...]  # each must lie from -1 to below 1
    distance: Tally  # of the residuals' sizes; must lie below 1
    peak: int  # the largest size that a residual may have

    @classmethod
    def of(cls, plan: Plan, inside: range, own_ramp: tuple[int, int], *, slack: float) -> Self:
        """`slack` is the error, in codes, that even a perfect ramp leaves in an entry."""
        stride, zone_entries = _stride(inside, _MOST_POINTS), _stride(inside, _MOST_ZONES)
        points = range(inside.start + -inside.start % stride, inside.stop, stride)
        codes = plan.absolute_table.table[points]
        shares = (codes - own_ramp[0]) / max(1, own_ramp[1])
        shapes = _shapes(shares, zones=np.array(points) // zone_entries)
        line = np.column_stack([np.ones(len(points)), shares])
        low, span = -np.linalg.pinv(shapes[:2] @ line) @ shapes[:2]

        residuals = _true_codes(plan, points) - codes
        spreads = np.sqrt(np.mean((residuals @ shapes.T) ** 2, axis=0))
        limits = np.hypot(_SHAPE_SIGMAS * spreads, slack * np.abs(shapes).sum(axis=1))
        sizes = np.hypot(residuals, slack)
        return cls(
            points=points,
            zone_entries=zone_entries,
            fit=(Tally.nearest_to(low), Tally.nearest_to(span)),
            shapes=tuple(Tally.nearest_to(shape / limit) for shape, limit in zip(shapes, limits, strict=True)),
            distance=Tally.nearest_to(np.full(len(points), 1 / _rarely_above(sizes.sum(axis=1), _DISTANCE_SIGMAS))),
            peak=int(np.ceil(_rarely_above(sizes.max(axis=1), _PEAK_SIGMAS) + slack)),
        )


def _stride(inside: range, most: int) -> int:
    """The least power of two that cuts these indices into no more than `most` parts."""
    return 1 << ((len(inside) - 1) // most).bit_length()


def _shapes(shares: Floats, *, zones: Ints) -> Floats:
    """Orthogonal polynomials of rising degree, as weights that count every volt of the range alike."""
    _, zone, sizes = np.unique(zones, return_inverse=True, return_counts=True)
    middles = np.bincount(zone, shares) / sizes
    roots = np.sqrt(np.diff([0, *(middles[1:] + middles[:-1]) / 2, 1]))
    degree = min(_SHAPES, len(np.unique(middles))) - 1
    polynomials, triangle = np.linalg.qr(roots[:, None] * np.polynomial.legendre.legvander(2 * middles - 1, degree))
    # The signs of a QR decomposition differ between libraries.
    return (polynomials * np.sign(np.diag(triangle)) * (roots / sizes)[:, None])[zone].T


def _true_codes(plan: Plan, points: range) -> Floats:
    """The middle of each of these indices' cells, in codes, for many chips of the spec."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(np.clip(_THRESHOLDS_DRAWN // plan.comparators, _FEWEST_CHIPS, _MOST_CHIPS)):
        edges = (np.sort(Chip.draw(plan, rng).thresholds, axis=None) - plan.volts_at_zero) / plan.volts_per_code
        # A dead comparator's edge is infinite.
        edges = np.clip(np.pad(edges, 1, constant_values=(-np.inf, np.inf)), -plan.max_code, 2 * plan.max_code)
        rows.append((edges[:-1][points] + edges[1:][points]) / 2)
    return np.clip(rows, 0, plan.max_code)


def _rarely_above(sizes: Floats, sigmas: float) -> float:
    """Such sizes are close to log-normal, which gives a far quantile from few chips."""
    return float(np.exp(np.log(sizes).mean() + sigmas * np.log(sizes).std()))
