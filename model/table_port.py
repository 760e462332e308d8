"""The bit-true model of a calibrated core's table port."""

import numpy as np

from .arrays import Ints
from .compiler import PlanLike, compile_plan


def table_entries(source: PlanLike) -> Ints:
    """The `n r + 1` words to load so that a core gives this plan's codes: the code, with the clipped bit above it."""
    plan = compile_plan(source)
    return plan.absolute_table.table | plan.absolute_table.clips.astype(np.int64) << plan.code_bits


class TablePort:
    """Follows the port clock by clock. `entries` is the table in force."""

    def __init__(self, source: PlanLike) -> None:
        self.entries = self._built_in = table_entries(source)
        self.loaded = False
        self._written: list[int] | None = None

    def cancel(self) -> None:
        """An on-chip run closes a load that is open."""
        self._written = None

    def clock(
        self, *, start: bool = False, entry: int | None = None, commit: bool = False, revert: bool = False
    ) -> bool:
        """Take one clock's inputs, `entry` being None when nothing is written, and tell whether the table switches."""
        if start:
            self._written = []
        if self._written is not None and entry is not None:
            self._written.append(entry)
        whole = self._written is not None and len(self._written) == len(self.entries)
        if commit and whole and self._written:
            self.entries = np.array([self.entries[0], *self._written[1:-1], self.entries[-1]])
            self.loaded, self._written = True, None
        if revert:
            self.entries, self.loaded = self._built_in, False
        return revert or (commit and whole)
