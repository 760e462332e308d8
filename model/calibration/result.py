"""What calibration learns about one chip: a table, or a mask of comparators."""

import json
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from stochadc.model.arrays import Bools, Floats
from stochadc.model.compiler import PlanLike, compile_plan, with_table
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.errors import InputError
from stochadc.model.output_files import PathName, replacing
from stochadc.model.plan import Plan, PrunedCount
from stochadc.model.spec.backend import Selection
from stochadc.model.spec.fields import Volts
from stochadc.model.spec.units import quantity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

InputShape = Literal["ramp", "sine", "uniform", "shifted", "live"]
_SOURCES = {"uniform": "an even spread", "shifted": "two shifted records", "live": "a live signal"}
_INDEX_KEYS = (
    *("array.redundancy", "array.inverted", "array.reversed"),
    *("backend.select", "backend.window", "backend.voters", "backend.stride"),
)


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
    voters: int
    stride: int = 1

    @model_serializer(mode="wrap")
    def _without_a_stride_of_one(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if (key, value) != ("stride", 1)}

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
            voters=plan.voters,
            stride=plan.stride,
        )

    def difference(self, other: "IndexDefinition", unit: str) -> str | None:
        """The first setting in which `other` differs, in words."""
        if len(self.levels) != len(other.levels):
            return f"{len(self.levels)} levels, and this spec has {len(other.levels)}"
        largest = max(map(abs, self.levels))
        for number, (own, theirs) in enumerate(zip(self.levels, other.levels, strict=True)):
            if abs(own - theirs) > 1e-9 * largest:
                return f"level {number} at {own:.9g} {unit}, and this spec has it at {theirs:.9g}"
        for key in _INDEX_KEYS:
            own, theirs = (getattr(side, key.partition(".")[2]) for side in (self, other))
            if own != theirs:
                return f"{key} = {json.dumps(own)}, and this spec has {json.dumps(theirs)}"
        return None


class Correction(_Frozen):
    """The straight line by which the stated end points move the built-in table, and how much of it offsets explain."""

    gain: float  # as a share
    offset: float  # in the middle of the range
    gain_explained: float  # three standard deviations over chips
    offset_explained: float


class Calibration(_Frozen):
    """What was learned about one chip, and from which input."""

    format: Literal["stochadc calibration"] = "stochadc calibration"
    version: Literal[2] = 2
    made_for: IndexDefinition
    unit: Annotated[str, Field(pattern=r"^\w{1,8}$|^°\w{0,7}$")]
    shape: InputShape
    low: Volts  # the input's end points
    high: Volts
    samples: Annotated[int, Field(ge=1)]
    correction: Correction | None  # None if gain and offset were not measured against stated end points
    # On the calibration's own record, with the range as full scale.
    enob_before: float | None
    enob_after: float | None

    def __repr__(self) -> str:
        size = f"{len(self.made_for.levels)} x {self.made_for.redundancy}"
        return f"<{type(self).__name__} of a {size} array, from {self.source}>"

    __str__ = __repr__

    @property
    def source(self) -> str:
        return f"{self.samples} samples of {_SOURCES.get(self.shape, f'a {self.shape}')}"

    def figures(self) -> dict[str, Any]:
        """The results by name, as `--json` prints them."""
        return self.model_dump(include=set(Calibration.model_fields) - {"format", "version", "made_for"})

    def summary(self) -> str:
        """The results as `stochadc calibrate` prints them."""
        lines = []
        if self.enob_before is not None and self.enob_after is not None:
            enobs = f"ENOB {self.enob_before:.2f} before, {self.enob_after:.2f} after"
            lines.append(f"{enobs} ({self._enob_method}, with the range as full scale).")
        if line := self.correction:
            offset, explained = (quantity(value, self.unit, 2) for value in (line.offset, line.offset_explained))
            lines.append(
                f"The end points correct the gain by {line.gain:+.2%} and the offset by {'+' * (line.offset > 0)}"
                f"{offset}; comparator offsets explain up to {line.gain_explained:.2%} and {explained}."
            )
        return "\n".join(lines)

    @property
    def _enob_method(self) -> str:
        return "from the measured steps, without noise"

    @abstractmethod
    def applied_to(self, plan: Plan) -> Plan:
        """The plan with this calibration in it. `apply_calibration` first checks that they belong together."""

    @abstractmethod
    def steps(self, plan: Plan) -> tuple[Floats, Floats]:
        """This chip's transfer curve under a plan: the inputs at which it steps, and the outputs between them."""

    def mean_square_error(self, source: PlanLike) -> float:
        """Of this chip under a plan, for inputs spread evenly over the range. It leaves out noise and later drift."""
        plan = compile_plan(source)
        edges, outputs = self.steps(plan)
        edges = np.clip(edges, plan.ladder.low, plan.ladder.high)
        return float(np.sum((edges[1:] - outputs) ** 3 - (edges[:-1] - outputs) ** 3) / (3 * (edges[-1] - edges[0])))

    def plot(self, spec: PlanLike) -> "Figure":
        """This chip's error over the range, without the calibration and with it."""
        from .plots import plot_errors

        return plot_errors(self, spec.spec if isinstance(spec, Plan) else spec)

    def save(self, path: PathName) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8", newline="\n")

    def _check_sizes(self, **extra: int) -> None:
        """The end points must rise, and each field hold so many more values than there are comparators."""
        if not self.low < self.high:
            raise ValueError("it must have rising end points")
        for name, more in extra.items():
            size, values = len(self.made_for.levels) * self.made_for.redundancy + more, getattr(self, name)
            if values is not None and len(values) != size:
                raise ValueError(f"it must have {size} {name}")


