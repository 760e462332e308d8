"""The bit-true model of a calibrated core's table port."""

import numpy as np

from .arrays import Ints
from .plan import Plan


def table_entries(plan: Plan) -> Ints:
    """The `n r + 1` words to load so that a core gives this plan's codes: the code, with the clipped bit above it."""
    return plan.absolute_table.table | plan.absolute_table.clips.astype(np.int64) << plan.code_bits


class TablePort:
    """Follows the port clock by clock. `entries` is the table in force."""

    def __init__(self, plan: Plan) -> None:
        self.entries = table_entries(plan)
        self.loaded = False
        self._written: list[int] | None = None

    def cancel(self) -> None:
        """An on-chip run closes a load that is open."""
        self._written = None

    def clock(self, *, start: bool = False, entry: int | None = None, commit: bool = False) -> bool:
        """Take one clock's inputs, `entry` being None when nothing is written, and tell whether the table switches."""
        if start:
            self._written = []
        if self._written is not None and entry is not None:
            self._written.append(entry)
        if not commit or self._written is None or len(self._written) != len(self.entries):
            return False
        self.entries = np.array([self.entries[0], *self._written[1:-1], self.entries[-1]])
        self.loaded, self._written = True, None
        return True
