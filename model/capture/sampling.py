"""Which rows of a capture are samples: evenly spaced in time or on a clock edge, marked valid, and defined."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.headings import WALL_CLOCK
from stochadc.model.formats.names import counted, listed, shown
from stochadc.model.formats.spelled_numbers import characters, texts
from stochadc.model.formats.table import Block

from .buses import NONE, Bus, Signals
from .digits import undefined_cells
from .source import Source

# A missing sample doubles a step, while the jitter of time stamps moves it by less than this share.
_JITTER = 0.4
_HOUR = 3600
_END_ROWS = 128  # at each end of a block, which show how its times are printed
_SAMPLE_NUMBER = re.compile(r"sample(?!.*time).*|n|x|tick", re.IGNORECASE)


def sample_blocks(source: Source, signals: Signals, buses: Sequence[Bus], numeric: list[int]) -> Iterator[Block]:
    """The capture's blocks, cut down to the rows that are samples of the buses."""
    table, clock, gates = source.table, signals.clock(buses[0]), signals.gates(buses[0])
    own = [place for bus in buses for place in bus.places]
    timing = [] if source.clock == NONE else [at for at in table.places("time", "window", "trigger") if at not in own]
    places, numeric = own + gates, numeric + [at for at in (*gates, *timing, clock) if at is not None and at not in own]
    if clock is not None:
        level = 0 if table.columns[clock].role == "falling clock" else 1
        source.note(
            f"took one sample just before each {'rising' if level else 'falling'} edge of {shown(table.names[clock])}"
        )
        blocks = table.before_edges(places, numeric, clock, level)
    elif table.changes_only:
        flags = [name for name, column in zip(table.names, table.columns, strict=True) if column.width == 1]
        source.refuse(f"a dump lists only changes, so name its clock with `clock`: {listed(flags) or 'it has none'}")
    else:
        blocks = _even(source, table.blocks(places + timing, numeric), timing)
    return _defined(source, _valid(source, blocks, gates), places if len(buses) == 1 else gates)


def _even(source: Source, blocks: Iterator[Block], timing: list[int]) -> Iterator[Block]:
    """Every row, once the `timing` columns have shown that none is missing."""
    checks = [(_Times if source.table.columns[at].role == "time" else _Windows)(source, at) for at in timing]
    for block in blocks:
        for check in checks:
            check.check(block)
        yield block


class _Windows:
    """Follows a column of sample numbers within a trigger window, or of triggers."""

    def __init__(self, source: Source, place: int) -> None:
        self._source, self._place, self._last, self._triggers = source, place, -1.0, 0

    def check(self, block: Block) -> None:
        values = block.numbers(self._place)
        if block.table.columns[self._place].role == "window":
            starts = np.diff(values, prepend=self._last) <= 0
        else:
            triggers = self._triggers + np.cumsum(np.diff(values, prepend=max(self._last, 0)) > 0)
            starts, self._triggers = triggers > 1, triggers[-1]
        self._last = values[-1]
        if starts.any() and self._source.continuous:
            where = block.table.where(block.positions[starts.argmax()])
            raise InputError(f"{where}: a new trigger window starts; capture one unbroken window")
        if starts.any():
            self._source.note("the capture holds several trigger windows, which were read one after another")


