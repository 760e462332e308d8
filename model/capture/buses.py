"""Which columns of a capture form a bus, and which bus, clock and valid flag are meant."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stochadc.model.formats.headings import BUS_RANGE
from stochadc.model.formats.names import bare_name, choose, leaf_name, listed, matching, own_name, scope, shown
from stochadc.model.formats.table import bit_states

from .source import Source

NONE = "none"
_BIT = re.compile(r"(.*?)[\s_]*[\[<(]?(\d{1,6})[\]>)]?")
_CLOCK = re.compile(r"(.*_)?[a-z]?(clk|clock)(_.*|\d*)", re.IGNORECASE)
_VALID = re.compile(r"(.*_)?[td]?(valid|vld)(_.*|\d*)", re.IGNORECASE)
_OUTPUT = re.compile(r"(.*_)?(index|codes?)(\W.*)?", re.IGNORECASE)
_INWARD, _OUTWARD = {"i", "in", "input", "din"}, {"o", "out", "output", "dout"}
_ANY_BUS = _INWARD | _OUTWARD | {"adc", "code", "data", "index", "sample", "bits"}
_BYTE = 8


@dataclass(frozen=True)
class Bus:
    """One column, or several slices or single bits. A width of None is not declared."""

    name: str
    parts: tuple[tuple[int, int | None], ...]  # each one's place and width, lowest first
    width: int | None
    picks: tuple[int, ...] = ()  # the bits that the user chose, lowest first; empty for all
    guessed: bool = False  # single bits that were joined because of their numbers alone

    @property
    def places(self) -> list[int]:
        return [place for place, _ in self.parts]

    @property
    def is_output(self) -> bool:
        """Whether it is named as a converter's output is."""
        return bool(_OUTPUT.fullmatch(leaf_name(self.name)))


