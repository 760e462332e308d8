"""`calibration = "prune"`: count only the comparators whose thresholds lie nearest an even grid."""

from dataclasses import replace

import numpy as np
import scipy  # loads `optimize` on first use, which spares other plans the wait
from numpy.typing import ArrayLike

from stochadc.model.arrays import Bools, Floats, Ints, nearest
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan, PrunedCount
from stochadc.model.spec import Spec
from stochadc.model.statistics.ladder import Ladder

# The best assignment is sought within this many thresholds of the one that is best by rank alone.
_REACH = 48


def pruned_plan(spec: Spec, ladder: Ladder) -> Plan:
    """The plan of a chip that is not calibrated yet: its mask spreads the kept comparators evenly by level."""
    shape, total = (spec.array.level_count, spec.array.redundancy), spec.array.comparators
    # With four comparators to choose from for each code, thresholds lie near enough to cost under half a bit.
    keep = spec.backend.keep or max(1, (1 << (total // 4 + 1).bit_length() - 1) - 1)
    if keep > total:
        raise InputError(f"backend.keep = {keep}: may be at most the number of comparators, {total}")
    mask = np.zeros(total, bool)
    mask[_distinct_ranks(ladder.expected_count(_grid(ladder, keep)) - 0.5, total)] = True
    counts = np.arange(total + 1)
    output = PrunedCount(np.minimum(counts, keep), (counts == 0) | (counts >= keep), mask.reshape(shape))
    weights = np.ones((1, shape[0]), np.int64)
    return Plan(spec=spec, ladder=ladder, weights=weights, output=output, code_bits=keep.bit_length())


def with_mask(plan: Plan, mask: ArrayLike) -> Plan:
    """A pruned plan that counts these comparators, `[levels, redundancy]` in plain order."""
    if not isinstance(plan.output, PrunedCount):
        raise InputError('this plan has no mask: it needs backend.calibration = "prune"')
    return replace(plan, output=replace(plan.output, mask=np.array(mask, bool).reshape(plan.output.mask.shape)))


def best_mask(plan: Plan, thresholds: Floats) -> Bools:
    """The comparators whose thresholds are nearest to the edges between codes, by least squares.

    A threshold that is not finite, as for a dead or a noisy comparator, is never chosen.
    """
    keep, flat = plan.max_code, thresholds.ravel()
    usable = np.flatnonzero(np.isfinite(flat))
    if len(usable) < keep:
        raise InputError(f"backend.keep = {keep}: only {len(usable)} comparators are usable")
    order = usable[np.argsort(flat[usable], kind="stable")]
    mask = np.zeros(len(flat), bool)
    mask[order[_assigned(flat[order], _grid(plan.ladder, keep))]] = True
    return mask.reshape(thresholds.shape)


def _grid(ladder: Ladder, keep: int) -> Floats:
    return ladder.low + ladder.span * (np.arange(keep) + 0.5) / keep


def _distinct_ranks(wanted: Floats, total: int) -> Ints:
    """Rising whole numbers below `total` that lie nearest to these rising ones."""
    places = np.arange(len(wanted))
    return places + np.clip(nearest(scipy.optimize.isotonic_regression(wanted - places).x), 0, total - len(wanted))


def _assigned(rising: Floats, targets: Floats) -> Ints:
    """A different threshold for each target. The best match keeps their order, so dynamic programming finds it."""
    centres = _distinct_ranks(np.searchsorted(rising, targets).astype(float) - 0.5, len(rising))
    ranks = np.clip(centres[:, None] + np.arange(-_REACH, _REACH + 1), 0, len(rising) - 1)
    costs = (rising[ranks] - targets[:, None]) ** 2
    for row in range(1, len(targets)):
        best_below = np.append(np.inf, np.minimum.accumulate(costs[row - 1]))
        costs[row] += best_below[np.searchsorted(ranks[row - 1], ranks[row])]
    chosen, above = np.empty(len(targets), int), len(rising)
    for row in reversed(range(len(targets))):
        chosen[row] = above = ranks[row, costs[row, ranks[row] < above].argmin()]
    return chosen
