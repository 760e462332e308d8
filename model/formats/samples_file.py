"""Samples in volts from a text table: a Monte Carlo run's offsets, or inputs that stand for a prior."""

from collections import Counter
from collections.abc import Iterable
from os import PathLike

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError

from .delimited import Block, Table, listed, matching, shown
from .spelled_numbers import unit_scale

FEWEST_SAMPLES = 10
_MOST_VOLTS = 1e9


def read_samples(path: str | PathLike[str], column: str | None = None, *, section: str = "offsets") -> Floats:
    """One column, or one output of a Cadence ADE detail view. `section` is the part of the spec that names the file."""
    table, option = Table(path), f"{section}.column"
    outputs, nominal = matching("Output", table.names), matching("Nominal", table.names)
    if outputs and nominal:
        place, blocks = nominal[0], _output_rows(table, outputs[0], column, option)
    else:
        candidates = [place for place in table.numeric_columns() if not table.is_counter(place)]
        place, blocks = table.choose(column, candidates, option=option), table.blocks()
    unit = table.unit(place)
    volts = np.concatenate([_scaled(block, place, unit_scale(unit) or 1.0) for block in blocks])
    subject = "offsets" if section == "offsets" else "samples"
    if len(volts) < FEWEST_SAMPLES:
        raise InputError(f"{table.path}: holds {len(volts)} {subject}, and a fit needs at least {FEWEST_SAMPLES}")
    if np.ptp(volts) <= max(1e-12, 1e-9 * np.abs(volts).max()):
        hint = "; check that the Monte Carlo run varied its seed and mismatch" if section == "offsets" else ""
        raise InputError(f"{table.path}: the {subject} have no spread: all {len(volts)} are {volts[0]:g} V{hint}")
    return volts


def _scaled(block: Block, place: int, scale: float) -> Floats:
    values = block.numbers(place)
    if scale != 1:
        # A cell such as "8.9m" is in volts already, whatever the header says.
        values = values * [1 if text[-1].isalpha() else scale for text in block.texts(place)]
    if len(huge := np.flatnonzero(np.abs(values) > _MOST_VOLTS)):
        raise block.error(int(huge[0]), place, "is too large to be volts")
    return values


def _output_rows(table: Table, place: int, wanted: str | None, option: str) -> Iterable[Block]:
    """A detail view has a row for each output of each run, under a row that names the run."""
    blocks = list(table.blocks())
    names = [name for name in dict.fromkeys(name for block in blocks for name in block.texts(place)) if name]
    chosen = names if wanted is None else [names[found] for found in matching(wanted, names)]
    if len(chosen) != 1:
        problem = f"no output is named {shown(wanted)}" if wanted and not chosen else f"{len(chosen)} outputs fit"
        raise InputError(f"{table.path}: {problem}; name one with {option}: {listed(names)}")
    own = [block.take(np.array(block.texts(place), dtype=str) == chosen[0]) for block in blocks]
    for point in matching("Point", table.names)[:1]:
        found = Counter(run for block in own for run in block.texts(point))
        rows = (
            row for block in blocks for row in zip(block.lines, block.texts(point), block.texts(place), strict=True)
        )
        for line, run, name in rows:
            if name and found[run] != 1:
                problem = f"point {shown(run)} has {found[run]} results named {shown(chosen[0])}, not one"
                raise InputError(f"{table.path}, line {line}: {problem}")
    return own
