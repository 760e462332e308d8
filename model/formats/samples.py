"""Files of samples: a Monte Carlo run's offsets, or inputs that stand for a prior."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError

from . import open_table
from .headings import COUNTER, unit_scale, with_headings
from .names import choose, counted, matching, shown
from .spelled_numbers import MISSING, NUMERALS, only, parse_number, parse_numbers, texts
from .stored import runs_table
from .table import Block, Table

FEWEST_SAMPLES = 10
_FEWEST_VALUES = 5
# A run fails most often because its offset lies outside the sweep, so the runs that are left understate the spread.
_MOST_FAILED = 0.1
_LARGEST = 1e9
_UNIT = r"([ _/][^\W_]{1,4}|\s*[\[(].*[\])])?"
_REFERENCE = re.compile(rf"v?_?ref(erence)?{_UNIT}|v\(v?ref\)", re.IGNORECASE)
_TEMPERATURE = re.compile(f"temp(er|erature)?{_UNIT}", re.IGNORECASE)
_OUTPUT = re.compile("output|name|meas(ure|urement)?|param(eter)?|variable|signal|metric|quantity", re.IGNORECASE)
_VALUE = re.compile(f"(val|value|result|nominal){_UNIT}", re.IGNORECASE)
_STATISTIC = r"(min|max)(imum)?|mean|average|avg|median|st(an)?d(ard)?[ ._]*(dev(iation)?)?|sd|sigma|σ|var(iance)?"
_SUMMARY = re.compile(rf"({_STATISTIC}|rms|count|n|sum|(grand |sub)?total|range|cpk|yield)\W*", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Samples:
    """One entry of each array for each result. A column that the file lacks is None."""

    path: Path
    volts: Floats  # in the array's unit, which need not be volts
    unit: str | None = None  # as the file or the user stated it; None where the array's unit was assumed
    reference: Floats | None = None  # the level that the comparator was set to, in the unit of `volts`
    temperature: Floats | None = None  # in °C
    run: Floats | None = None  # the same run at one reference and two temperatures is the same comparator
    notes: tuple[str, ...] = ()  # a line for anything that was skipped

    def __repr__(self) -> str:
        return f"<Samples: {len(self.volts)} from {self.path}>"

    def by_reference(self) -> dict[float | None, Floats]:
        """The samples at the first temperature of the file, by rising reference; under None if it gives none."""
        first = np.ones(len(self.volts), bool) if self.temperature is None else self.temperature == self.temperature[0]
        if self.reference is None:
            return {None: self.volts[first]}
        levels = np.unique(self.reference[first]).tolist()
        return {level: self.volts[first & (self.reference == level)] for level in levels}


def read_sample_file(
    path: str | PathLike[str],
    column: str | None = None,
    *,
    unit: str | None = None,
    base_unit: str = "V",
    section: str = "offsets",
) -> Samples:
    """One column or output, in `base_unit`. `unit` is that of its numbers, and `section` the spec's part for it."""
    table, notes = _wide(open_table(path)), list[str]()
    subject, patterns = ("offsets", (_REFERENCE, _TEMPERATURE)) if section == "offsets" else ("samples", ())
    numeric = [place for place in table.places("data", "setting", "counter") if _is_numeric(table, place)]
    conditions = [[place for place in numeric if name.fullmatch(table.names[place])] for name in patterns] or [[], []]
    results = [place for place in table.places("data") if place in numeric and place not in chain(*conditions)]
    place = choose(table.path, table.names, column, results, f"{section}.column")
    runs = [*table.places("counter"), *(at for at in table.places("setting") if COUNTER.fullmatch(table.names[at]))]
    extras = [next((other for other in found if other != place), None) for found in (*conditions, runs)]
    labels = [other for other in range(len(table.names)) if table.is_text and other != place]
    rows = _results(table, place, [*labels, *(other for other in extras if other is not None)], notes)

    own = table.columns[place].unit
    if unit and own and unit_scale(unit) != unit_scale(own):
        notes.append(f"{table.path}: took the {subject} as {shown(unit)}, although the file says {shown(own)}")
    volts = _converted(rows, place, unit or own, base_unit, f"; state the right one as {section}.file_unit")
    rows.refuse(np.abs(volts) > _LARGEST, place, f"is too large to be {shown(base_unit)}")
    reference = None if (at := extras[0]) is None else _converted(rows, at, table.columns[at].unit, base_unit, "")
    temperature = None if (at := extras[1]) is None else rows.numbers(at) - 273.15 * (table.columns[at].unit == "K")
    run = None if (at := extras[2]) is None or at not in numeric else rows.numbers(at)
    # A condition that differs from run to run was measured, not set, and groups nothing.
    reference, temperature = (None if v is None or 2 * len(set(v)) > len(v) else v for v in (reference, temperature))
    stated = unit or own or (base_unit if _suffixed(rows, place).all() else None)
    samples = Samples(table.path, volts, stated, reference, temperature, run, tuple(notes))
    for level, group in samples.by_reference().items():
        if problem := _unfit(group, subject):
            raise InputError(f"{table.path}{'' if level is None else f', reference {level:g}'}: {problem}")
    return samples


def _is_numeric(table: Table, place: int) -> bool:
    cells = [cell for cell in texts(table.head(place)[:32]) if cell and not MISSING.fullmatch(cell)]
    return not table.columns[place].shape and 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)


