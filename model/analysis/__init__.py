"""Measuring a converter from a capture: its dynamic figures, its linearity, and the health of its array."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model import golden
from stochadc.model.calibration.file import CalibrationLike
from stochadc.model.capture import Capture, Reading, naming
from stochadc.model.capture.source import MAX_CODE_WIDTH
from stochadc.model.decoding import converted, output_plan
from stochadc.model.errors import InputError
from stochadc.model.fitting.comparators import count_ones
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.recognition import Recognition
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.spectrum import Tone, measure_tone
from stochadc.model.fitting.waveform import EndsOption, StatedInput, stated_input
from stochadc.model.formats.names import shown
from stochadc.model.output_files import PathName
from stochadc.model.spec.file import SpecLike, load_spec

from .health import measure_health
from .linearity import code_densities, measure_linearity
from .result import Analysis
from .twos_complement import as_signed, wrapping_size

MAX_VALUE = 1e15  # below 2**53, where floating point stops holding every whole number


def analyze(
    capture: PathName | ArrayLike,
    *,
    spec: SpecLike | None = None,
    calibration: CalibrationLike | None = None,
    ramp: EndsOption = None,
    sine: EndsOption = None,
    bits: int | None = None,
    all_columns: bool = False,
    **reading: Unpack[Reading],
) -> Analysis:
    """Measure any converter's captured codes or, given a spec, what its core makes of captured bits or indices.

    `capture` is a file, or an array: `[samples]`, or `[records, samples]` for several records of one converter.
    With a spec, an array is taken as a .npy file of it would be.
    `ramp` or `sine` states the input's shape, by its end points or by True; without them it is found from the record.
    """
    stated = stated_input(ramp, sine)
    if spec is None and calibration is not None:
        raise InputError("`calibration` needs the chip's spec; give it with `spec`")
    if spec is not None and (all_columns or bits):
        raise InputError("`all_columns` and `bits` are for codes without a spec; leave them out, or `spec`")
    with ExitStack() as stack:
        if spec is not None:
            return _analyze_core(capture, spec, calibration, stated, stack, reading)
        if not isinstance(capture, str | PathLike):
            return _analyze_array(capture, stated, bits, reading.get("notes", []), stack)
        opened = Capture(capture, all_columns=all_columns, continuous=True, **reading)
        names = opened.code_names()
        records = [stack.enter_context(Record()) for _ in names]
        for pieces in opened.codes():
            for record, piece in zip(records, pieces, strict=True):
                record.append(piece)
        with naming(opened.path):
            return _measure_any(records, names, stated, bits, opened.notes, stack)


def analyze_codes(codes: ArrayLike, *, bits: int | None = None, notes: list[str] | None = None) -> Analysis:
    """`analyze`, for codes that are already in memory."""
    return analyze(codes, bits=bits, notes=[] if notes is None else notes)


def _analyze_array(
    codes: ArrayLike, stated: StatedInput | None, bits: int | None, notes: list[str], stack: ExitStack
) -> Analysis:
    rows = np.atleast_2d(np.asarray(codes, dtype=float))
    if rows.ndim > 2 or not rows.size or not np.isfinite(rows).all():
        raise InputError("the codes must be finite numbers, as [samples] or [records, samples]")
    # A single column, as a table's or a MATLAB vector, is one record.
    records = [stack.enter_context(Record([row])) for row in (rows.T if rows.shape[1] == 1 else rows)]
    return _measure_any(records, [str(number + 1) for number in range(len(records))], stated, bits, notes, stack)


def _analyze_core(
    path: PathName | ArrayLike,
    source: SpecLike,
    calibration: CalibrationLike | None,
    stated: StatedInput | None,
    stack: ExitStack,
    reading: Reading,
) -> Analysis:
    spec = load_spec(source)
    plan = output_plan(spec, calibration)
    capture = Capture(path if isinstance(path, str | PathLike) else np.asarray(path), plan, continuous=True, **reading)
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
        result, obstacle = _measure([codes], [""], stated, full_scale, capture.notes)
    result = replace(result, unit=plan.ladder.unit)
    if len(ones):
        try:
            ends = stated.ends if stated else None
            health = measure_health(plan, capture.words(plan), Overview.of(ones), result.stimulus, ends)
            result = replace(result, health=health)
        except InputError as error:
            capture.notes.append(f"no report on the array: {error}")
    with naming(capture.path):
        return _unless_empty(result, obstacle, capture.notes)


def _measure_any(
    records: list[Record],
    names: Sequence[str],
    stated: StatedInput | None,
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
        if size := wrapping_size(record):
            records[number] = stack.enter_context(record.mapped(partial(as_signed, size=size)))
            which = f" of column {shown(names[number])}" * (len(records) > 1)
            notes.append(f"the codes{which} wrap, so they were read as {size.bit_length() - 1}-bit two's complement")
    return _unless_empty(*_measure(records, names, stated, bits and 1 << bits, notes), notes)


def _measure(
    records: Sequence[Record],
    names: Sequence[str],
    stated: StatedInput | None,
    full_scale: int | None,
    notes: list[str],
) -> tuple[Analysis, str | None]:
    """The analysis, and why it has no INL and DNL if it has none."""
    shape, fitted, steps = stated.shape if stated else None, [], []
    for record, name in zip(records, names, strict=True):
        with ExitStack() as context:
            if len(records) > 1:
                context.enter_context(naming(f"column {shown(name)}"))
            overview = Overview.of(record)
            recognition = Recognition(overview)
            fitted.append((record, recognition.stimulus(shape)))
            steps.append(overview.step)
        if (doubt := recognition.doubt(shape)) and doubt not in notes:
            notes.append(doubt)
    stimulus = fitted[0][1]
    if any(other.shape != stimulus.shape for _, other in fitted):
        raise InputError("some records are sines and some are ramps; name one with `column`")
    tone = linearity = sparkle = obstacle = None
    if stimulus.shape == "sine":
        tone = measure_tone(part.values for record in records for part in Overview.parts(record, steps[0]))
        notes.extend(_tone_notes(tone, records))
    starts = np.cumsum([0, *map(len, records)])
    try:
        densities = code_densities(fitted)
        sparkle = np.concatenate([start + density.sparkle for start, density in zip(starts, densities, strict=False)])
        linearity = measure_linearity(fitted, densities)
    except InputError as error:
        obstacle = str(error)
    result = Analysis(
        samples=int(starts[-1]),
        records=len(records),
        stimulus=stimulus,
        tone=tone,
        step=steps[0],
        linearity=linearity,
        sparkle=sparkle,
        full_scale=full_scale,
        swing=stated.ends[1] - stated.ends[0] if stated and stated.ends else None,
    )
    return result, obstacle


def _unless_empty(result: Analysis, obstacle: str | None, notes: list[str]) -> Analysis:
    """What stopped INL and DNL is a note beside other results, and an error if there are none."""
    if obstacle and not (result.tone or result.health):
        raise InputError(obstacle)
    notes.extend(filter(None, [obstacle]))
    return result


def _tone_notes(tone: Tone, records: Sequence[Record]) -> Iterator[str]:
    reach = max(record.high - record.low for record in records) / 2
    # A fitted sine that passes the extreme codes by about the error's own rms has lost its peaks.
    if tone.amplitude - reach > 0.9 * tone.error_rms and tone.thd_db > -tone.snr_db:
        yield "the sine is clipped, which counts as distortion; lower its amplitude to measure the converter"
    elif tone.sndr_db < 10:
        yield "the strongest tone is barely above the rest; check that the input was one clean sine"
