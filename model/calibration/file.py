"""One chip's calibration, its file, and the plan that it gives with a spec."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from stochadc.model.arrays import Floats, Ints
from stochadc.model.compiler import calibrated_plan, with_table
from stochadc.model.errors import InputError
from stochadc.model.fitting.waveform import WaveformKind, quantile
from stochadc.model.formats.delimited import existing_file
from stochadc.model.output_files import replacing
from stochadc.model.plan import Plan
from stochadc.model.spec.backend import Selection
from stochadc.model.spec.fields import Volts
from stochadc.model.spec.file import SpecLike

FORMAT = "stochadc calibration"
VERSION = 1
MAX_FILE_BYTES = 16 << 20


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class IndexDefinition(_Frozen):
    """All that decides which index a chip gives for an input. A calibration fits any spec that agrees with it."""

    levels: tuple[Volts, ...]
    redundancy: int
    inverted: bool
    reversed: bool
    window: int
    select: Selection

    @classmethod
    def of(cls, plan: Plan) -> Self:
        array = plan.spec.array
        return cls(
            levels=tuple(float(f"{level:.12g}") for level in plan.ladder.levels),
            redundancy=plan.redundancy,
            inverted=array.inverted,
            reversed=array.reversed,
            window=plan.window,
            select=plan.spec.backend.select,
        )

    def difference(self, other: "IndexDefinition") -> str | None:
        """The first setting in which `other` differs, in words."""
        if len(self.levels) != len(other.levels):
            return f"{len(self.levels)} levels, and this spec has {len(other.levels)}"
        for number, (own, theirs) in enumerate(zip(self.levels, other.levels, strict=True)):
            if abs(own - theirs) > 1e-9 * max(abs(self.levels[0]), abs(self.levels[-1])):
                return f"level {number} at {own:.9g} V, and this spec has it at {theirs:.9g} V"
        for key in ("array.redundancy", "array.inverted", "array.reversed", "backend.window", "backend.select"):
            own, theirs = (getattr(side, key.partition(".")[2]) for side in (self, other))
            if own != theirs:
                return f"{key} = {json.dumps(own)}, and this spec has {json.dumps(theirs)}"
        return None


class Calibration(_Frozen):
    """What each absolute index of one chip stands for, and the record that this was learned from."""

    format: Literal["stochadc calibration"] = "stochadc calibration"
    version: Literal[1] = 1
    made_for: IndexDefinition
    shape: WaveformKind
    low: Volts  # the input's end points
    high: Volts
    # Against the best-fitting input of that shape, on the calibration record itself, to the spec's range.
    enob_before: float | None
    enob_after: float | None
    volts: tuple[Volts, ...]
    counts: tuple[Annotated[int, Field(ge=0, lt=1 << 46)], ...]  # the histogram of the index

    @model_validator(mode="after")
    def _check(self) -> Self:
        size = len(self.made_for.levels) * self.made_for.redundancy + 1
        if not (len(self.volts) == len(self.counts) == size and self.samples and self.low < self.high):
            raise ValueError(f"it must have rising end points, and {size} volts and counts")
        return self

    @property
    def samples(self) -> int:
        return sum(self.counts)

    @property
    def edges(self) -> Floats:
        """Index `k` was given for inputs from `edges[k]` to `edges[k + 1]`."""
        return cell_edges(np.array(self.counts), self.shape, self.low, self.high)

    def mean_square_error(self, plan: Plan) -> float:
        """In V², of this chip under an absolute-index plan, for inputs spread evenly over the range.

        It follows from the cells' widths alone, so it leaves out comparator noise and any drift since.
        """
        edges = np.clip(self.edges, plan.ladder.low, plan.ladder.high)
        outputs = plan.volts(plan.absolute_table.table)
        return float(np.sum((edges[1:] - outputs) ** 3 - (edges[:-1] - outputs) ** 3) / (3 * (edges[-1] - edges[0])))

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8", newline="\n")


CalibrationLike = Calibration | str | PathLike[str]


def cell_edges(counts: Ints, shape: WaveformKind, low: float, high: float) -> Floats:
    """Code density: the input at which each count of samples is reached."""
    return low + (high - low) * quantile(shape, np.concatenate([[0], counts.cumsum()]) / counts.sum())


def uncovered(plan: Plan, low: float, high: float) -> str | None:
    """Says so if an input between these end points misses part of the plan's range."""
    ladder = plan.ladder
    if max(low - ladder.low, ladder.high - high) <= 1e-3 * ladder.span:
        return None
    return f"{low:g} to {high:g} V misses part of the range, {ladder.low:g} to {ladder.high:g} V"


def load_calibration(source: CalibrationLike) -> Calibration:
    if isinstance(source, Calibration):
        return source
    path = existing_file(source)
    try:
        content = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_FILE_BYTES else None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: not a calibration file, or one that is cut off") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path}: not a calibration file; `stochadc calibrate` makes one")
    if content.get("version") != VERSION:
        version = json.dumps(content.get("version"))[:20]
        raise InputError(f"{path}: a calibration file of version {version}; this stochadc reads version {VERSION}")
    try:
        return Calibration.model_validate(content)
    except ValidationError as error:
        cause = error.errors()[0]
        key = json.dumps(".".join(map(str, cause["loc"]))) + ": " if cause["loc"] else ""
        raise InputError(f"{path}: damaged: {key}{cause['msg'].removeprefix('Value error, ')}") from None


def apply_calibration(spec: SpecLike, calibration: CalibrationLike) -> Plan:
    """The plan whose output table holds this chip's calibration. One made for another array is refused."""
    learned, plan = load_calibration(calibration), calibrated_plan(spec)
    label = "the calibration" if learned is calibration else str(calibration)
    if difference := learned.made_for.difference(IndexDefinition.of(plan)):
        raise InputError(f"{label} was made for {difference}")
    if gap := uncovered(plan, learned.low, learned.high):
        raise InputError(f"{label} was learned from an input whose {gap}")
    if not isinstance(calibration, Calibration):
        plan = replace(plan, spec=plan.spec.coming_from(Path(calibration)))
    return with_table(plan, np.array(learned.volts))
