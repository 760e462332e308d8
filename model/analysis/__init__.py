"""Measuring a converter from a capture: its dynamic figures, its linearity, and the health of its array."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model import golden
from stochadc.model.arrays import Floats
from stochadc.model.calibration.file import CalibrationLike
from stochadc.model.capture import Capture, Reading, naming
from stochadc.model.capture.source import MAX_CODE_WIDTH
from stochadc.model.decoding import converted, output_plan
from stochadc.model.errors import InputError
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.spectrum import MIN_SAMPLES, Tone, fit_sine, measure_tone
from stochadc.model.fitting.waveform import (
    OVERVIEW_SAMPLES,
    Ends,
    Excitation,
    Overview,
    Stimulus,
    declared_sweep,
    find_stimulus,
)
from stochadc.model.formats.delimited import shown
from stochadc.model.output_files import PathName
from stochadc.model.spec.file import SpecLike, load_spec

from .health import Health, count_ones, measure_health
from .linearity import Linearity, measure_linearity

MAX_VALUE = 1e15


@dataclass(frozen=True)
class Analysis:
    samples: int
    records: int
    stimulus: Stimulus
    tone: Tone | None  # of a sine; its frequencies are in cycles for every `step` samples
    step: int
    linearity: Linearity | None
    full_scale: int | None  # in codes
    swing: float | None  # of the input in volts, if it was given
    health: Health | None = None

    def figures(self) -> dict[str, Any]:
        """Every result by name, as `--json` prints them. One that the record does not allow is None."""
        tone, linearity = self.tone, self.linearity
        fill = 2 * tone.amplitude / self.full_scale if tone and self.full_scale else None
        return {
            "signal": self.stimulus.shape,
            "samples": self.samples,
            "records": self.records,
            **{key: getattr(tone, key, None) for key in ("sndr_db", "enob", "snr_db", "sfdr_db", "thd_db")},
            "enob_full_scale": tone.enob - np.log2(fill) if tone and fill else None,
            "amplitude": tone and tone.amplitude,
            "amplitude_dbfs": fill and 20 * np.log10(fill),
            "frequency": tone and tone.frequency / self.step,
            "spur_frequency": tone and tone.spur_frequency / self.step,
            "harmonics_dbc": tone and tone.harmonics_dbc,
            "inl_max": linearity and np.abs(linearity.inl).max(),
            "inl_best_fit_max": linearity and np.abs(linearity.inl_best_fit).max(),
            "dnl_min": linearity and linearity.dnl.min(),
            "dnl_max": linearity and linearity.dnl.max(),
            "lsb_volts": linearity.lsb * self.swing if linearity and self.swing else None,
            "health": self.health and self.health.figures(),
            **{
                key: getattr(linearity, key, None) for key in ("sampling_error", "missing_codes", "codes", "dnl", "inl")
            },
        }


def analyze(
    capture: PathName,
    *,
    spec: SpecLike | None = None,
    calibration: CalibrationLike | None = None,
    ramp: Ends | None = None,
    sine: Ends | None = None,
    bits: int | None = None,
    all_columns: bool = False,
    **reading: Unpack[Reading],
) -> Analysis:
    """Measure any converter's captured codes or, given a spec, what its core makes of captured bits or indices.

    `ramp` or `sine` gives the input's shape and end points; without them the shape is found from the record.
    """
    sweep = declared_sweep(ramp, sine)
    if spec is None and calibration is not None:
        raise InputError("`calibration` needs the chip's spec; give it with `spec`")
    if spec is not None and (all_columns or bits):
        raise InputError("`all_columns` and `bits` are for codes without a spec; leave them out, or `spec`")
    with ExitStack() as stack:
        if spec is not None:
            return _analyze_core(capture, spec, calibration, sweep, stack, reading)
        opened = Capture(capture, all_columns=all_columns, continuous=True, **reading)
        names = opened.code_names()
        records = [stack.enter_context(Record()) for _ in names]
        for pieces in opened.codes():
            for record, piece in zip(records, pieces, strict=True):
                record.append(piece)
        with naming(opened.path):
            return _measure_any(records, names, sweep, bits, opened.notes, stack)


def analyze_codes(codes: ArrayLike, *, bits: int | None = None, notes: list[str] | None = None) -> Analysis:
    """`analyze`, for one record, or several as `[records, samples]`, that is already in memory."""
    rows = np.atleast_2d(np.asarray(codes, dtype=float))
    if rows.ndim > 2 or not np.isfinite(rows).all():
        raise InputError("the codes must be finite numbers, as [samples] or [records, samples]")
    with ExitStack() as stack:
        records = [stack.enter_context(Record([row])) for row in rows]
        names = [str(number + 1) for number in range(len(rows))]
        return _measure_any(records, names, None, bits, [] if notes is None else notes, stack)


def _analyze_core(
    path: PathName,
    source: SpecLike,
    calibration: CalibrationLike | None,
    sweep: Excitation | None,
    stack: ExitStack,
    reading: Reading,
) -> Analysis:
    spec = load_spec(source)
    plan = output_plan(spec, calibration)
    capture = Capture(path, plan, continuous=True, **reading)
    codes, ones = stack.enter_context(Record()), stack.enter_context(Record())
    if capture.holds_words(plan):
        for words in capture.words(plan):
            codes.append(golden.convert(plan, words)[0])
            ones.append(count_ones(plan, words))
    elif calibration is None and not capture.holds_index(spec):
        codes = stack.enter_context(Record(capture.outputs(plan.max_code, "a code")))
    else:
        codes = stack.enter_context(Record(piece for piece, _ in converted(capture, spec, plan)))
    full_scale = plan.max_code if plan.code_volts is None else None
    with naming(capture.path):
        result = _measure([codes], [""], sweep, full_scale, capture.notes)
    if not len(ones):
        return result
    try:
        health = measure_health(plan, capture.words(plan), Overview.of(ones), result.stimulus, sweep and sweep[1:])
    except InputError as error:
        capture.notes.append(f"no report on the array: {error}")
        return result
    return replace(result, health=health)


def _measure_any(
    records: list[Record],
    names: Sequence[str],
    sweep: Excitation | None,
    bits: int | None,
    notes: list[str],
    stack: ExitStack,
) -> Analysis:
    """Measure the codes of an unknown converter."""
    if bits is not None and not 1 <= bits <= MAX_CODE_WIDTH:
        raise InputError(f"`bits` {bits}: must be from 1 to {MAX_CODE_WIDTH}")
    for number, record in enumerate(records):
        if max(-record.low, record.high) > MAX_VALUE:
            raise InputError(f"values pass {MAX_VALUE:g}, too large for codes; comparator bits need `spec`")
        if bits and (not record.whole or record.high - record.low >= 1 << bits):
            raise InputError(f"`bits` {bits}: values from {record.low:g} to {record.high:g} are no such codes")
        if size := _twos_complement_size(record):
            records[number] = stack.enter_context(record.mapped(partial(_signed, size=size)))
            which = f" of column {shown(names[number])}" * (len(records) > 1)
            notes.append(f"the codes{which} wrap, so they were read as {size.bit_length() - 1}-bit two's complement")
    return _measure(records, names, sweep, bits and 1 << bits, notes)


def _signed(codes: Floats, size: int) -> Floats:
    return (codes + size // 2) % size - size // 2


def _twos_complement_size(record: Record) -> int | None:
    """The number of codes, if the record only makes sense with its upper half taken as negative."""
    if not record.whole or record.low < 0 or record.high < 8 or len(record) < MIN_SAMPLES:
        return None
    size, values = 1 << int(record.high).bit_length(), Overview.of(record).values
    signed = _signed(values, size)
    if values.min() > size / 4 or values.max() < 3 * size / 4:
        return None
    if np.abs(np.diff(signed)).max() < size / 8 and np.abs(np.diff(values)).max() > size / 2:
        return size
    unsigned_error = fit_sine(values).error_power
    return size if unsigned_error > values.var() / 50 and fit_sine(signed).error_power < unsigned_error / 20 else None


def _measure(
    records: Sequence[Record], names: Sequence[str], sweep: Excitation | None, full_scale: int | None, notes: list[str]
) -> Analysis:
    stimuli, step = [], 1
    for record, name in zip(records, names, strict=True):
        with ExitStack() as context:
            if len(records) > 1:
                context.enter_context(naming(f"column {shown(name)}"))
            overview = Overview.of(record)
            stimuli.append(find_stimulus(overview, sweep[0] if sweep else None))
            step = step if len(stimuli) > 1 else overview.step
    if len({stimulus.shape for stimulus in stimuli}) > 1:
        raise InputError("some records are sines and some are ramps; name one with `column`")
    if not stimuli[0].certain:
        notes.append(f"took the input for a {stimuli[0].shape}, though not clearly; `ramp` or `sine` says which it was")
    tone = None
    if stimuli[0].shape == "sine":
        tone = measure_tone(segment for record in records for segment in _segments(record, step))
        notes.extend(_tone_notes(tone, records))
    try:
        linearity = measure_linearity(list(zip(records, stimuli, strict=True)))
    except InputError as error:
        if tone is None:
            raise
        linearity = None
        notes.append(str(error))
    swing = sweep[2] - sweep[1] if sweep else None
    return Analysis(sum(map(len, records)), len(records), stimuli[0], tone, step, linearity, full_scale, swing)


def _segments(record: Record, step: int) -> Iterator[Floats]:
    """Parts that fit in memory and each hold many cycles: consecutive ones, or interleaved ones for a slow sine."""
    if step > 1:
        return (record.read(first, len(record), step) for first in range(step))
    bounds = np.linspace(0, len(record), 1 + -(-len(record) // OVERVIEW_SAMPLES)).astype(int)
    return (record.read(start, stop) for start, stop in pairwise(bounds.tolist()))


def _tone_notes(tone: Tone, records: Sequence[Record]) -> Iterator[str]:
    reach = max(record.high - record.low for record in records) / 2
    if tone.amplitude - reach > 0.9 * tone.error_rms and tone.thd_db > -tone.snr_db:
        yield "the sine is clipped, which counts as distortion; lower its amplitude to measure the converter"
    elif tone.sndr_db < 10:
        yield "the strongest tone is barely above the rest; check that the input was one clean sine"