class Signals:
    """`buses` has every column in its own place, and then the buses that numbered bits and slices add up to."""

    def __init__(self, source: Source) -> None:
        self._source, self._table = source, source.table
        names, columns = self._table.names, self._table.columns
        self._flags = self._find_flags()
        self._clocks = self._controls_named(source.clock, _CLOCK, "`clock`")
        self._valids = self._controls_named(source.valid, _VALID, "`valid`")
        named = [place for place in self._flags if self._is_named(place, _CLOCK) or self._is_named(place, _VALID)]
        self._controls = {*self._clocks, *self._valids, *named}
        widths = {place: column.width for place, column in enumerate(columns)} | dict.fromkeys(self._flags, 1)
        self.buses = [Bus(name, ((place, widths[place]),), widths[place]) for place, name in enumerate(names)]
        for place in self._table.places("other") if self._table.is_text else ():
            if _BIT.fullmatch(columns[place].name) and not any(self._table.head(place)):
                source.note(f"left out {shown(names[place])}, which is empty")
        self.buses += (joined := self._joined())
        inside = {place for bus in joined for place in bus.places}
        wide = [place for place in self._table.places("data") if widths[place] != 1 and place not in inside]
        self.candidates = wide + list(range(len(names), len(self.buses))) or self._flags

    def _is_named(self, place: int, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(leaf_name(self._table.names[place])))

    def _controls_named(self, wanted: str | None, usual: re.Pattern[str], option: str) -> list[int]:
        """The flags that have the name that the user gave, in any module, or else a usual name."""
        if wanted is None:
            return [place for place in self._flags if self._is_named(place, usual)]
        if wanted == NONE:
            return []
        found = [place for place in matching(wanted, self._table.names) if place in self._flags]
        return found or [choose(self._table.path, self._table.names, wanted, [], option)]

    def _find_flags(self) -> list[int]:
        """The columns that hold one bit: as declared, or else by their values."""
        table, data = self._table, self._table.places("data")
        declared = [place for place in data if table.columns[place].width == 1]
        outputs = {place for place in data if self._is_named(place, _OUTPUT)}
        unknown = [place for place in data if not (table.columns[place].width or table.columns[place].shape)]
        unknown = [place for place in unknown if place not in outputs and (table.is_text or table.columns[place].name)]
        heads = {place: table.head(place) for place in unknown if len(data) > 1 and not table.changes_only}
        flags = {place: head for place, head in heads.items() if _are_bits(head)}
        # A ramp starts with zeros and ones too, so a column that has not yet fallen is followed to the end.
        doubtful = [place for place, head in flags.items() if (head[1:] >= head[:-1]).all()]
        for place in doubtful if len(flags) < _BYTE and (self._source.all_columns or not outputs) else ():
            if not all(_are_bits(block[place][block[place] != b""]) for block in table.blocks([place])):
                del flags[place]
        return sorted([*declared, *flags])

    def _joined(self) -> list[Bus]:
        slices: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        spellings: dict[str, str] = {}
        for place in self._table.places("data"):
            name, width = self.buses[place].name, self.buses[place].width
            if width and (match := BUS_RANGE.fullmatch(name) or (_BIT.fullmatch(name) if width == 1 else None)):
                stem = spellings.setdefault(match[1].casefold(), match[1])
                slices[stem].append((min(map(int, match.groups()[1:])), width, place))
        buses = []
        for stem, members in slices.items():
            starts, widths, places = zip(*sorted(members), strict=True)
            parts = tuple(part for part in zip(places, widths, strict=True) if part[0] not in self._controls)
            # A bus that is listed beside its own bits overlaps them, and stays as it is.
            if len(parts) > 1 and (np.diff(starts) == widths[:-1]).all():
                lowest, width = starts[places.index(parts[0][0])], sum(size for _, size in parts)
                name = f"{stem or 'columns'}[{lowest + width - 1}:{lowest}]"
                buses.append(Bus(name, parts, width, guessed=width == len(parts)))
        return buses

    def choose(self, candidates: Sequence[int], option: str = "`column`") -> Bus:
        """The bus that the user names, or else the only candidate."""
        wanted, names = self._source.column, [bus.name for bus in self.buses]
        if wanted is not None:
            if bus := self._range(wanted.strip(), names):
                return bus
            candidates = self.outermost(wanted, self.candidates) or self.outermost(wanted, range(len(names)))
        return self.buses[choose(self._table.path, names, wanted, candidates, option)]

    def outermost(self, wanted: str, places: Sequence[int]) -> list[int]:
        """The buses of this name among `places`. One whose module holds all the others stands for them."""
        names = [self.buses[place].name for place in places]
        scopes = {places[at]: scope(names[at]) for at in matching(wanted, names)}
        outer = [place for place in scopes if all(inner.startswith(scopes[place]) for inner in scopes.values())]
        return outer or list(scopes)

    def _range(self, wanted: str, names: list[str]) -> Bus | None:
        """Bits of a bus, as `data[11:0]`, or columns of one bit, as `D7:D0`. The most significant comes first."""
        if match := BUS_RANGE.fullmatch(wanted):
            labels = _lowest_first(int(match[2]), int(match[3]))
            found = matching(wanted, names) or matching(match[1], [bare_name(name) for name in names])
            for bus in sorted((self.buses[place] for place in found), key=lambda bus: len(scope(bus.name))):
                own, width = BUS_RANGE.fullmatch(bus.name), bus.width or 0
                has = _lowest_first(int(own[2]), int(own[3])) if own else range(width)
                if labels[0] in has and labels[-1] in has:
                    picks = () if labels == has else tuple(map(has.index, labels))
                    return replace(bus, width=len(labels), picks=picks, guessed=False)
        elif wanted.count(":") == 1 and not matching(wanted, names):
            ends = (choose(self._table.path, self._table.names, end, [], "`column`") for end in wanted.split(":"))
            parts = tuple((place, 1) for place in _lowest_first(*ends) if place not in self._controls)
            return Bus(wanted, parts, len(parts)) if parts else None
        return None

    def clock(self, bus: Bus) -> int | None:
        table, clocks = self._table, self._clocks
        if self._source.clock is None:
            ticking = [place for place in clocks if table.changes_only or len(set(table.head(place))) > 1]
            clocks = [place for place in table.places("falling clock") or ticking if place not in bus.places]
        return self._nearest(clocks, bus, "`clock`")

    def _nearest(self, places: list[int], bus: Bus, option: str) -> int | None:
        closeness = {place: _closeness(self._table.names[place], bus.name) for place in places}
        nearest = [place for place in places if closeness[place] == max(closeness.values())]
        return choose(self._table.path, self._table.names, None, nearest, option) if nearest else None

    def gates(self, bus: Bus) -> list[int]:
        """The flags that must be high in a sample of `bus`: its valid flag, and the ready flag that goes with that."""
        names = self._table.names
        valid = self._own_valid(bus) if self._source.valid is None else self._nearest(self._valids, bus, "`valid`")
        if valid is None:
            return []
        ready = re.sub("vld(?!.*vld)", "rdy", re.sub("valid(?!.*valid)", "ready", names[valid].casefold()))
        return [valid, *(place for place in self._flags if place != valid and names[place].casefold() == ready)]

    def _own_valid(self, bus: Bus) -> int | None:
        """`o_valid` belongs to `o_code`, and `valid` to any bus beside it; `uart/tx_valid` does not."""
        names, words, flags = self._table.names, _words(bus.name), self._valids
        stems = {place: _words(re.sub(r"(?i)[td]?(valid|vld)(?!.*(valid|vld))", "", names[place])) for place in flags}

        def belongs(place: int, name: str) -> bool:
            return scope(names[place]) == scope(name) and stems[place] <= _words(name)

        certain = [place for place in flags if belongs(place, bus.name)]
        found = [place for place in certain if len(stems[place]) == max(len(stems[other]) for other in certain)]
        if not found:
            # An input's flag says nothing about an output, which comes a pipeline later.
            opposite = _INWARD if words & _OUTWARD else _OUTWARD if words & _INWARD else set()
            claimed = {place for place in flags for other in self.candidates if belongs(place, self.buses[other].name)}
            for place in (place for place in flags if place not in claimed and not stems[place] & opposite):
                beside, general = scope(names[place]) == scope(bus.name), stems[place] <= words | _ANY_BUS
                certain += [place] if beside and general else []
                if beside or general:
                    found.append(place)
                else:
                    self._source.note(f"ignored {shown(names[place])}, a flag of another module; `valid` applies it")
        if len(found) > 1 or (found and not certain):
            doubt = f"{listed([names[place] for place in found])} may mark the samples of {shown(bus.name)}"
            self._source.refuse(f"{doubt}; name its flag with `valid`, or give `valid` none")
        return found[0] if found else None


def _are_bits(cells: np.ndarray) -> bool:
    return bool(np.any(bit_states(cells), axis=0).all())


def _lowest_first(highest: int, lowest: int) -> range:
    step = 1 if highest >= lowest else -1
    return range(lowest, highest + step, step)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", own_name(name)))


def _closeness(name: str, bus: str) -> tuple[bool, int, int]:
    """Best is a name in the bus's own module or the nearest one around it, and then one with more words in common."""
    around, depth = scope(bus).startswith(scope(name)), len(scope(name))
    return around, depth if around else -depth, len(_words(name) & _words(bus))
