"""Which rows of a capture are samples: evenly spaced in time or on a clock edge, marked valid, and defined."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.headings import WALL_CLOCK
from stochadc.model.formats.names import listed, shown
from stochadc.model.formats.spelled_numbers import characters
from stochadc.model.formats.table import Block, texts

from .buses import NONE, Bus, Signals
from .digits import undefined_rows
from .source import Source

# A missing sample doubles a step, while the jitter of time stamps moves it by less than this share.
_JITTER = 0.4
_HOUR = 3600
_SAMPLE_NUMBER = re.compile(r"sample(?!.*time).*|n|x|tick", re.IGNORECASE)


def sample_blocks(source: Source, signals: Signals, buses: Sequence[Bus]) -> Iterator[Block]:
    """The capture's blocks, cut down to the rows that are samples of the buses."""
    table, own = source.table, [place for bus in buses for place in bus.places]
    clock, gates = signals.clock(buses[0]), signals.gates(buses[0])
    if clock is not None:
        rising = table.columns[clock].role != "falling clock"
        edge = f"{'rising' if rising else 'falling'} edge of {shown(table.names[clock])}"
        source.note(f"took one sample just before each {edge}")
        blocks = table.before_edges([*own, *gates], clock, rising=rising, progress=source.progress)
    elif table.changes_only:
        flags = [name for name, column in zip(table.names, table.columns, strict=True) if column.width == 1]
        source.refuse(f"a dump lists only changes, so name its clock with `clock`: {listed(flags) or 'it has none'}")
    else:
        timing = [] if source.clock == NONE else table.places("time", "window", "trigger")
        blocks = _even(source, [*own, *gates], [place for place in timing if place not in own])
    return _defined(source, blocks, own if len(buses) == 1 else [], gates)


def _even(source: Source, places: list[int], timing: list[int]) -> Iterator[Block]:
    """Every row, once the `timing` columns have shown that none is missing."""
    checks = [_Timing(source, place) for place in timing]
    for block in source.table.blocks([*places, *timing], source.progress):
        for check in checks:
            check.check(block)
        yield block


class _Timing:
    """Follows one column of times, of sample numbers within a trigger window, or of triggers."""

    def __init__(self, source: Source, place: int) -> None:
        self._source, self._place, self._column = source, place, source.table.columns[place]
        self._last = np.zeros(int(self._column.role == "trigger"))
        self._step: float | None = None
        self._triggers = 0

    def check(self, block: Block) -> None:
        wall_clock = WALL_CLOCK.search(texts(block[self._place][:1])[0])
        times = np.concatenate([self._last, (_clock_times if wall_clock else Block.numbers)(block, self._place)])
        times = np.unwrap(times, period=_HOUR) if wall_clock else times
        steps, self._last = np.diff(times), times[-1:]
        if not len(steps):
            return
        if self._column.role == "time":
            self._step = (times[-1] - times[0]) / len(steps) if self._step is None else self._step
            exact = _SAMPLE_NUMBER.fullmatch(self._column.name)
            wrong = _uneven(times, steps, self._step, None if exact else block[self._place])
        elif self._column.role == "window":
            wrong = steps <= 0
        else:
            triggers = self._triggers + np.cumsum(steps > 0)
            wrong, self._triggers = triggers > 1, triggers[-1]
        if not wrong.any():
            return
        where = block.table.where(block.positions[wrong.argmax() - len(steps)])
        if self._column.role == "time":
            raise InputError(
                f"{where}: the time steps are uneven, {steps[wrong][0]:.6g} here and mostly {np.median(steps):.6g} "
                f"in column {shown(block.table.names[self._place])}; export a row for every sample, or a clock to "
                "name with `clock`. Only if each row is one sample all the same, give `clock` none"
            )
        if self._source.continuous:
            raise InputError(f"{where}: a new trigger window starts; capture one unbroken window")
        self._source.note("the capture holds several trigger windows, which were read one after another")


def _clock_times(block: Block, place: int) -> Floats:
    """The seconds within the hour of stamps such as `2024-01-01T10:00:00.000001+00:00`, however the date is spelled."""
    text = np.pad(characters(block[place]), ((0, 0), (0, 16)))
    # From the first colon: mm:ss.fffffffff
    digits = np.take_along_axis(text, (text == ord(":")).argmax(axis=1)[:, None] + np.arange(1, 16), 1) - ord("0")
    block.refuse(digits[:, [0, 1, 3, 4]].max(axis=1) > 9, place, "is not a time")
    marked = np.isin(digits[:, 5:6] + ord("0"), list(b".,"))
    fraction = digits[:, 6:] * np.logical_and.accumulate(marked & (digits[:, 6:] <= 9), axis=1)
    return digits[:, [0, 1, 3, 4]] @ [600.0, 60, 10, 1] + fraction @ 0.1 ** np.arange(1, 10)