class _Times:
    """Follows a column of times, dates or sample numbers."""

    def __init__(self, source: Source, place: int) -> None:
        self._place, self._last = place, np.empty(0)
        self._wall_clock = WALL_CLOCK.search(texts(source.table.head(place)[:1])[0])
        self._exact = _SAMPLE_NUMBER.fullmatch(source.table.columns[place].name)
        self._step: float | None = None

    def check(self, block: Block) -> None:
        if self._wall_clock:
            times = np.unwrap(np.concatenate([self._last, _clock_times(block, self._place)]), period=_HOUR)
        else:
            times = np.concatenate([self._last, block.numbers(self._place)])
        steps, self._last = np.diff(times), times[-1:]
        if not len(steps):
            return
        self._step = (times[-1] - times[0]) / len(steps) if self._step is None else self._step
        if not steps.min() == steps.max() == self._step and (wrong := self._uneven(block, times, self._step)).any():
            raise InputError(
                f"{block.table.where(block.positions[wrong.argmax() - len(steps)])}: the time steps are uneven, "
                f"{steps[wrong][0]:.6g} here and mostly {np.median(steps):.6g} in column "
                f"{shown(block.table.names[self._place])}; export a row for every sample, or a clock to name with "
                "`clock`. Only if each row is one sample all the same, give `clock` none"
            )

    def _uneven(self, block: Block, times: Floats, step: float) -> Bools:
        """The steps that leave an even grid by more than jitter explains, or the rounding of the printed times."""
        steps = np.diff(times)
        slips, drift = np.abs(steps - step), np.abs(times - np.linspace(times[0], times[-1], len(times)))[1:]
        slack = np.full(len(steps), _JITTER * min(abs(step), 1.2 * np.abs(steps).min()))
        if not self._exact and max(slips.max(), drift.max()) > slack[0]:
            unit = np.pad(self._last_digit(block, times[-len(block) :]), (len(times) - len(block), 0), "edge")
            # Where a step is about one last digit, rounding looks like a lost or a doubled row; in few rows, sooner.
            alike = 0.8 * unit.min() < abs(step) < (1.25 if len(times) > 16 else 2) * unit.min()
            unit = 1.001 * unit * (unit > alike * unit.min())
            slack = np.maximum(slack, np.maximum(unit[1:], unit[:-1]))
            drift -= unit[[0, -1]].max() / 2
        if not ((slips > slack) | (drift > slack)).any():
            return np.zeros(len(steps), bool)
        jumps = np.abs(steps - np.median(steps)) > slack
        return jumps if jumps.any() else drift == drift.max()

    def _last_digit(self, block: Block, times: Floats) -> Floats:
        """What each time's last digit is worth. A row may lack its last zeros, so the fullest rows decide."""
        if not block.table.is_text:
            return 2 * np.spacing(np.abs(block[self._place]) + np.float32(0)).astype(float)
        rows = np.r_[:_END_ROWS, -_END_ROWS:0] % len(block)
        cells = texts(block[self._place][rows])
        if self._wall_clock:
            fractions = re.findall(r":\d\d[.,](\d{1,9})", "\n".join(cells))
            return np.full(len(block), 0.1 ** max(map(len, fractions), default=0))
        digits = np.array([len(re.sub(r"[eE].*|\D", "", cell).lstrip("0")) for cell in cells]).clip(max=15)
        above = 10 ** np.floor(np.log10(np.abs(times) + 1e-300) + 1 + 1e-12)
        finest = (above[rows] / 10.0**digits)[digits > 0].min(initial=above.max())
        return np.maximum(above / 10.0 ** digits.max(), finest)


def _clock_times(block: Block, place: int) -> Floats:
    """The seconds within the hour of stamps such as `2024-01-01T10:00:00.000001+00:00`, however the date is spelled."""
    text = np.pad(characters(block[place]), ((0, 0), (0, 16)))
    # From the first colon: mm:ss.fffffffff
    digits = np.take_along_axis(text, (text == ord(":")).argmax(axis=1)[:, None] + np.arange(1, 16), 1) - ord("0")
    block.refuse(digits[:, [0, 1, 3, 4]].max(axis=1) > 9, place, "is not a time")
    marked = np.isin(digits[:, 5:6] + ord("0"), list(b".,"))
    fraction = digits[:, 6:] * np.logical_and.accumulate(marked & (digits[:, 6:] <= 9), axis=1)
    return digits[:, [0, 1, 3, 4]] @ [600.0, 60, 10, 1] + fraction @ 0.1 ** np.arange(1, 10)


def _valid(source: Source, blocks: Iterator[Block], gates: list[int]) -> Iterator[Block]:
    """The rows in which no gate is 0."""
    kept = skipped = 0
    for block in blocks:
        if source.progress:
            source.progress(block.share)
        if gates and (low := np.any([block.levels(place)[0] for place in gates], axis=0)).any():
            block, skipped = block.take(~low), skipped + low.sum()
        if len(block):
            kept += len(block)
            yield block
    flags = " or ".join(shown(source.table.names[place]) for place in gates)
    if skipped and not kept:
        source.refuse(f"holds no defined sample but where {flags} is 0")
    if skipped:
        source.note(f"skipped {counted(skipped, 'row')} where {flags} is 0")


def _defined(source: Source, blocks: Iterator[Block], places: list[int]) -> Iterator[Block]:
    """The rows without an X. Analysers pad a record with X at either end; anywhere else it is refused."""
    started, skipped, gap = False, 0, 0
    for block in blocks:
        undefined = np.any([np.zeros(len(block), bool), *(undefined_cells(block[at]) for at in places)], axis=0)
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(undefined)) + 1, len(block)]):
            if undefined[start]:
                skipped, gap = skipped + stop - start, gap if skipped else block.positions[start]
                continue
            if skipped and started:
                raise InputError(f"{source.table.where(gap)}: an undefined bit in the middle of the record")
            if skipped:
                source.note(f"skipped {counted(skipped, 'undefined row')} at the start")
            started, skipped = True, 0
            yield block.take(slice(start, stop))
    if not started:
        source.refuse("holds no defined sample")
    if skipped:
        source.note(f"skipped {counted(skipped, 'undefined row')} at the end")
