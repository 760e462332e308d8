"""Which of the datapath's cases the compared samples reached."""

import numpy as np

from stochadc.model.arrays import Bools, Ints
from stochadc.model.golden import Trace
from stochadc.model.plan import Plan, RelativeTable


class Coverage:
    """Taken from the golden model's stages. A case counts once every lane has met it."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._addressable = _addressable(plan)
        sizes = {
            "window_positions": plan.positions,
            "table_entries": len(self._addressable),
            "empty_levels": plan.levels,
            "full_levels": plan.levels,
            "clipped_ends": 2,
        }
        self._seen = {name: np.zeros((plan.lanes, size), bool) for name, size in sizes.items()}
        self.idle_clocks = 0
        self.resets = 0  # those that dropped samples in flight

    def add(self, trace: Trace) -> None:
        """Record the samples of whole clocks."""
        plan, lane = self._plan, np.arange(len(trace.code)) % self._plan.lanes
        if self._open("window_positions"):
            self._seen["window_positions"][lane, trace.first] = True
        if self._open("table_entries"):
            self._seen["table_entries"][lane, trace.index] = True
        for name, count in (("empty_levels", 0), ("full_levels", plan.redundancy)):
            if self._open(name):
                sample, place = np.nonzero(trace.window == count)
                self._seen[name][lane[sample], trace.first[sample] + place] = True
        if self._open("clipped_ends"):
            self._seen["clipped_ends"][lane[trace.clipped], self._upper_half(trace)[trace.clipped]] = True

    def _open(self, name: str) -> bool:
        return not self._seen[name].all()

    def _upper_half(self, trace: Trace) -> Ints:
        upper = 2 * trace.index > self._plan.comparators if self._plan.absolute else trace.code > 0
        return upper.astype(np.intp)

    def figures(self) -> dict[str, dict[str, int] | int]:
        totals = {name: seen.shape[1] for name, seen in self._seen.items()}
        totals["table_entries"] = int(self._addressable.sum())
        cases = {name: {"hit": int(seen.all(axis=0).sum()), "of": totals[name]} for name, seen in self._seen.items()}
        return {**cases, "idle_clocks": self.idle_clocks, "resets": self.resets}

    def summary(self) -> str:
        hit = {name: f"{case['hit']}/{case['of']}" for name, case in self.figures().items() if isinstance(case, dict)}
        table = f", {hit['table_entries']} table entries" if self._plan.table_size else ""
        lanes = " in every lane" if self._plan.lanes > 1 else ""
        return (
            f"{hit['window_positions']} window positions{table}, {hit['clipped_ends']} clipped ends{lanes}\n"
            f"{hit['empty_levels']} levels empty and {hit['full_levels']} full while in the window\n"
            f"{self.idle_clocks:,} idle clocks, {self.resets} resets with samples in flight"
        )


def _addressable(plan: Plan) -> Bools:
    """The table entries that some set of counts adds up to. With weights 2 and 3, entry 1 is not among them."""
    if not isinstance(plan.output, RelativeTable):
        return np.ones(plan.table_size, bool)
    sums = 1
    for weight in plan.weights[0].tolist():
        for _ in range(plan.redundancy):
            sums |= sums << weight
    return np.array(list(f"{sums:b}"[::-1])) == "1"