class TableCalibration(Calibration):
    """What each absolute index of one chip stands for."""

    holds: Literal["table"] = "table"
    volts: tuple[Volts, ...]
    counts: tuple[Annotated[int, Field(ge=0, lt=1 << 46)], ...]  # the histogram of the index
    edges: tuple[Volts, ...]  # index `k` is given for inputs from `edges[k]` to `edges[k + 1]`
    untracked_edges: tuple[Volts, ...] | None = None  # as a test source last measured them, if tracked since

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_sizes(volts=1, counts=1, edges=2, untracked_edges=2)
        for edges in filter(None, (self.edges, self.untracked_edges)):
            if np.diff(edges).min() < 0 or edges[0] == edges[-1]:
                raise ValueError("its edges must rise")
        return self

    @property
    def _enob_method(self) -> str:
        if self.shape in ("ramp", "sine"):
            return f"on this record, against the best-fitting {self.shape}"
        return super()._enob_method

    def applied_to(self, plan: Plan) -> Plan:
        if isinstance(plan.output, PrunedCount):
            raise InputError('it holds a table, and this spec has calibration = "prune"; calibrate again')
        return with_table(plan, np.array(self.volts))

    def steps(self, plan: Plan) -> tuple[Floats, Floats]:
        return np.array(self.edges), plan.volts(plan.absolute_table.table)


class MaskCalibration(Calibration):
    """The comparators that a pruned core counts. They are numbered `level × redundancy + number`, from 0."""

    holds: Literal["mask"] = "mask"
    range: tuple[Volts, Volts]  # over which the kept thresholds are spread
    kept: tuple[int, ...]
    dropped: tuple[int, ...]  # those that were noisy or never switched
    thresholds: tuple[Volts, ...]  # of all; `low` or `high` for one that never switched

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_sizes(thresholds=0)
        if len(set(self.kept) & set(range(len(self.thresholds)))) != len(self.kept):
            raise ValueError(f"kept must be different numbers below {len(self.thresholds)}")
        return self

    @property
    def mask(self) -> Bools:
        """`[levels, redundancy]`, in plain order whatever the wiring."""
        return np.isin(np.arange(len(self.thresholds)), self.kept).reshape(-1, self.made_for.redundancy)

    def figures(self) -> dict[str, Any]:
        return super().figures() | {"kept": self.kept, "dropped": self.dropped}

    def summary(self) -> str:
        counts = f"Keeps {len(self.kept)} of {len(self.thresholds)} comparators"
        return f"{counts}; {len(self.dropped)} were noisy or never switched.\n{super().summary()}"

    def applied_to(self, plan: Plan) -> Plan:
        if not isinstance(plan.output, PrunedCount):
            raise InputError('it holds a mask, which needs backend.calibration = "prune"')
        if plan.max_code != len(self.kept):
            raise InputError(f"it was made for backend.keep = {len(self.kept)}, and this spec has {plan.max_code}")
        ladder = plan.ladder
        if not np.allclose(self.range, (ladder.low, ladder.high), rtol=0, atol=1e-6 * ladder.span):
            raise InputError(f"it was made for array.range = [{self.range[0]:g}, {self.range[1]:g}]")
        return with_mask(plan, self.mask)

    def steps(self, plan: Plan) -> tuple[Floats, Floats]:
        if not isinstance(plan.output, PrunedCount):
            raise InputError('a mask says nothing of a core without backend.calibration = "prune"')
        counted = np.sort(np.array(self.thresholds)[plan.output.mask.ravel()])
        return np.concatenate([[self.low], counted, [self.high]]), plan.volts(plan.output.table[: len(counted) + 1])
