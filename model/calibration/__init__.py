"""Learning one chip's output table by code density, and refusing records that would spoil it."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Floats, Ints
from stochadc.model.capture import Capture, Reading, naming
from stochadc.model.compiler import with_table
from stochadc.model.compiler.forecast import Forecast
from stochadc.model.enob import ramp_enob
from stochadc.model.errors import InputError
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.spectrum import MIN_CYCLES
from stochadc.model.fitting.waveform import (
    NOT_ONE_PERIOD,
    Ends,
    Excitation,
    Overview,
    WaveformKind,
    declared_sweep,
    find_stimulus,
)
from stochadc.model.output_files import PathName
from stochadc.model.plan import Plan
from stochadc.model.spec.file import SpecLike, load_spec

from .file import Calibration, IndexDefinition, apply_calibration, cell_edges, load_calibration, uncovered
from .indices import index_plan, read_indices

__all__ = ["Calibration", "apply_calibration", "calibrate", "calibrate_indices", "load_calibration"]

# Where the input passes fastest, the average cell between two thresholds must get this many samples.
SAMPLES_PER_CELL = 4
# The rms error, in cells, that uneven sampling of the input may put into the table.
COVERAGE_ERROR = 0.1
# The share of the range by which the table's straight line may leave the nominal one, beyond what offsets explain.
GAIN_ERROR = 0.05
# A stretch that should hold this many thresholds is empty on one chip in a million.
_EMPTY_STRETCH = 14


def calibrate(
    spec: SpecLike, capture: PathName, *, ramp: Ends | None = None, sine: Ends | None = None, **reading: Unpack[Reading]
) -> Calibration:
    """Learn a chip's table from its capture of a ramp or a sine between these lowest and highest volts."""
    spec = load_spec(spec)
    plan = index_plan(spec)
    sweep = _checked_sweep(plan, ramp, sine)
    opened = Capture(capture, plan, continuous=True, **reading)
    with Record(read_indices(opened, spec, plan)) as record, naming(opened.path):
        return _learn(plan, record, *sweep, opened.notes)


def calibrate_indices(
    spec: SpecLike, indices: ArrayLike, *, ramp: Ends | None = None, sine: Ends | None = None
) -> Calibration:
    """`calibrate`, for absolute indices that are already in memory."""
    plan = index_plan(load_spec(spec))
    sweep = _checked_sweep(plan, ramp, sine)
    with Record([np.ravel(indices)]) as record:
        if not record.whole or record.low < 0 or record.high > plan.comparators:
            raise InputError(f"the indices must be whole numbers from 0 to {plan.comparators}")
        return _learn(plan, record, *sweep, [])


def _checked_sweep(plan: Plan, ramp: Ends | None, sine: Ends | None) -> Excitation:
    sweep = declared_sweep(ramp, sine)
    if sweep is None:
        raise InputError("say what the input was, with `ramp` LO HI or `sine` LO HI in volts")
    if gap := uncovered(plan, *sweep[1:]):
        raise InputError(f"a {sweep[0]} from {gap}; widen the {sweep[0]}, or narrow array.range")
    return sweep


