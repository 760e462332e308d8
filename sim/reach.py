"""Which window positions and table entries some comparator word reaches, and the counts that reach them."""

import numpy as np

from stochadc.model.arrays import Bools, Ints
from stochadc.model.plan import Plan, PrunedCount, RelativeTable


def reachable_positions(plan: Plan) -> Bools:
    """Where votes that are in order leave the window."""
    return (np.arange(plan.positions) % plan.stride == 0) | (np.arange(plan.positions) == plan.positions - 1)


def reachable_entries(plan: Plan) -> Bools:
    """A thermometer code reaches every absolute index. A relative one needs counts that add up to it.

    Any counts will do, whatever they vote: with at most half of its levels high a window stays at the bottom of the
    ladder, and with at least half it stays at the top.
    """
    if isinstance(plan.output, PrunedCount):
        return np.arange(plan.table_size) <= plan.output.mask.sum()
    if isinstance(plan.output, RelativeTable):
        return Sums(plan).possible[-1]
    reachable = np.ones(plan.table_size, bool)
    if plan.selects_by_steps and plan.window == 1 < plan.levels:
        # So many ones in the lowest level would include most of its voters, who would move the window on.
        reachable[plan.redundancy - plan.voters // 2 : plan.redundancy] = False
    return reachable


class Sums:
    """The weighted sums that a window can give. With weights 2 and 3, the sum 1 is not among them."""

    def __init__(self, plan: Plan) -> None:
        self._weights, self._most = plan.weights[0].tolist(), plan.redundancy
        self.possible = [np.arange(plan.max_sum + 1) == 0]  # from the lowest 0, 1, 2 ... levels
        for weight in self._weights:
            sums, covered = self.possible[-1].copy(), 1
            while weight and covered <= self._most:
                more = min(covered, self._most + 1 - covered)
                sums[more * weight :] |= sums[: -more * weight].copy()
                covered += more
            self.possible.append(sums)

    def counts(self, totals: Ints) -> Ints:
        """Counts that give each possible sum: a thermometer code if the weights are equal, or else nearly even."""
        weights, most = self._weights, self._most
        if len(set(weights)) == 1:
            return np.clip(totals[:, None] // max(1, weights[0]) - most * np.arange(len(weights)), 0, most)
        counts, left = np.zeros((len(totals), len(weights)), np.int64), totals.copy()
        for level in reversed(range(len(weights))):
            rows, even = np.arange(len(left)), left // max(1, sum(weights[: level + 1]))
            for distance in range(2 * most + 1):
                count = even[rows] + (distance + 1) // 2 * (-1) ** distance
                rest = left[rows] - count * weights[level]
                fits = (count >= 0) & (count <= most) & (rest >= 0) & self.possible[level].take(rest, mode="clip")
                counts[rows[fits], level] = count[fits]
                if not len(rows := rows[~fits]):
                    break
            left -= counts[:, level] * weights[level]
        return counts
