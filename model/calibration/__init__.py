"""Learning one chip's table or mask, and refusing records that would leave it worse than uncalibrated."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Bools, Ints
from stochadc.model.capture import Capture, Reading, naming
from stochadc.model.errors import InputError
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.waveform import Ends, EndsOption, StatedInput, checked_ends, stated_input
from stochadc.model.output_files import PathName
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.file import SpecLike, load_spec
from stochadc.model.statistics.ladder import Ladder

from .baseline import Baseline
from .file import CalibrationLike, apply_calibration, as_built, load_calibration, uncovered
from .indices import index_plan, read_histogram, read_indices
from .pruning import Pruning, ones_of
from .result import Calibration, MaskCalibration, TableCalibration
from .shifted_source import learn_from_shifted
from .tracking import learn_from_live_signal
from .uniform_source import learn_from_uniform
from .waveform_source import learn_from_waveform

__all__ = [
    "Calibration",
    "apply_calibration",
    "calibrate",
    "calibrate_by_stepping",
    "calibrate_histogram",
    "calibrate_indices",
    "load_calibration",
]


def calibrate(
    spec: SpecLike,
    capture: PathName | np.ndarray,
    *,
    ramp: EndsOption = None,
    sine: EndsOption = None,
    shifted: PathName | np.ndarray | None = None,
    uniform: Ends | None = None,
    track: CalibrationLike | None = None,
    trust_source: bool = False,
    **reading: Unpack[Reading],
) -> Calibration:
    """Learn a chip's table from a capture or an array, or its mask if the spec has `calibration = "prune"`.

    One keyword says what the input was. `ramp` or `sine`: its lowest and highest value, or True if they are unknown.
    `shifted`: a second capture of the same source, moved by a constant. `uniform`: the ends between which the samples,
    or a histogram's, are spread evenly. `track`: the calibration to refresh from a live signal.
    `trust_source` takes a table however far it lies from what the spec's offsets explain.
    """
    spec, notes = load_spec(spec), reading.setdefault("notes", [])
    stated = _only_method(spec, ramp=ramp, sine=sine, shifted=shifted, uniform=uniform, track=track)
    if stated and spec.backend.calibration == "prune":
        pruning = Pruning(spec, stated, trust_source, notes)
        opened = Capture(capture, pruning.plan, continuous=True, **reading)
        with Record(ones_of(opened, pruning.plan)) as ones, naming(opened.path):
            return pruning.from_bits(opened, ones)
    if uniform is not None or track is not None:
        spec, plan, learn = _histogram_method(spec, uniform, track, trust_source, notes)
        opened = Capture(capture, plan, **reading)
        counts = read_histogram(opened, spec, plan)
        with naming(opened.path):
            return learn(counts)
    plan = index_plan(spec)
    captures = [Capture(path, plan, continuous=True, **reading) for path in (capture, shifted) if path is not None]
    with ExitStack() as stack:
        records = [stack.enter_context(Record(read_indices(opened, spec, plan))) for opened in captures]
        stack.enter_context(naming(" and ".join(str(opened.path) for opened in captures)))
        return _from_records(Baseline(plan), records, stated, trust_source, notes)


def calibrate_indices(
    spec: SpecLike,
    indices: ArrayLike,
    *,
    ramp: EndsOption = None,
    sine: EndsOption = None,
    shifted: ArrayLike | None = None,
    uniform: Ends | None = None,
    track: CalibrationLike | None = None,
    trust_source: bool = False,
    notes: list[str] | None = None,
) -> TableCalibration:
    """`calibrate`, for absolute indices that are already in memory."""
    spec, notes = load_spec(spec), [] if notes is None else notes
    stated = _only_method(spec, ramp=ramp, sine=sine, shifted=shifted, uniform=uniform, track=track)
    if spec.backend.calibration == "prune":
        raise InputError("an index does not tell which comparators to keep; use calibrate or calibrate_by_stepping")
    size = spec.array.comparators + 1
    with ExitStack() as stack:
        records = [
            stack.enter_context(Record([np.ravel(values)])) for values in (indices, shifted) if values is not None
        ]
        if not all(record.whole and record.low >= 0 and record.high < size for record in records):
            raise InputError(f"the indices must be whole numbers from 0 to {size - 1}")
        if uniform is not None or track is not None:
            learn = _histogram_method(spec, uniform, track, trust_source, notes)[2]
            return learn(records[0].histogram(0, size, len(records[0])))
        return _from_records(Baseline(index_plan(spec)), records, stated, trust_source, notes)


def calibrate_histogram(
    spec: SpecLike,
    counts: ArrayLike,
    *,
    uniform: Ends | None = None,
    track: CalibrationLike | None = None,
    trust_source: bool = False,
    notes: list[str] | None = None,
) -> TableCalibration:
    """`calibrate`, for a histogram: how often each absolute index from 0 to `n r` occurred."""
    spec, values = load_spec(spec), np.asarray(counts, dtype=float)
    _only_method(spec, uniform=uniform, track=track)
    size = spec.array.comparators + 1
    if values.shape != (size,) or not (values == np.clip(np.rint(values), 0, (1 << 46) - 1)).all():
        raise InputError(f"the histogram must be {size} whole numbers, none negative: one for each index")
    learn = _histogram_method(spec, uniform, track, trust_source, [] if notes is None else notes)[2]
    return learn(values.astype(np.int64))


def calibrate_by_stepping(
    spec: SpecLike,
    record: Callable[[Bools], ArrayLike],
    *,
    ramp: Ends,
    trust_source: bool = False,
    notes: list[str] | None = None,
) -> MaskCalibration:
    """Learn the mask of a pruned chip that brings out only its code.

    `record` is called with many masks, each `[levels, redundancy]` in plain order. It must load the mask, and return
    the codes of exactly one sweep of a ramp between the end points `ramp`.
    """
    spec, ends = load_spec(spec), checked_ends("ramp", ramp)
    if spec.backend.calibration != "prune":
        raise InputError('only a core with backend.calibration = "prune" has a mask to step')
    _only_method(spec, ramp=ends)
    return Pruning(spec, StatedInput("ramp", ends), trust_source, [] if notes is None else notes).by_stepping(
        record, ends
    )


def _only_method(
    spec: Spec, *, ramp: EndsOption = None, sine: EndsOption = None, uniform: Ends | None = None, **others: object
) -> StatedInput | None:
    """Check that exactly one method is asked for, and that it suits the spec. Gives the ramp or sine, if it is one."""
    stated = stated_input(ramp, sine)
    given = [name for name, value in {"uniform": uniform, **others}.items() if value is not None]
    given += [stated.shape] if stated else []
    if len(given) != 1:
        choices = "`ramp`, `sine`, `shifted`, " * ("shifted" in others) + "`uniform` or `track`"
        raise InputError(f"say what the input was, with exactly one of {choices}")
    if spec.backend.calibration == "prune" and not stated:
        raise InputError(f'`{given[0]}` learns a table; calibration = "prune" needs `ramp` or `sine`')
    ends = stated.ends if stated else None if uniform is None else checked_ends("uniform", uniform)
    if ends and (gap := uncovered(Ladder.from_spec(spec), *ends)):
        raise InputError(f"`{given[0]}` from {gap}; widen the input, or narrow array.range")
    return stated


def _from_records(
    baseline: Baseline, records: list[Record], stated: StatedInput | None, trust_source: bool, notes: list[str]
) -> TableCalibration:
    if stated:
        return learn_from_waveform(baseline, records[0], stated, trust_source, notes)
    return learn_from_shifted(baseline, records[0], records[1], trust_source)


def _histogram_method(
    spec: Spec, uniform: Ends | None, track: CalibrationLike | None, trust_source: bool, notes: list[str]
) -> tuple[Spec, Plan, Callable[[Ints], TableCalibration]]:
    """The spec of the chip as it was built, its index plan, and the function that learns from its histogram."""
    if track is None:
        plan, ends = index_plan(spec), checked_ends("uniform", cast(Ends, uniform))
        return (
            spec,
            plan,
            partial(learn_from_uniform, Baseline(plan), ends=ends, trust_source=trust_source, notes=notes),
        )
    # Applying it refuses a mask, and another array's table.
    plan = apply_calibration(load_spec(spec, {"backend.output": None}), track)
    old = cast(TableCalibration, load_calibration(track))
    return as_built(spec, old), plan, partial(learn_from_live_signal, Baseline(plan), old, notes=notes)