def _learn(plan: Plan, record: Record, shape: WaveformKind, low: float, high: float, notes: list[str]) -> Calibration:
    ladder, forecast = plan.ladder, Forecast(plan.ladder, fold=plan.fold)
    nominal, nominal_error = forecast.count_table, forecast.absolute_error(plan.window) ** 0.5
    cell = ladder.span / max(1.0, float(np.ptp(ladder.expected_count([ladder.low, ladder.high]))))
    needed = max(64, int(np.ceil(SAMPLES_PER_CELL * (high - low) / cell * (np.pi / 2 if shape == "sine" else 1))))
    if len(record) < needed:
        raise InputError(f"the record is too short: {len(record)} samples, and this {shape} needs at least {needed}")

    indices = Overview.of(record)
    stimulus = find_stimulus(indices.through(nominal), shape, nominal_error)
    if shape == "sine" and (cycles := stimulus.frequency * len(record)) < MIN_CYCLES:
        raise InputError(f"the record is too short: {cycles:.2f} cycles of the sine, and it needs at least 2")
    samples = stimulus.whole_periods(indices)
    if np.sqrt(np.mean(stimulus.coverage_error(samples, indices) ** 2)) * (high - low) > COVERAGE_ERROR * cell:
        raise InputError(stimulus.uneven_coverage(samples, needed))
    if samples < len(record):
        notes.append(f"used the first {samples} of {len(record)} samples, which make whole periods")
    counts = record.histogram(0, len(nominal), samples)
    edges = cell_edges(counts, shape, low, high)
    volts = _index_volts(plan, edges, counts, nominal)

    corrected = indices.through(volts)
    inside = indices.unclipped & (corrected.values >= ladder.low) & (corrected.values <= ladder.high)
    if stimulus.wanders(corrected, inside):
        raise InputError(NOT_ONE_PERIOD)
    _check_against_nominal(plan, counts, edges, nominal, nominal_error, notes)
    before, after = (
        _enob(plan, stimulus.misfit(indices.through(_as_output(plan, table)), inside)) for table in (nominal, volts)
    )
    # Fitting gain and offset to only a few cells would flatter the uncalibrated table.
    if before is not None and after is not None and after < before - 0.1 and np.count_nonzero(counts) > 32:
        raise InputError(f"the table would lower this record's ENOB from {before:.2f} to {after:.2f}; check the input")
    return Calibration(
        made_for=IndexDefinition.of(plan),
        shape=shape,
        low=low,
        high=high,
        enob_before=before,
        enob_after=after,
        volts=tuple(volts.tolist()),
        counts=tuple(counts.tolist()),
    )


def _index_volts(plan: Plan, edges: Floats, counts: Ints, nominal: Floats) -> Floats:
    """The middle of each cell. Indices that the input never reached continue outwards in nominal steps."""
    volts = (edges[:-1] + edges[1:]) / 2
    lowest, highest = np.flatnonzero(counts)[[0, -1]]
    # Only its part in the range counts for a cell across an end; the outermost cells stay whole, so that they clip.
    inner = np.clip(edges, plan.ladder.low, plan.ladder.high)
    within = lowest + 1 + np.flatnonzero(np.diff(inner)[lowest + 1 : highest])
    volts[within] = (inner[within] + inner[within + 1]) / 2
    volts[:lowest] += nominal[:lowest] - nominal[lowest]
    volts[highest + 1 :] += nominal[highest + 1 :] - nominal[highest]
    return volts


def _as_output(plan: Plan, volts: Floats) -> Floats:
    table = with_table(plan, volts).absolute_table.table
    return plan.volts(table)


def _enob(plan: Plan, rms_error: float) -> float | None:
    return round(ramp_enob(plan.ladder.span, rms_error**2), 3) if 0 < rms_error < np.inf else None


def _check_against_nominal(
    plan: Plan, counts: Ints, edges: Floats, nominal: Floats, nominal_error: float, notes: list[str]
) -> None:
    """Code density trusts the end points. The uncalibrated converter is a coarse but independent witness to them."""
    ladder = plan.ladder
    seen = np.flatnonzero(counts)
    inner = np.clip(edges, ladder.low, ladder.high)
    for end, index in (("lowest", seen[0]), ("highest", seen[-1])):
        if np.ptp(ladder.expected_count(inner[index : index + 2])) > _EMPTY_STRETCH:
            raise InputError(
                f"the {end} index, {index}, would cover {edges[index]:.4g} to {edges[index + 1]:.4g} V: the input "
                "rests or clips there, or stops short of its end point; record only the sweep, over the whole range"
            )
    cells = seen[1:-1][np.diff(inner)[seen[1:-1]] > 0]
    if len(cells) < 3:
        return
    middles = (inner[cells] + inner[cells + 1]) / 2
    line = np.polynomial.Polynomial.fit(middles, nominal[cells], 1, w=np.diff(inner)[cells] ** 0.5)
    ends = middles[[0, -1]]
    excess = np.abs(line(ends) - ends).max() - 3 * nominal_error
    shown = f"the uncalibrated converter puts the input at about {line(edges[0]):.3g} to {line(edges[-1]):.3g} V"
    if excess > GAIN_ERROR * ladder.span:
        raise InputError(
            f"{shown}, not {edges[0]:g} to {edges[-1]:g} V: the record misses part of the sweep, "
            "or its end points or the spec's levels are wrong"
        )
    if excess > 0:
        notes.append(f"{shown}; the table takes the end points given as the true ones")
