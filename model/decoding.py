"""A capture through the golden model, into a CSV of codes and volts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from stochadc.model.output_files import PathName

from . import golden
from .arrays import Bools, Ints
from .calibration.file import CalibrationLike, apply_calibration
from .capture import Capture, Reading
from .compiler import compile_plan
from .errors import InputError
from .output_files import replacing
from .plan import Plan
from .spec import Spec
from .spec.file import SpecLike, load_spec


@dataclass(frozen=True)
class Decoded:
    samples: int
    clipped: int


def output_plan(spec: Spec, calibration: CalibrationLike | None) -> Plan:
    """The plan that gives a capture's codes. A calibration turns the raw index of an `index` core into codes too."""
    if calibration is None:
        return compile_plan(spec)
    return apply_calibration(load_spec(spec, {"backend.output": None}), calibration)


def converted(capture: Capture, spec: Spec, plan: Plan) -> Iterator[tuple[Ints, Bools]]:
    """Codes and clip flags, in chunks, from comparator bits or from a raw index."""
    if capture.holds_words(plan):
        return (golden.convert(plan, words) for words in capture.words(plan))
    if not capture.holds_index(spec, plan):
        raise InputError(f"{capture.path}: holds codes already; give comparator bits or the raw index")
    if not plan.absolute:
        raise InputError(
            f"{capture.path}: holds no words of {plan.comparators} bits; if it is a raw index, "
            'give `calibration` or set backend.weights = "unit"'
        )
    return (golden.output_table(plan, index, index) for index in capture.outputs(plan.comparators, "an index"))


def decode(
    spec: SpecLike,
    capture: PathName,
    output: PathName,
    *,
    calibration: CalibrationLike | None = None,
    **reading: Unpack[Reading],
) -> Decoded:
    """Write the columns `code,volts`, a row for each sample."""
    spec = load_spec(spec)
    plan = output_plan(spec, calibration)
    pieces = converted(Capture(capture, plan, **reading), spec, plan)
    samples = clipped = 0
    with replacing(output, spec, capture, calibration) as scratch, scratch.open("wb") as stream:
        stream.write(b"code,volts\n")
        rows = _RowTexts(plan)
        for codes, clips in pieces:
            stream.write(rows.text(codes))
            samples, clipped = samples + len(codes), clipped + int(clips.sum())
    return Decoded(samples, clipped)


class _RowTexts:
    """Formats each code once, when it first occurs; a row then costs one look-up."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._slots = np.zeros(plan.max_code + 1, np.int32)
        self._texts = np.array([b""])
        self._decimals = max(0, 3 - int(np.floor(np.log10(plan.volts_per_code))))

    def text(self, codes: Ints) -> bytes:
        new = np.unique(codes[self._slots[codes] == 0])
        if len(new):
            volts = self._plan.volts(new).round(self._decimals) + 0.0  # adding zero drops the sign of -0.0
            self._slots[new] = len(self._texts) + np.arange(len(new))
            rows = [f"{code},{value:.{self._decimals}f}\n".encode() for code, value in zip(new, volts, strict=True)]
            self._texts = np.concatenate([self._texts, rows])
        return self._texts[self._slots[codes]].tobytes().replace(b"\0", b"")