def _wide(table: Table) -> Table:
    """A table in long form, with a row for each output of each run, gets a column for each output."""
    values = [place for place in table.places("data") if _VALUE.fullmatch(table.names[place])]
    words = [place for place in table.places("data", "other") if table.is_text and not _is_numeric(table, place)]
    words = [place for place in words if 1 < len(set(table.head(place).tolist())) <= len(table.head(place)) / 2]
    labels = [place for place in words if _OUTPUT.fullmatch(table.names[place])] or words * bool(values)
    values = values or [place for place in table.places("data") if labels and _is_numeric(table, place)]
    if not labels or len(values) != 1:
        return table
    keys = [at for at, name in enumerate(table.names) if _REFERENCE.fullmatch(name) or _TEMPERATURE.fullmatch(name)]
    keys += table.places("counter")
    places = [labels[0], values[0], *keys, *matching("unit", table.names)[:1]]
    seen, spellings, entries = Counter[tuple[str, ...]](), dict[str, str](), []
    for block in table.blocks(places):
        for line, name, value, *rest in zip(block.positions, *(texts(block[at]) for at in places), strict=True):
            unit = rest.pop() if len(rest) > len(keys) else table.columns[values[0]].unit
            name = spellings.setdefault(name.casefold(), name)
            seen[name, *rest] += 1
            run = (seen[name, *rest], *rest)
            if not name:
                continue
            entries.append((run, f"{name} [{unit}]" if unit else name, (line, value)))
            entries += [(run, table.names[at], (line, text)) for at, text in zip(keys, rest, strict=True)]
    return with_headings(runs_table(table.path, entries))


def _results(table: Table, place: int, others: list[int], notes: list[str]) -> Block:
    """The whole table, without its summary rows and failed runs."""
    blocks = list(table.blocks([place, *others]))
    columns = {at: np.concatenate([block[at] for block in blocks]) for at in (place, *others)}
    rows = Block(table, np.concatenate([block.positions for block in blocks]), columns)
    summary = np.zeros(len(rows), bool)
    for at in others if table.is_text else ():
        if (at == 0 or table.columns[at].role != "other") and not only(rows[at], NUMERALS):
            summary |= [bool(_SUMMARY.fullmatch(text)) for text in texts(rows[at])]
    if summary.any():
        first = table.where(rows.positions[summary.argmax()])
        notes.append(f"{first}: skipped {counted(summary.sum(), 'summary row')}")
    rows = rows.take(~summary)
    failed = ~(np.abs(parse_numbers(rows[place])) < _LARGEST)
    failed[failed] = [not text or bool(MISSING.fullmatch(text)) for text in texts(rows[place][failed])]
    if failed.any():
        count = f"{table.where(rows.positions[failed.argmax()])}: {failed.sum()} of {len(rows)} runs failed"
        if failed.mean() > _MOST_FAILED:
            raise InputError(f"{count}, too many to leave out, since they may be the extreme ones; widen the sweep")
        notes.append(f"{count}, and the fit leaves {'them' if failed.sum() > 1 else 'it'} out")
    return rows.take(~failed)


def _converted(rows: Block, place: int, unit: str, base_unit: str, remedy: str) -> Floats:
    base, kind = unit_scale(base_unit) or (1.0, base_unit.casefold())
    scale, found = unit_scale(unit) or (1.0, unit.casefold()) if unit else (base, kind)
    if found != kind:
        problem = f"column {shown(rows.table.names[place])} is in {shown(unit)}, which is no known multiple of"
        raise InputError(f"{rows.table.path}: {problem} {shown(base_unit)}{remedy}")
    return rows.numbers(place) * (np.where(_suffixed(rows, place), 1, scale) / base)


def _suffixed(rows: Block, place: int) -> Bools:
    """Cells such as `8.9m` have their own scale, whatever the header says."""
    if rows[place].dtype.kind != "S" or only(rows[place], NUMERALS):
        return np.zeros(len(rows), bool)
    return np.array([text[-1:].isalpha() for text in texts(rows[place])])


def _unfit(values: Floats, subject: str) -> str | None:
    """Why no law can be fitted to these samples."""
    advice = "; check that the Monte Carlo run varied its seed and mismatch" * (subject == "offsets")
    if len(values) < FEWEST_SAMPLES:
        return f"holds {len(values)} {subject}, and a fit needs at least {FEWEST_SAMPLES}"
    if np.ptp(values) <= 1e-9 * np.abs(values).max():
        return f"the {subject} have no spread: all {len(values)} are {values[0]:g}{advice}"
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.diff(distinct)
    # A sweep or a bisection repeats values too, but on a grid, where most neighbours are one step apart.
    off_grid = 2 * (len(distinct) - 1) <= len(values) and np.median(gaps) > 2.5 * gaps.min()
    if advice and (len(distinct) < _FEWEST_VALUES or off_grid):
        return f"the {len(values)} offsets are {len(distinct)} draws, repeated{advice}"
    # A seed that starts again replays the first runs. Chance gives a match this long once in a million files.
    length = int(np.ceil(np.log(1e-6 / len(values)) / np.log(np.sum((counts / len(values)) ** 2))))
    replay = values.tobytes().find(values[:length].tobytes(), values.itemsize)
    in_order = len(set(np.sign(np.diff(values))) - {0}) == 1  # sorted, so that equal values stand together
    if advice and replay > 0 and not in_order:
        return f"the offsets repeat the first draws from number {replay // values.itemsize + 1} on{advice}"
    return None