def _uneven(times: Floats, steps: Floats, step: float, cells: np.ndarray | None) -> Bools:
    """The steps that leave an even grid by more than jitter explains, or the rounding of the printed `cells`."""
    if steps.min() == steps.max() == step:
        return np.zeros(len(steps), bool)
    slips, drift = np.abs(steps - step), np.abs(times - np.linspace(times[0], times[-1], len(times)))[1:]
    slack = np.full(len(steps), _JITTER * min(abs(step), 1.2 * np.abs(steps).min()))
    if cells is not None and max(slips.max(), drift.max()) > slack[0]:
        unit = np.pad(_last_digit(cells, times[-len(cells) :]), (len(times) - len(cells), 0), "edge")
        # Where a step is about one last digit, rounding looks like a lost or a doubled row. In a few rows, more does.
        alike = 0.8 * unit.min() < abs(step) < (1.25 if len(times) > 16 else 2) * unit.min()
        unit = 1.001 * unit * (unit > alike * unit.min())
        slack = np.maximum(slack, np.maximum(unit[1:], unit[:-1]))
        drift -= unit[[0, -1]].max() / 2
    if not ((slips > slack) | (drift > slack)).any():
        return np.zeros(len(steps), bool)
    jumps = np.abs(steps - np.median(steps)) > slack
    return jumps if jumps.any() else drift == drift.max()


def _last_digit(cells: np.ndarray, times: Floats) -> Floats:
    """What each time's last digit is worth. A row may lack its last zeros, so the fullest rows decide."""
    if cells.dtype.kind != "S":
        return 2 * np.spacing(np.abs(cells) + np.float32(0)).astype(float)
    if WALL_CLOCK.search(texts(cells[:1])[0]):
        fractions = re.findall(rb":\d\d[.,](\d{1,9})", cells[:256].tobytes())
        return np.full(len(cells), 0.1 ** max(map(len, fractions), default=0))
    text = characters(cells)
    mantissa = ~np.logical_or.accumulate(text | 32 == ord("e"), axis=1) & (text - ord("0") <= 9)
    digits = (mantissa & np.logical_or.accumulate(mantissa & (text != ord("0")), axis=1)).sum(axis=1).clip(max=15)
    above = 10 ** np.floor(np.log10(np.abs(times) + 1e-300) + 1 + 1e-12)
    return np.maximum(above / 10.0 ** digits.max(), (above / 10.0**digits)[digits > 0].min(initial=above.max()))


def _defined(source: Source, blocks: Iterator[Block], places: list[int], gates: list[int]) -> Iterator[Block]:
    """The valid rows. Analysers pad a record with X at either end; an X anywhere else is refused."""
    kept = invalid = leading = trailing = 0
    gap = None
    for block in blocks:
        undefined = undefined_rows(block, places) if len(block) and places else np.zeros(len(block), bool)
        if gates:
            low, high = np.transpose([block.levels(place) for place in gates], (1, 0, 2))
            undefined, valid = undefined | ~high.all(axis=0), ~low.any(axis=0)
            if not valid.all():
                block, undefined, invalid = block.take(valid), undefined[valid], invalid + int((~valid).sum())
        if gap is None and len(block) and not undefined.any():
            kept += len(block)
            yield block
            continue
        good = np.flatnonzero(~undefined)
        start = 0 if kept else int(good[0]) if len(good) else len(block)
        if gap is None and undefined[start:].any():
            gap = block.positions[start + undefined[start:].argmax()]
        if gap is not None and len(good) and block.positions[good[-1]] > gap:
            raise InputError(f"{source.table.where(gap)}: an undefined bit in the middle of the record")
        kept, leading, trailing = kept + len(good), leading + start, trailing + len(block) - start - len(good)
        if len(good):
            yield block.take(slice(start, start + len(good)))
    flags = " or ".join(shown(source.table.names[place]) for place in gates)
    if not kept:
        source.refuse(f"holds no defined sample{f' but where {flags} is 0' * bool(invalid)}")
    if invalid:
        source.note(f"skipped {invalid} row{'s' * (invalid > 1)} where {flags} is 0")
    for count, end in ((leading, "start"), (trailing, "end")):
        if count:
            source.note(f"skipped {count} undefined row{'s' * (count > 1)} at the {end}")
