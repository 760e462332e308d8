"""Reading captures of any supported format, in chunks, so that memory stays bounded."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import InputError
from stochadc.model.formats import open_table
from stochadc.model.formats.names import matching, own_name, shown
from stochadc.model.formats.spelled_numbers import texts
from stochadc.model.formats.stored import arrays_table
from stochadc.model.formats.table import Block, Progress
from stochadc.model.output_files import PathName
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.words import Words, pack, unpack

from .buses import Bus, Signals
from .orientation import OrientationCheck
from .sampling import sample_blocks
from .selection import Selection
from .source import MAX_CODE_WIDTH, Source
from .values import BusReader, check_joined_bits


class Choices(TypedDict, total=False):
    """What a user may state about a capture, where the file itself does not."""

    column: str | None  # a signal's name, a column's number from 1, or a range of bits
    radix: str | None  # hex, binary, octal or decimal
    clock: str | None  # the signal whose rising edges mark the samples, or "none"
    valid: str | None  # the flag that is high in each sample, or "none"
    holds: str | None  # bits, index or codes


class Reading(Choices, total=False):
    """The keyword options of every function that reads a capture."""

    notes: list[str]  # receives a line for anything that was skipped or assumed
    progress: Progress | None  # called with the share done, from 0 to 1


class Capture:
    """An open capture: a file, or an array as a `.npy` would hold it. Each of its readers starts from the top."""

    def __init__(
        self,
        path: PathName | np.ndarray,
        plan: Plan | None = None,
        *,
        all_columns: bool | None = None,
        continuous: bool = False,
        **reading: Unpack[Reading],
    ) -> None:
        table = arrays_table(Path("the array"), {"": path}) if isinstance(path, np.ndarray) else open_table(path)
        self._source = source = Source(table, all_columns=all_columns, continuous=continuous, **reading)
        self._table, self._signals, self.path, self.notes = table, Signals(source), table.path, source.notes
        wants_index = source.holds == "index" if source.holds else plan is not None
        self._selection = Selection(source, self._signals, wants_index=wants_index)

    def __repr__(self) -> str:
        return f"<Capture {self.path}>"

    def holds_words(self, plan: Plan) -> bool:
        """Whether this is comparator bits, of the right width or a wrong one, rather than the output of a core."""
        return self._source.holds == "bits" if self._source.holds else self._selection.shows_words(plan)

    def words(self, plan: Plan) -> Iterator[Words]:
        """Packed comparator words as they were captured, one a sample."""
        lanes, orientation = self._selection.lanes(plan), OrientationCheck(self.path, plan)
        width = lanes * plan.comparators
        bus = self._selection.word_bus(plan, width)
        reader = BusReader(self._source, bus, width)
        for words in map(reader.words, self._samples([bus], [reader])):
            if lanes > 1:
                words = pack(unpack(words, width).reshape(-1, plan.comparators))
            orientation.check(words)
            yield words

    def code_names(self) -> Sequence[str]:
        return [bus.name for bus in self._selection.code_buses]

    def codes(self) -> Iterator[Sequence[Floats]]:
        """The next samples of each record: of one, unless `all_columns` was asked for."""
        buses = self._selection.code_buses
        readers, ended = [BusReader(self._source, bus) for bus in buses], set[Bus]()
        for count, block in enumerate(self._samples(buses, readers)):
            records = []
            for bus, reader in zip(buses, readers, strict=True):
                rows = self._until_empty(block, bus, ended) if len(buses) > 1 else block
                records.append(reader.codes(rows) if len(rows) else np.empty(0))
                if bus.guessed and not count:
                    check_joined_bits(self._source, bus, records[-1], clocked=self._signals.clock(bus) is not None)
            yield records

    def _until_empty(self, block: Block, bus: Bus, ended: set[Bus]) -> Block:
        """Records side by side may differ in length, so a column may end early; it may not start again."""
        filled = block[bus.places[0]] != b"" if block[bus.places[0]].dtype.kind == "S" else np.ones(len(block), bool)
        block.refuse(filled & (bus in ended), bus.places[0], "follows an empty cell")
        length = np.flatnonzero(filled).max(initial=-1) + 1
        if length < len(block) and bus not in ended:
            ended.add(bus)
            self._source.note(f"column {shown(bus.name)} is empty from line {block.positions[length]}")
        return block.take(slice(length))

    def _samples(self, buses: Sequence[Bus], readers: Sequence[BusReader]) -> Iterator[Block]:
        numeric = [place for reader in readers for place in reader.numeric]
        for block in sample_blocks(self._source, self._signals, buses, numeric):
            yield block
        # Digits lost from an unpadded number leave another number, so all that can be done is to say so.
        if self._table.open_ended and (place := len(self._table.columns) - 1) in buses[0].places:
            last = texts(block[place][-2:])
            if len(last[-1]) < len(last[0]):
                self._source.note(f"line {block.positions[-1]} is short and has no line end: the file may be cut off")

    def holds_index(self, spec: Spec, *others: Plan) -> bool:
        """Whether a core's output is its raw index rather than its codes. Refuses a capture that could be either.

        `others` are plans that the core may have followed in place of the spec's own, such as a calibrated one.
        """
        name = own_name(self.code_names()[0])
        if spec.backend.output == "index" or self._source.holds:
            return spec.backend.output == "index" or self._source.holds == "index"
        if "code" in name or re.search("index|indices|(?<![a-z])idx", name):
            return "code" not in name
        plans = compile_plan(spec), *others
        seen = np.zeros(spec.array.comparators + 1, bool)
        for values, *_ in self.codes():
            if values.max() >= len(seen):
                if spec.array.comparators <= 2 * plans[0].code_bits:  # the words of so few are no larger than codes
                    self._source.refuse("could hold the core's codes or comparator bits; say which with `holds`")
                return False
            seen[np.maximum(values, 0).astype(int)] = True
        found = np.flatnonzero(seen)
        for plan in plans:
            fixed = plan.absolute and not spec.backend.has_loadable_table
            codes = plan.absolute_table.table if fixed else np.arange(min(plan.max_code + 1, len(seen)))
            if np.isin(found, codes).all() and not (fixed and np.array_equal(codes, np.arange(len(seen)))):
                self._source.refuse("could hold the core's codes or its raw index; say which with `holds`")
        return True

    def outputs(self, largest: int, meaning: str) -> Iterator[Ints]:
        """A core's output, refusing any value that is not a whole number from 0 to `largest`."""
        done = 0
        for values, *_ in self.codes():
            if (wrong := (values != np.clip(np.rint(values), 0, largest))).any():
                problem = f"{values[wrong][0]:g} is not {meaning} of this spec, which runs from 0 to {largest}"
                raise InputError(f"{self.path}, sample {done + wrong.argmax()} (from 0): {problem}")
            done += len(values)
            yield values.astype(np.int64)

    def histogram(self, largest: int) -> Ints | None:
        """How often each index from 0 to `largest` came, if this is a table of `index` and `count` or `hits`."""
        names = self._table.names
        counting = [place for name in ("count", "counts", "hits") for place in matching(name, names)]
        if not (counting and matching("index", names)) or self._source.column is not None:
            return None
        places = matching("index", names)[0], counting[0]
        total = np.zeros(largest + 1, np.int64)
        for block in self._table.blocks(places, places):
            index, count = map(block.numbers, places)
            block.refuse(index != np.clip(np.rint(index), 0, largest), places[0], f"is no index from 0 to {largest}")
            block.refuse(count != np.clip(np.rint(count), 0, 1 << MAX_CODE_WIDTH), places[1], "is not a count")
            np.add.at(total, index.astype(int), count.astype(np.int64))
        return total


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
