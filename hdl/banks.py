# amaranth: UnusedElaboratable=no
"""Selecting each bank's live level with AND and OR gates."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Const, Signal, Value

from .logic.and_or import AndOr
from .logic.bits import any_of, choose, join, spread
from .logic.cells.costs import CellCosts
from .logic.fabric import Fabric
from .logic.pipeline import Held, Pipeline, Stage

# In cells, a live signal is one gate and its buffers, and one level of logic ORs this many bits.
_LIVE_LEVELS = 0.3
_CELL_INPUTS = 16


@dataclass(frozen=True)
class _Term:
    """Bits that go into a bank's OR, but only while `enable`, if there is one, is high."""

    bits: Held
    enable: Held | None = None

    @property
    def inputs(self) -> int:
        return 2 if self.enable else 1

    def value(self, pipeline: Pipeline) -> Value:
        bits = pipeline.fetch(self.bits)
        return bits & spread(pipeline.fetch(self.enable), len(bits)) if self.enable else bits


class Banks(Stage):
    """Gives the OR of each bank's live levels, `size` bits each; level `i` is in bank `i mod n′`.

    Step `p` says that the window has moved above level `p`. Level `i` is live between step `i − n′` and step `i`.
    Each bit of `i_steps` stands for `stride` steps. The outputs are not registered, since counting them first leaves
    fewer bits.
    """

    i_steps: Signal
    i_bits: Signal
    o_bits: Signal

    def __init__(
        self, fabric: Fabric, *, levels: int, window: int, size: int, stride: int = 1, start: float = 0
    ) -> None:
        self._pipeline = pipeline = Pipeline(fabric, start)
        i_steps, i_bits = Signal(-(-(levels - window) // stride)), Signal(levels * size)
        self._window, self._size, self._stride = window, size, stride
        self._steps = pipeline.hold("steps", i_steps)
        self._levels = [pipeline.hold(f"level{i}", i_bits.word_select(i, size)) for i in range(levels)]
        members = [range(bank, levels, window) for bank in range(window)]
        # With one level of logic left in the clock, decoding the steps first would cost a register for every bit.
        tight = not fabric.cells and pipeline.has_room(1) and not pipeline.has_room(2)
        banks = self._by_steps(members) if tight else self._by_live_signals(members)
        if fabric.cells and fabric.cells.and_or:
            banks = self._select_in_cells(banks, fabric.cells)
        while any(len(terms) > 1 or terms[0].enable for terms in banks):
            banks = self._merge(banks)
        o_bits = join(pipeline.fetch(terms[0].bits) for terms in banks)
        super().__init__(pipeline, {"i_steps": i_steps, "i_bits": i_bits}, {"o_bits": o_bits})

    def _bounds(self, level: int) -> tuple[int | None, int | None]:
        """The bits of `i_steps` that bring the window to this level and past it. The ladder's ends lack one."""
        steps = len(self._levels) - self._window
        reaching, passing = (
            step // self._stride if 0 <= step < steps else None for step in (level - self._window, level)
        )
        return reaching, passing

    def _live(self, level: int) -> Value:
        steps, (reaching, passing) = self._pipeline.fetch(self._steps), self._bounds(level)
        reached = Const(1) if reaching is None else steps[reaching]
        return reached if passing is None else reached & ~steps[passing]

    def _by_live_signals(self, members: list[range]) -> list[list[_Term]]:
        # Levels between the same two steps share a live signal, which is named after the highest of them.
        pipeline, highest = self._pipeline, {self._bounds(level): level for level in range(len(self._levels))}
        pipeline.spend(_LIVE_LEVELS if pipeline.fabric.cells else 1, luts=len(highest))
        lives = pipeline.lut_level("live").wire("live", Cat(map(self._live, highest.values())))
        enables = {bounds: pipeline.hold(f"live{highest[bounds]}", lives[k]) for k, bounds in enumerate(highest)}
        return [
            [_Term(self._levels[i], enables[self._bounds(i)] if len(bank) > 1 else None) for i in bank]
            for bank in members
        ]

    def _by_steps(self, members: list[range]) -> list[list[_Term]]:
        """A first level of LUTs that read the steps themselves. Those at a bank's ends need one step fewer."""
        pipeline, most = self._pipeline, self._pipeline.fabric.lut_inputs // 2
        pipeline.spend()
        place, banks = pipeline.lut_level("neighbours"), []
        for bank in members:
            middle = bank[most:-most]
            pairs = [middle[low : low + 2] for low in range(0, len(middle), 2)]
            groups = [bank[:most], *pairs, bank[most + len(middle) :]]
            banks.append([self._neighbours(place, group, whole=group not in pairs) for group in groups if group])
        return banks

    def _neighbours(self, place: Pipeline, group: Sequence[int], *, whole: bool) -> _Term:
        """One term for levels that follow each other in a bank."""
        pipeline, name = self._pipeline, "levels_" + "_".join(map(str, group))
        lives = [place.wire(f"live{level}", self._live(level)) for level in group]
        if len(group) == 1:
            return _Term(self._levels[group[0]], pipeline.hold(f"live{group[0]}", lives[0]))
        pipeline.luts += self._size
        words = [pipeline.fetch(self._levels[level]) for level in group]
        if whole or pipeline.fabric.lut_inputs > 4:
            live_words = [word & spread(live, self._size) for word, live in zip(words, lives, strict=True)]
            return _Term(pipeline.hold(name, place.wire(name, any_of(live_words))))
        # Two neighbours are never both live, and the step between them says which of them may be.
        either = place.wire(name, choose(pipeline.fetch(self._steps)[group[0] // self._stride], words[1], words[0]))
        enable = place.wire(f"{name}_live", lives[0] | lives[1])
        return _Term(pipeline.hold(name, either), pipeline.hold(f"{name}_live", enable))

    def _select_in_cells(self, banks: list[list[_Term]], cells: CellCosts) -> list[list[_Term]]:
        """AND-OR trees over as many of each bank's levels as there is time for."""
        pipeline, most = self._pipeline, min(len(banks[0]), len(cells.and_or))
        delays = [_tree_levels(pipeline.fabric, self._size * self._stride, ways) for ways in range(1, most + 1)]
        if not pipeline.has_room(delays[:2][-1]):
            pipeline.close_cycle()
        ways = max(2, sum(map(pipeline.has_room, delays)))
        pipeline.spend(delays[:ways][-1])

        def selected(name: str, terms: list[_Term]) -> _Term:
            selects = [pipeline.fetch(term.enable) for term in terms if term.enable]
            if not selects:
                return terms[0]
            words = [pipeline.fetch(term.bits) for term in terms]
            pipeline.m.submodules[name] = tree = AndOr(name, words, selects, active_low=cells.active_low)
            pipeline.gate_area += self._size * cells.and_or[len(terms) - 1].area
            return _Term(pipeline.hold(name, tree.selected))

        return [
            [selected(f"bank{bank}_part{low // ways}", terms[low : low + ways]) for low in range(0, len(terms), ways)]
            for bank, terms in enumerate(banks)
        ]

    def _merge(self, banks: list[list[_Term]]) -> list[list[_Term]]:
        """One more level of logic, in which each gate takes as many of a bank's terms as it has inputs for."""
        pipeline, left = self._pipeline, sum(term.inputs for terms in banks for term in terms)
        fabric, enabled = pipeline.fabric, any(term.enable for terms in banks for term in terms)
        pipeline.spend(1 + enabled * fabric.fan_out(self._size))
        place, merged = pipeline.lut_level(f"merge{left}"), []
        for bank, terms in enumerate(banks):
            merged.append(list[_Term]())
            for number, group in enumerate(_packed(terms, _CELL_INPUTS if fabric.cells else fabric.lut_inputs)):
                if len(group) == 1 and not (len(terms) == 1 and group[0].enable):
                    merged[-1] += group
                    continue
                name = f"bank{bank}_merge{left}_{number}"
                value = place.wire(name, any_of([term.value(pipeline) for term in group]))
                merged[-1].append(_Term(pipeline.hold(name, value)))
                pipeline.luts += self._size
        return merged


def selection_levels(fabric: Fabric, *, size: int, ways: int) -> float:
    """In cells, the levels of logic from the steps through an AND-OR tree of up to so many ways."""
    return _LIVE_LEVELS + _tree_levels(fabric, size, ways)


def _tree_levels(fabric: Fabric, loads: int, ways: int) -> float:
    """From a live signal, through the buffers for its loads and the slowest tree of up to so many ways."""
    trees = fabric.cells.and_or[:ways] if fabric.cells else ()
    return fabric.fan_out(loads) + max((tree.delay for tree in trees), default=1)


def _packed(terms: list[_Term], inputs: int) -> list[list[_Term]]:
    """The terms in groups of at most so many inputs."""
    groups: list[list[_Term]] = []
    room = 0
    for term in sorted(terms, key=lambda term: -term.inputs):
        if term.inputs > room:
            groups.append([])
            room = inputs
        groups[-1].append(term)
        room -= term.inputs
    return groups
