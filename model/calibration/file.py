"""Reading a calibration file of any version, and the plan that it gives with a spec."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from stochadc.model.compiler import calibrated_plan, compile_plan
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import cell_edges
from stochadc.model.fitting.waveform import WaveformKind
from stochadc.model.formats.file import File
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.fields import Volts
from stochadc.model.spec.file import SpecLike, load_spec
from stochadc.model.statistics.ladder import Ladder

from .result import Calibration, IndexDefinition, MaskCalibration, TableCalibration

FORMAT = "stochadc calibration"
VERSIONS = (1, 2)
MAX_FILE_BYTES = 16 << 20  # twice the file of the largest array
# The share of the range that an input may miss, so that end points can be typed with few digits.
_ROUNDING = 1e-3

CalibrationLike = Calibration | str | PathLike[str]


def load_calibration(source: CalibrationLike) -> Calibration:
    """The calibration in a file. One that is already loaded is returned as it is."""
    if isinstance(source, Calibration):
        return source
    path = File(source).path
    try:
        content = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_FILE_BYTES else None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: not a calibration file, or one that is cut off") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path}: not a calibration file; `stochadc calibrate` makes one")
    if content.get("version") not in VERSIONS:
        version = json.dumps(content.get("version"))[:20]
        raise InputError(f"{path}: a calibration file of version {version}; this stochadc reads up to {VERSIONS[-1]}")
    try:
        if content["version"] == 1:
            content = _from_version_1(content)
        return (MaskCalibration if content.get("holds") == "mask" else TableCalibration).model_validate(content)
    except ValidationError as error:
        cause = error.errors()[0]
        key = json.dumps(".".join(map(str, cause["loc"]))) + ": " if cause["loc"] else ""
        raise InputError(f"{path}: damaged: {key}{cause['msg'].removeprefix('Value error, ')}") from None


class _Version1(BaseModel):
    """The keys of version 1 from which the newer ones follow."""

    made_for: dict[str, Any]
    shape: WaveformKind
    low: Volts
    high: Volts
    counts: list[Annotated[int, Field(ge=0, lt=1 << 46)]]


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    old = _Version1.model_validate(content)
    shares = cell_edges(old.shape, np.array(old.counts)) if any(old.counts) else np.zeros(0)
    return content | {
        "version": 2,
        "holds": "table",
        "made_for": old.made_for | {"voters": 1},
        "unit": "V",
        "samples": sum(old.counts),
        "correction": None,
        "edges": (old.low + (old.high - old.low) * shares).tolist(),
        "untracked_edges": None,
    }


def apply_calibration(spec: SpecLike, calibration: CalibrationLike) -> Plan:
    """The plan that holds this chip's table or mask. A calibration made for another array is refused.

    Where the spec leaves the window, stride or voters open, the plan and its `spec` have those of the calibration.
    """
    learned, spec = load_calibration(calibration), load_spec(spec)
    label = "the calibration" if learned is calibration else str(calibration)
    plan = starting_plan(spec, learned)
    difference = learned.made_for.difference(IndexDefinition.of(plan), learned.unit)
    if difference and isinstance(learned, MaskCalibration) == (spec.backend.calibration == "prune"):
        raise InputError(f"{label} was made for {difference}")
    if gap := uncovered(plan.ladder, learned.low, learned.high):
        raise InputError(f"{label} was learned from an input whose {gap}")
    if not isinstance(calibration, Calibration):
        plan = replace(plan, spec=plan.spec.coming_from(Path(calibration)))
    try:
        return learned.applied_to(plan)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def starting_plan(spec: Spec, learned: Calibration) -> Plan:
    """The plan of this chip's core before the calibration is put into it."""
    return compile_plan(spec) if spec.backend.calibration == "prune" else calibrated_plan(as_built(spec, learned))


def as_built(spec: Spec, learned: Calibration) -> Spec:
    """The spec, with the calibrated chip's own window, stride and voters in place of today's defaults."""
    made_for, backend, changes = learned.made_for, spec.backend, {}
    if backend.calibration == "prune":
        return spec
    if backend.window is None and 1 <= made_for.window <= spec.array.level_count:
        changes["backend.window"] = made_for.window
    if backend.select == made_for.select == "vote":
        changes["backend.voters"] = backend.voters or made_for.voters
        changes["backend.stride"] = backend.stride or made_for.stride
    return load_spec(spec, changes)


def uncovered(ladder: Ladder, low: float, high: float) -> str | None:
    """The message for an input between these end points that misses part of the range; None if it covers it."""
    if max(low - ladder.low, ladder.high - high) <= _ROUNDING * ladder.span:
        return None
    return (
        f"{low:g} to {high:g} {ladder.unit} misses part of the range, {ladder.low:g} to {ladder.high:g} {ladder.unit}"
    )
