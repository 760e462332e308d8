"""Records from a board."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Ints
from stochadc.model.errors import InputError
from stochadc.model.output_files import PathName, write_columns, write_words
from stochadc.model.words import Words

from .client import BoardClient, Columns, Progress
from .emulation import SINE_PHASE_BITS, Burst, Emulation
from .protocol import PHASE_BITS, SignalSource, sample_layout, takes_uploads

_FEWEST_SAMPLES = 64
_SINE_SHARE_OF_RATE = 0.031
_SOURCES = ("ramp", "sine", "pins", "rc", "rc-shifted")
# A record of the RC source lasts this many time constants, which is 95% of its swing.
_RC_LENGTH = 3
_RC_SAMPLES = 2048


@dataclass(frozen=True, kw_only=True, repr=False)
class BoardCapture:
    columns: Columns  # `code`, `clipped`, and `index` if the core's is absolute
    words: Words | None  # the pins' bits, if those were asked for; the columns are then the golden model's
    comparators: int
    source: str
    ends: tuple[float, float] | None  # a built-in signal's lowest and highest volts, for `calibrate`
    cycles: int | None  # of the built-in signal in the record
    samples_per_second: float | None  # None on a simulated board
    table: str  # "built-in" or "uploaded"

    def __repr__(self) -> str:
        return f"<BoardCapture: {len(self.columns['code'])} samples from the {self.source}>"

    def figures(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("source", "ends", "cycles", "samples_per_second", "table")}
        counts = {"samples": len(self.columns["code"]), "clipped": int(self.columns["clipped"].sum())}
        return own | counts | {"columns": list(self.columns) if self.words is None else ["bits"]}

    def summary(self) -> str:
        figures = self.figures()
        where = f"at {self.samples_per_second / 1e6:g} MS/s" if self.samples_per_second else "of the simulated board"
        text = f"{figures['samples']} samples {where} ({figures['clipped']} clipped, {self.table} table)"
        lines = [f"{text}, from the {self.source}"]
        if self.source.startswith("rc"):
            lines.append("to calibrate, record both rc and rc-shifted, and give the second with `shifted`")
        elif "index" in self.columns:
            ends = f"`{self.source}` {self.ends[0]:.9g} {self.ends[1]:.9g}" if self.ends else "`ramp` or `sine`"
            lines.append(f"to calibrate from it, give {ends}")
        return "\n".join(lines)

    def save(self, path: PathName) -> None:
        if self.words is None:
            write_columns(self.columns, path)
        else:
            write_words(self.words, self.comparators, path)


def capture(
    board: BoardClient,
    source: str | None = None,
    *,
    samples: int | None = None,
    every: int = 1,
    bits: bool = False,
    progress: Progress | None = None,
) -> BoardCapture:
    """Record one rising `ramp`, whole cycles of a `sine`, the `pins`, or the pins as the `rc` source charges.

    `rc-shifted` is that last curve, moved up. The default is the pins, if the spec has any. `bits` records the pins'
    own bits in place of the core's output.
    """
    source = (source or ("pins" if board.plan.spec.board else "ramp")).lower()
    if source not in _SOURCES:
        raise InputError(f"source = {source!r}: must be one of {', '.join(_SOURCES)}")
    ends, cycles, words = None, None, None
    if source == "pins":
        burst = Burst(SignalSource.PINS, board.buffer_samples if samples is None else samples)
    elif every != 1:
        raise InputError(f"every = {every}: only pins need it; the {source} is fitted to the record")
    elif source.startswith("rc"):
        burst, every = _rc(board, samples, shifted=source != "rc")
    else:
        burst, ends, cycles = (_ramp if source == "ramp" else _sine)(board.emulation, samples)
    if bits:
        words = board.record_bits(burst, every=every, progress=progress)
        stages = golden.estimate(board.read_table() if takes_uploads(board.plan) else board.plan, words)
        columns = {name: getattr(stages, name).astype(int) for name, part in sample_layout(board.plan) if part.width}
    else:
        columns = board.record(burst, every=every, progress=progress)
    return BoardCapture(
        columns=columns,
        words=words,
        comparators=board.plan.comparators,
        source=source,
        ends=ends,
        cycles=cycles,
        samples_per_second=None if board.simulated else board.hertz / every,
        table=board.identify().table,
    )


def gather(board: BoardClient, samples: int) -> Ints:
    """The core's own histogram of so many samples: of the pins if the spec has any, or else of the built-in sine."""
    if board.plan.spec.board:
        return board.histogram(Burst(SignalSource.PINS, samples))
    return board.histogram(replace(_sine(board.emulation, None)[0], samples=samples))


def _rc(board: BoardClient, samples: int | None, *, shifted: bool) -> tuple[Burst, int]:
    """A record of about `samples` that spans the charge, and the clocks from one sample to the next."""
    section, ladder = board.plan.spec.board, board.plan.ladder
    if not section or not section.rc_pins:
        raise InputError("source = rc: the spec has no RC source; add board.rc_pins and build again")
    swing, shift = section.rc_volts
    if not shift < ladder.low < ladder.high < (reached := swing * (1 - np.exp(-_RC_LENGTH))):
        raise InputError(f"source = rc: both its curves cover only {shift:.3g} to {reached:.3g} V, and not the range")
    samples = min(_RC_SAMPLES, board.buffer_samples) if samples is None else samples
    clocks = _RC_LENGTH * section.rc_seconds * board.hertz
    every = max(1, math.ceil(clocks / max(1, samples)))
    return Burst(SignalSource.RC, min(samples, math.ceil(clocks / every)), shifted=shifted), every


def _step_of_one_period(samples: int) -> int:
    if not _FEWEST_SAMPLES <= samples <= 1 << PHASE_BITS or samples.bit_count() != 1:
        raise InputError(
            f"samples = {samples}: a built-in signal needs a power of two from {_FEWEST_SAMPLES} to {1 << PHASE_BITS}"
        )
    return (1 << PHASE_BITS) // samples


def _ramp(emulation: Emulation, samples: int | None) -> tuple[Burst, tuple[float, float], int]:
    samples = len(emulation.input_volts) if samples is None else samples
    step = _step_of_one_period(samples)
    burst = Burst(SignalSource.RAMP, samples, phase=step // 2, step=step)
    # A ramp that skips inputs cannot be centred on the DAC's full scale; its end points say by how much.
    low, high = emulation.full_scale
    shift = round(float(emulation.input_volts[emulation.inputs(burst)].mean()) - (low + high) / 2, 12)
    return burst, (low + shift, high + shift), 1


def _sine(emulation: Emulation, samples: int | None) -> tuple[Burst, tuple[float, float], int]:
    samples = 1 << SINE_PHASE_BITS if samples is None else samples
    step = _step_of_one_period(samples)
    # An odd number of cycles gives every sample a phase of its own.
    cycles = max(5, round(_SINE_SHARE_OF_RATE * samples) | 1)
    ladder = emulation.plan.ladder
    return Burst(SignalSource.SINE, samples, step=cycles * step), (ladder.low, ladder.high), cycles
