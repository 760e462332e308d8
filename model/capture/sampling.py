"""Which rows of a table are samples: evenly spaced in time, on a clock edge, and marked valid."""

from collections.abc import Iterator, Sequence

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import Block, Table, shown

from .buses import Bus, find_clock, find_valid
from .source import Request

# A missing sample doubles a step, while rounded time stamps move it by less than this share.
_STEP_TOLERANCE = 0.4


class _EvenSteps:
    def __init__(self, request: Request, table: Table, place: int) -> None:
        self._request, self._place = request, place
        self._restarts = "window" in table.names[place].casefold()
        self._step: float | None = None
        self._last: Floats = np.empty(0)

    def check(self, block: Block) -> None:
        times = np.concatenate([self._last, block.numbers(self._place)])
        steps, self._last = np.diff(times), times[-1:]
        if not len(steps):
            return
        self._step = float(np.median(steps)) if self._step is None else self._step
        uneven = np.abs(steps - self._step) > _STEP_TOLERANCE * abs(self._step)
        if not uneven.any():
            return
        row = int(uneven.argmax())
        where = f"{self._request.path}, line {block.lines[row - len(steps)]}"
        if not self._restarts:
            raise InputError(
                f"{where}: the time steps are uneven, {steps[row]:g} here and {self._step:g} elsewhere in column "
                f"{shown(block.table.names[self._place])}; export a row for every sample, or export the clock too"
            )
        if self._request.continuous:
            raise InputError(f"{where}: a new trigger window starts; capture one unbroken window")
        self._request.note("the capture holds several trigger windows, which were read one after another")


def sample_blocks(request: Request, table: Table, flags: Sequence[int], bus: Bus) -> Iterator[Block]:
    """The table's blocks, cut down to the rows that are samples of `bus`. `flags` are its one-bit columns."""
    toggling = [place for place in flags if {b"0", b"1"} <= set(table.head.cells(place).tolist())]
    clock = find_clock(request, table.names, toggling, bus)
    valid = find_valid(request, table.names, flags, bus)
    own = {part.place for part in bus.parts}
    timed = [place for place in range(len(table.names)) if clock is None and place not in own and table.is_time(place)]
    # Wall-clock stamps such as 12:00:01 are not sample times.
    timed = [place for place in timed if place in table.numeric_columns()]
    checks = [_EvenSteps(request, table, place) for place in timed]
    blocks = _after_checks(table.blocks(request.progress), checks)
    if clock is not None:
        request.note(f"took one sample just before each rising edge of {shown(table.names[clock])}")
        blocks = _before_edges(blocks, clock)
    invalid = 0
    for block in blocks:
        if valid is not None:
            _refuse_non_bits(block, valid)
            low = block.cells(valid) == b"0"
            invalid += int(low.sum())
            block = block.take(~low)
        if len(block):
            yield block
    if invalid and valid is not None:
        request.note(f"skipped {invalid} row{'s' * (invalid > 1)} where {shown(table.names[valid])} is 0")


def _refuse_non_bits(block: Block, place: int) -> None:
    wrong = ~np.isin(block.cells(place), [b"0", b"1", b"x", b"X"])
    if wrong.any():
        raise block.error(int(wrong.argmax()), place, "is not a bit")


def _after_checks(blocks: Iterator[Block], checks: Sequence[_EvenSteps]) -> Iterator[Block]:
    for block in blocks:
        for check in checks:
            check.check(block)
        yield block


def _before_edges(blocks: Iterator[Block], clock: int) -> Iterator[Block]:
    """What a register would take: the last row in which the clock is still low."""
    waiting: Block | None = None
    for block in blocks:
        _refuse_non_bits(block, clock)
        levels = block.cells(clock)
        if waiting is not None and levels[0] == b"1":
            yield waiting
        yield block.take(np.flatnonzero((levels[:-1] == b"0") & (levels[1:] == b"1")))
        waiting = block.take(slice(-1, None)) if levels[-1] == b"0" else None
