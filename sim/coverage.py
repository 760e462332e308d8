"""Which of the datapath's cases the compared samples reached."""

from collections.abc import Sequence

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.golden import Trace
from stochadc.model.plan import Plan

from .reach import reachable_entries, reachable_positions

_REQUIRED = {
    "window_positions": "window positions",
    "table_entries": "table entries",
    "loaded_entries": "loaded entries",
    "read_entries": "entries read back",
    "runs": "kinds of on-chip run",
    "mask_bits": "mask bits",
}
_KINDS_OF_RUN = 2  # a table is learned with the ramp's ends stated, and without


class Coverage:
    """Taken from the golden model's stages. A case counts once every lane has met it."""

    def __init__(self, plan: Plan, ports: Sequence[str] = ()) -> None:
        self._plan = plan
        self._reachable = {"window_positions": reachable_positions(plan), "table_entries": reachable_entries(plan)}
        self.ports, self.idle_ports = ports, list(ports)  # those of calibration; those that have been zero throughout
        sizes = {
            **{name: len(reachable) for name, reachable in self._reachable.items()},
            "empty_levels": plan.levels,
            "full_levels": plan.levels,
            "clipped_ends": 2,
        }
        if ports and plan.spec.backend.has_loadable_table:
            sizes |= {"loaded_entries": plan.table_size, "read_entries": 2 * plan.table_size}
        if ports and plan.spec.backend.calibration == "on-chip":
            sizes |= {"runs": _KINDS_OF_RUN}
        if ports and plan.spec.backend.calibration == "prune":
            sizes |= {"mask_bits": plan.comparators}
        self._seen = {name: np.zeros((plan.lanes, size), bool) for name, size in sizes.items()}
        self.idle_clocks = 0
        self.resets = 0  # those that dropped samples in flight

    def mark(self, name: str, cases: Ints | int) -> None:
        """Record cases that all lanes share."""
        self._seen[name][:, cases] = True

    def add(self, trace: Trace, *, loaded: bool = False) -> None:
        """Record the samples of whole clocks, which met a `loaded` table or mask, or else the built-in one."""
        plan, lane = self._plan, np.arange(len(trace.code)) % self._plan.lanes
        if self._open("window_positions"):
            self._seen["window_positions"][lane, trace.first] = True
        if (table := "loaded_entries" if loaded else "table_entries") in self._seen and self._open(table):
            self._seen[table][lane, trace.index] = True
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
        cases = {name: {"hit": hit, "of": total} for name, (hit, total) in self._tallies().items()}
        return {**cases, "idle_clocks": self.idle_clocks, "resets": self.resets}

    def _tallies(self) -> dict[str, tuple[int, int]]:
        cases = {name: seen[:, self._reachable.get(name, slice(None))] for name, seen in self._seen.items()}
        tallies = {name: (int(seen.all(axis=0).sum()), seen.shape[1]) for name, seen in cases.items()}
        return tallies | ({"ports": (len(self.ports) - len(self.idle_ports), len(self.ports))} if self.ports else {})

    def gaps(self) -> list[str]:
        """What a complete run must reach and this one has not, in words."""
        missed = [(name, *tally) for name, tally in self._tallies().items() if name in _REQUIRED]
        gaps = [f"{total - hit:,} of {total:,} {_REQUIRED[name]}" for name, hit, total in missed if hit < total]
        gaps += ["a reset with samples in flight"] * (not self.resets)
        return gaps + [f"the ports {', '.join(self.idle_ports)}"] * bool(self.idle_ports)

    def summary(self) -> str:
        hit = {name: f"{count}/{total}" for name, (count, total) in self._tallies().items()}
        table = f", {hit['table_entries']} table entries" if self._plan.table_size else ""
        lanes = " in every lane" if self._plan.lanes > 1 else ""
        words = _REQUIRED | {"ports": "calibration ports"}
        calibration = ", ".join(f"{hit[name]} {words[name]}" for name in list(words)[2:] if name in hit)
        lines = [
            f"{hit['window_positions']} window positions{table}, {hit['clipped_ends']} clipped ends{lanes}",
            f"{hit['empty_levels']} levels empty and {hit['full_levels']} full while in the window",
            f"{self.idle_clocks:,} idle clocks, {self.resets} resets with samples in flight",
        ]
        return "\n".join([*lines, calibration]).strip()

    def __repr__(self) -> str:
        return f"<Coverage: {'complete' if not self.gaps() else 'partial'}>"
