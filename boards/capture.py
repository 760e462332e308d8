"""Records and tables from a board, and their files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stochadc.model.errors import InputError
from stochadc.model.output_files import replacing

from .client import BoardClient, Columns, Progress
from .emulation import SINE_PHASE_BITS, Burst, Emulation
from .protocol import PHASE_BITS, SignalSource

_FEWEST_SAMPLES = 64
_SINE_SHARE_OF_RATE = 0.031


@dataclass(frozen=True, kw_only=True)
class BoardCapture:
    columns: Columns  # `code`, `clipped`, and `index` if the core's is absolute
    source: str
    ends: tuple[float, float] | None  # a built-in signal's lowest and highest volts, for `calibrate`
    cycles: int | None  # of the built-in signal in the record
    samples_per_second: float | None  # None on a simulated board
    table: str  # "built-in" or "uploaded"

    def figures(self) -> dict[str, Any]:
        counts = {"samples": len(self.columns["code"]), "clipped": int(self.columns["clipped"].sum())}
        return vars(self) | counts | {"columns": list(self.columns)}

    def summary(self) -> str:
        figures = self.figures()
        where = f"at {self.samples_per_second / 1e6:g} MS/s" if self.samples_per_second else "of the simulated board"
        text = f"{figures['samples']} samples {where} ({figures['clipped']} clipped, {self.table} table)"
        lines = [f"{text}, from the {self.source}"]
        if "index" in self.columns:
            ends = f"--{self.source} {self.ends[0]:.9g} {self.ends[1]:.9g}" if self.ends else "--ramp or --sine"
            lines.append(f"to calibrate from it, give {ends}")
        return "\n".join(lines)

    def save(self, path: str | PathLike[str]) -> None:
        _write_csv(self.columns, path)


def capture(
    board: BoardClient,
    source: str | None = None,
    *,
    samples: int | None = None,
    every: int = 1,
    progress: Progress | None = None,
) -> BoardCapture:
    """Record one rising `ramp`, whole cycles of a `sine`, or the `pins`, which are the default if the spec has any."""
    source = (source or ("pins" if board.plan.spec.board else "ramp")).lower()
    if source.upper() not in SignalSource.__members__:
        raise InputError(f"source = {source!r}: must be ramp, sine or pins")
    if source == "pins":
        sweep, ends, cycles = Burst(SignalSource.PINS, board.buffer_samples if samples is None else samples), None, None
    elif every != 1:
        raise InputError(f"every = {every}: only pins need it; the built-in {source} is fitted to the record")
    else:
        sweep, ends, cycles = (_ramp if source == "ramp" else _sine)(board.emulation, samples)
    return BoardCapture(
        columns=board.record(sweep, every=every, progress=progress),
        source=source,
        ends=ends,
        cycles=cycles,
        samples_per_second=None if board.simulated else board.hertz / every,
        table=board.identify().table,
    )


def download_table(board: BoardClient, path: str | PathLike[str]) -> dict[str, Any]:
    """Save the table in force, and return its number of entries and whether it is the built-in or an uploaded one."""
    plan = board.read_table()
    _write_csv(
        {
            "index": np.arange(len(plan.absolute_table.table)),
            "code": plan.absolute_table.table,
            "clipped": plan.absolute_table.clips.astype(int),
        },
        path,
    )
    return {"entries": len(plan.absolute_table.table), "table": board.identify().table}


def _write_csv(columns: Columns, path: str | PathLike[str]) -> None:
    rows = np.column_stack(list(columns.values()))
    with replacing(Path(path)) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        np.savetxt(file, rows, fmt="%d", delimiter=",", header=",".join(columns), comments="")


def _step_of_one_period(samples: int) -> int:
    if not _FEWEST_SAMPLES <= samples <= 1 << PHASE_BITS or samples.bit_count() != 1:
        raise InputError(
            f"samples = {samples}: a built-in signal needs a power of two from {_FEWEST_SAMPLES} to {1 << PHASE_BITS}"
        )
    return (1 << PHASE_BITS) // samples


def _ramp(emulation: Emulation, samples: int | None) -> tuple[Burst, tuple[float, float], int]:
    samples = len(emulation.input_volts) if samples is None else samples
    step = _step_of_one_period(samples)
    sweep = Burst(SignalSource.RAMP, samples, phase=step // 2, step=step)
    # A ramp that skips inputs cannot be centred on the DAC's full scale; its end points say by how much.
    low, high = emulation.full_scale
    shift = round(float(emulation.input_volts[emulation.inputs(sweep)].mean()) - (low + high) / 2, 12)
    return sweep, (low + shift, high + shift), 1


def _sine(emulation: Emulation, samples: int | None) -> tuple[Burst, tuple[float, float], int]:
    samples = 1 << SINE_PHASE_BITS if samples is None else samples
    step = _step_of_one_period(samples)
    # An odd number of cycles gives every sample a phase of its own.
    cycles = max(5, round(_SINE_SHARE_OF_RATE * samples) | 1)
    ladder = emulation.plan.ladder
    return Burst(SignalSource.SINE, samples, step=cycles * step), (ladder.low, ladder.high), cycles
