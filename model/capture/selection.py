"""Which bus of a capture holds the comparator words, and which the codes."""

from functools import cached_property
from math import prod

import numpy as np

from stochadc.model.formats.names import shown
from stochadc.model.formats.stored import MAX_RECORDS
from stochadc.model.plan import Plan
from stochadc.model.words import word_bytes

from .buses import Bus, Signals
from .digits import digit_counts
from .radix import prefixed_radix
from .source import MAX_CODE_WIDTH, Source


class Selection:
    """With `wants_index`, a board's capture gives its raw index rather than its codes."""

    def __init__(self, source: Source, signals: Signals, *, wants_index: bool) -> None:
        self._source, self._table, self._signals, self._wants_index = source, source.table, signals, wants_index

    def _fits(self, bus: Bus, width: int) -> bool:
        """Whether a bus shows, by a declaration, its shape or its digits, that it holds words of this width."""
        if bus.is_output or bus.width:
            return bus.width == width and not bus.is_output
        shape = self._table.columns[bus.places[0]].shape
        if not (shape or self._table.is_text):
            return False
        head = self._table.head(bus.places[0])
        if shape:
            return prod(shape) == width or (shape == (word_bytes(width),) and head.dtype == np.uint8)
        size = int(np.median(np.strings.str_len(head))) - (2 if prefixed_radix(head) else 0)
        return size in (width, *digit_counts(width, "hex")) and size > 1 and b"." not in head.tobytes()

    def _preferring(self, port: str, places: list[int]) -> list[int]:
        """In a dump, the signals named as the core's port, if there are any among these."""
        return (self._signals.outermost(port, places) if self._table.changes_only else []) or places

    def _fitting(self, width: int) -> list[int]:
        buses = self._signals.buses
        return self._preferring("i_bits", [at for at in self._signals.candidates if self._fits(buses[at], width)])

    def _has_bus(self, width: int) -> bool:
        if self._source.column is None:
            return bool(self._fitting(width))
        return self._fits(self._signals.choose([]), width)

    def lanes(self, plan: Plan) -> int:
        return plan.lanes if plan.lanes > 1 and self._has_bus(plan.lanes * plan.comparators) else 1

    def shows_words(self, plan: Plan) -> bool:
        if self.lanes(plan) > 1 or self._has_bus(plan.comparators):
            return True
        bus, largest = self.code_buses[0], max(plan.comparators, plan.max_code)
        if bus.is_output or bus.width:
            return not bus.is_output and (bus.width or 0) > largest.bit_length()
        # With no name or width to go by, a value too large for an index or a code makes it a word.
        place = bus.places[0]
        head, columns = self._table.head(place), (block[place] for block in self._table.blocks([place]))
        if self._table.is_text:
            longest = max(len(str(largest)), 4) + (2 if prefixed_radix(head) else 0)
            return any(np.strings.str_len(cells).max() > longest and b"." not in cells.tobytes() for cells in columns)
        integers = head.dtype.kind in "iu" and plan.comparators <= 8 * head.itemsize
        return head.ndim > 1 or (integers and any(cells.max() > largest or cells.min() < 0 for cells in columns))

    def word_bus(self, plan: Plan, width: int) -> Bus:
        arrays = [place for place, column in enumerate(self._table.columns) if column.shape]
        bus = self._signals.choose(self._fitting(width) or arrays or self._signals.candidates)
        shape = self._table.columns[bus.places[0]].shape
        if shape and not (self._fits(bus, width) and (len(shape) == 1 or shape[-2:] == (plan.levels, plan.redundancy))):
            self._source.refuse(
                f"holds {self._table.head(bus.places[0]).dtype.name} [samples, {str(list(shape))[1:]}; this spec needs "
                f"booleans [samples, {plan.levels}, {plan.redundancy}] or [samples, {width}], or packed bytes "
                f"[samples, {word_bytes(width)}]"
            )
        if bus.width not in (None, width):
            self._source.refuse(
                f"{shown(bus.name)} is {bus.width} bits wide, and the spec has {width} comparators; a range in "
                "`column` picks some bits, `clock` takes a clock out, and `holds` says if it is an index or codes"
            )
        return bus

    @cached_property
    def code_buses(self) -> list[Bus]:
        """The bus of codes, by preference one that is named so; under `all_columns`, each candidate."""
        source, buses, candidates = self._source, self._signals.buses, self._signals.candidates
        columns = {place: self._table.columns[buses[place].places[0]] for place in candidates}
        narrow = [at for at in candidates if (buses[at].width or 0) <= MAX_CODE_WIDTH and not columns[at].shape]
        candidates = self._preferring("o_code", narrow) or candidates
        if source.all_columns and candidates:
            if len(candidates) > MAX_RECORDS:
                source.refuse(f"{len(candidates)} records; the limit is {MAX_RECORDS}, one a column")
            return [buses[place] for place in candidates]
        named = [place for place in candidates if buses[place].is_output]
        if self._table.names == ["code", "clipped", "index"]:
            named = [2 if self._wants_index else 0]
        option = "`column`" + ", or take them all as records with `all_columns`" * (source.all_columns is False)
        return [self._signals.choose(named if len(named) == 1 else candidates, option)]
