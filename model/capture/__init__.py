"""Reading captures of any supported format, in chunks, so that memory stays bounded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypedDict, Unpack, get_args

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import InputError
from stochadc.model.formats.delimited import Progress, existing_file, leaf_name, shown
from stochadc.model.output_files import PathName
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.words import Words, pack, unpack

from .npy import MAGIC, NpyCapture
from .orientation import OrientationCheck
from .source import Radix, Request, Source
from .text import TextCapture
from .vcd import VcdCapture


class Choices(TypedDict, total=False):
    """What a user may state about a capture, where the file itself does not."""

    column: str | None  # the signal's name, or its column's number from 1
    radix: str | None  # hex, binary, octal or decimal, where the file does not say
    clock: str | None  # the signal whose rising edges mark the samples


class Reading(Choices, total=False):
    """The keyword options of every function that reads a capture."""

    notes: list[str]  # receives a line for anything that was skipped or assumed
    progress: Progress | None  # called with the share done, from 0 to 1


class Capture:
    """An open capture. Each of its readers starts from the top of the file."""

    def __init__(
        self,
        path: PathName,
        plan: Plan | None = None,
        *,
        all_columns: bool | None = None,
        continuous: bool = False,
        **reading: Unpack[Reading],
    ) -> None:
        if radix := reading.get("radix"):
            reading["radix"] = radix.lower()
        request = Request(
            existing_file(path), all_columns=all_columns, continuous=continuous, wants_index=bool(plan), **reading
        )
        if request.radix not in (None, *get_args(Radix)):
            raise InputError(f"radix = {shown(str(request.radix))}: must be one of {', '.join(get_args(Radix))}")
        if all_columns and request.column is not None:
            raise InputError("give `column` or `all_columns`, not both")
        self.path, self.notes, self._request = request.path, request.notes, request
        self._source = _open(request, plan)

    def holds_words(self, plan: Plan) -> bool:
        """Whether this is comparator bits, rather than the output of a core."""
        return self._lanes(plan) > 1 or self._source.holds_words(plan.comparators)

    def _lanes(self, plan: Plan) -> int:
        return plan.lanes if plan.lanes > 1 and self._source.has_bus(plan.lanes * plan.comparators) else 1

    def words(self, plan: Plan) -> Iterator[Words]:
        """Packed comparator words as they were captured, one a sample."""
        lanes, orientation = self._lanes(plan), OrientationCheck(self.path, plan)
        for words in self._source.words(lanes * plan.comparators):
            if lanes > 1:
                words = pack(unpack(words, lanes * plan.comparators).reshape(-1, plan.comparators))
            orientation.check(words)
            yield words

    def code_names(self) -> Sequence[str]:
        return self._source.code_names()

    def codes(self) -> Iterator[Sequence[Floats]]:
        """The next samples of each record: of one, unless `all_columns` was asked for."""
        return self._source.codes()

    def holds_index(self, spec: Spec) -> bool:
        """Whether a core's output is its raw index. A column named `code` is that only if the spec says so."""
        return spec.backend.output == "index" or "code" not in leaf_name(self.code_names()[0]).casefold()

    def outputs(self, largest: int, meaning: str) -> Iterator[Ints]:
        """A core's output, refusing any value that is not a whole number from 0 to `largest`."""
        done = 0
        for values, *_ in self.codes():
            if (wrong := (values != np.clip(np.rint(values), 0, largest))).any():
                problem = f"{values[wrong][0]:g} is not {meaning} of this spec, which runs from 0 to {largest}"
                raise InputError(f"{self.path}, sample {done + wrong.argmax()} (from 0): {problem}")
            done += len(values)
            yield values.astype(np.int64)


def _open(request: Request, plan: Plan | None) -> Source:
    with request.path.open("rb") as stream:
        start = stream.read(256)
    suffix = request.path.suffix.lower()
    if start.startswith(MAGIC):
        return NpyCapture(request, (plan.levels, plan.redundancy) if plan else None)
    if start.startswith(b"PK\x03\x04"):
        raise InputError(f"{request.path}: a workbook or archive, not a capture; export it as CSV or as one .npy array")
    if suffix == ".npy":
        raise InputError(f"{request.path}: not a NumPy array, or cut off in its header")
    return VcdCapture(request) if suffix == ".vcd" or start.lstrip().startswith(b"$") else TextCapture(request)


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put the file's name in front of what a measurement refuses."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def read_words(path: PathName, source: PlanLike, **reading: Unpack[Reading]) -> Iterator[Words]:
    """The comparator words of a capture, in chunks, wired as captured: what `golden.convert` and `i_bits` take."""
    plan = compile_plan(source)
    return Capture(path, plan, **reading).words(plan)


def read_codes(path: PathName, **reading: Unpack[Reading]) -> Iterator[Floats]:
    """The codes, or volts, of any converter's capture, in chunks."""
    return (records[0] for records in Capture(path, **reading).codes())
