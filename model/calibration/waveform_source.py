"""A table from a ramp or a sine, whose end points may be unknown."""

from contextlib import ExitStack

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.compiler import with_table
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import measure_density
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.recognition import Recognition
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.spectrum import MIN_CYCLES
from stochadc.model.fitting.waveform import NOT_ONE_PERIOD, StatedInput, Stimulus, WaveformKind, steepness

from .baseline import Baseline, between
from .result import Correction, TableCalibration
from .witness import Witness

# An end of the record is cut off if at least this share of its samples are wild, and at least so many.
_UNSTEADY_SHARE = 0.25
_FEWEST_UNSTEADY = 8
# A record that costs more bits than this, beside a longer one, gets a note.
NOTABLE_BITS = 0.1
# Fitting gain and offset to fewer cells than this flatters the uncalibrated table.
_FEWEST_COMPARED_CELLS = 32


def learn_from_waveform(
    baseline: Baseline, record: Record, stated: StatedInput, trust_source: bool, notes: list[str]
) -> TableCalibration:
    with ExitStack() as stack:
        recognition, stimulus = fit_stated_shape(baseline, Overview.of(record), stated.shape)
        density = measure_density(record, stimulus)
        start, stop = _steady_stretch(density.sparkle, len(record)) if stimulus.repeats else (0, len(record))
        if stop - start < len(record):
            notes.append(f"the {stated.shape} is steady only from sample {start} to {stop}; left the rest out")
            record = stack.enter_context(Record(record.pieces(stop - start, start)))
            recognition, stimulus = fit_stated_shape(baseline, Overview.of(record), stated.shape)
            density = measure_density(record, stimulus)
        indices = Overview.of(record)
    if density.samples < indices.total:
        notes.append(f"used the first {density.samples} of {indices.total} samples, which make whole periods")
    if len(density.sparkle):
        notes.append(f"counted {len(density.sparkle)} wild samples where the {stated.shape} was at their time")
    unreached = density.lowest, len(baseline.table) - density.lowest - len(density.counts)
    counts, shares = np.pad(density.counts, unreached), np.pad(density.edges, unreached, mode="edge")
    edges = between(stated.ends, shares) if stated.ends else baseline.on_own_scale(shares)
    sampling_error = _sampling_error(baseline, stimulus, density.samples, indices, float(np.ptp(edges)), notes)
    edges = edges if stated.ends else baseline.covering(edges)

    ladder, volts = baseline.ladder, baseline.index_volts(edges)
    corrected = indices.through(volts)
    inside = indices.unclipped & (corrected.values >= ladder.low) & (corrected.values <= ladder.high)
    inside &= ~np.isin(indices.times, density.sparkle)
    try:
        if stimulus.wanders(indices.through(density.middles, density.lowest), inside):
            raise InputError(NOT_ONE_PERIOD)
        correction = examine_waveform(baseline, edges, stated, sampling_error, trust_source, notes)
    except InputError as error:
        doubt = recognition.doubt(stated.shape)
        raise InputError(f"{doubt}; {error}" if doubt else str(error)) from None
    before, after = (
        baseline.enob(stimulus.misfit(indices.through(_as_output(baseline, table)), inside) ** 2)
        for table in (baseline.table, volts)
    )
    if before and after and after < before - NOTABLE_BITS and np.count_nonzero(counts) > _FEWEST_COMPARED_CELLS:
        raise InputError(f"the table would lower this record's ENOB from {before:.2f} to {after:.2f}; check the input")
    return baseline.calibration(
        edges, counts, shape=stated.shape, correction=correction, enob_before=before, enob_after=after
    )


def fit_stated_shape(baseline: Baseline, indices: Overview, shape: WaveformKind) -> tuple[Recognition, Stimulus]:
    """The waveform of this shape behind a record of absolute indices."""
    recognition = Recognition(indices.through(baseline.table))
    stimulus = recognition.stimulus(shape)
    if shape == "sine" and (cycles := stimulus.frequency * indices.total) < MIN_CYCLES:
        raise InputError(f"the record is too short: {cycles:.2f} cycles of the sine, and it needs at least 2")
    return recognition, stimulus


def examine_waveform(
    baseline: Baseline, edges: Floats, stated: StatedInput, sampling_error: float, trust_source: bool, notes: list[str]
) -> Correction | None:
    """Hold edges from a ramp or a sine against the array. Gives the correction that stated end points imply."""
    flaws = "hum, a curve or a pause" + ", or other end points" * bool(stated.ends)
    suspicion = f"the {stated.shape} has {flaws}: mend it, or use `shifted`, which needs no pure source"
    witness = Witness(baseline, edges, suspicion, sampling_error)
    if not trust_source:
        witness.check_shape()
        if stated.ends:
            witness.check_ends(notes)
    return witness.correction() if stated.ends else None


def _steady_stretch(wild: Ints, total: int) -> tuple[int, int]:
    """The record without a start or an end at which the source was not running."""

    def unsteady(times: Ints) -> int:
        ranks = np.arange(1, len(times) + 1)
        dense = times[(ranks >= _FEWEST_UNSTEADY) & (ranks >= _UNSTEADY_SHARE * times) & (times < total / 4)]
        # Where a source at rest meets the waveform, its samples do not look wild.
        return int(dense.max(initial=0)) * 5 // 4

    return unsteady(wild), total - unsteady(total - 1 - wild[::-1])


def _sampling_error(
    baseline: Baseline, stimulus: Stimulus, samples: int, indices: Overview, swing: float, notes: list[str]
) -> float:
    """The mean square error from the record's finite number of phases. A record that costs too much is refused."""
    error = (swing * stimulus.coverage_rms(samples, indices)) ** 2
    if error > baseline.allowed_sampling_error:
        # Rounding to even steps has a twelfth of a step squared, and a period passes each level twice.
        needed = 2 * swing * steepness(stimulus.shape) / np.sqrt(12 * baseline.allowed_sampling_error)
        raise InputError(stimulus.uneven_coverage(samples, int(needed)))
    if (lost := baseline.bits_lost(error)) > NOTABLE_BITS:
        notes.append(f"a record with more distinct phases would gain about {lost:.1f} bit more")
    return error


def _as_output(baseline: Baseline, volts: Floats) -> Floats:
    return baseline.plan.volts(with_table(baseline.plan, volts).absolute_table.table)
