"""The stimulus of a calibrated core's other ports. The scoreboard's models say what must come of it."""

from collections.abc import Iterator

import numpy as np

from stochadc.hdl.core import Core
from stochadc.model.arrays import Ints, chunks
from stochadc.model.mask_port import mask_words
from stochadc.model.run_rules import RunRules
from stochadc.model.table_port import table_entries
from stochadc.sim.clocks import Inputs, block_clocks, idle
from stochadc.sim.patterns import Patterns

from .sources import in_any_order, triangle
from .table_model import longest_wait

_CHANCE_CLOCKS = 200  # of strobes at random


def port_scenes(core: Core, patterns: Patterns, rng: np.random.Generator) -> Iterator[Inputs]:
    """Quick scenes come first, since a short run takes only the start."""
    scenes, calibration = _Scenes(core, patterns, rng), core.plan.spec.backend.calibration
    if calibration == "prune":
        yield from scenes.masks()
    if core.plan.spec.backend.has_loadable_table:
        yield from scenes.tables()
        yield from scenes.broken_loads()
    if calibration == "on-chip":
        yield from scenes.short_runs()
        yield from scenes.learning_runs()


def scene_clocks(core: Core) -> int:
    """Roughly: a dozen passes over the table or the mask, and the learning runs."""
    plan = core.plan
    runs = 5 * RunRules.of(plan).fewest_hits if plan.spec.backend.calibration == "on-chip" else 0
    return 12 * plan.comparators + runs if core.calibration else 0


class _Scenes:
    def __init__(self, core: Core, patterns: Patterns, rng: np.random.Generator) -> None:
        self._core, self._plan, self._patterns, self._rng = core, core.plan, patterns, rng
        self._size = core.plan.comparators + 1

    def _junk(self, port: str, clocks: int) -> Ints:
        return self._rng.integers(1 << len(getattr(self._core, port)), size=clocks)

    def _flowing(self, clocks: int) -> Inputs:
        """Samples, with reads of the table if there is one, so that what is in force shows on every clock."""
        block = Inputs.of(self._patterns.arbitrary(clocks * self._plan.lanes), self._plan.lanes)
        if not self._plan.spec.backend.has_loadable_table:
            return block
        return block.driving(
            i_table_read=self._rng.random(clocks) < 0.8,
            i_table_index=self._junk("i_table_index", clocks),
            i_table_entry=self._junk("i_table_entry", clocks),
        )

    def _strobe(self, **ports: int) -> Inputs:
        """For one clock, followed by enough for any switch to show."""
        return self._flowing(2 * self._core.latency).driving(**{name: [value] for name, value in ports.items()})

    def _reset(self, **ports: int) -> Iterator[Inputs]:
        """The samples are let out first, and these strobes are still on their way."""
        yield idle(self._plan, self._core.latency)
        yield idle(self._plan, 1).driving(**ports)
        yield idle(self._plan, 1, reset=True)
        yield self._strobe()

    def _pass(self, entries: Ints | None = None) -> Iterator[Inputs]:
        """Every entry in force is met by each lane and read back, while `entries` are loaded."""
        plan, met, read = self._plan, self._rng.permutation(self._size), self._rng.permutation(self._size)
        by_lane = np.stack([np.roll(met, lane) for lane in range(plan.lanes)], axis=1)
        for rows in chunks(self._size, 8, block_clocks(plan)):
            block = Inputs.of(self._patterns.table_index(by_lane[rows].ravel()), plan.lanes)
            if entries is not None:
                block = block.driving(i_table_start=[rows.start == 0], i_table_write=1, i_table_entry=entries[rows])
            yield block.driving(i_table_read=1, i_table_index=read[rows])

    def _writes(self, count: int, *, start: bool) -> Iterator[Inputs]:
        for rows in chunks(count, 1, block_clocks(self._plan)):
            block = idle(self._plan, rows.stop - rows.start)
            entries = self._junk("i_table_entry", len(block))
            yield block.driving(i_table_start=[start and not rows.start], i_table_write=1, i_table_entry=entries)

    def tables(self) -> Iterator[Inputs]:
        """Each bank holds a table and then its inverse, so that every stored bit is seen both high and low."""
        ones = (2 << self._plan.code_bits) - 1
        first, second = ones ^ table_entries(self._plan), self._junk("i_table_entry", self._size)
        yield self._strobe(i_table_commit=1)
        for entries in (first, second, ones ^ first, ones ^ second):
            yield from self._pass(entries)
            yield self._strobe(i_table_commit=1)
        yield from self._pass()
        yield self._strobe(i_table_revert=1)

    def broken_loads(self) -> Iterator[Inputs]:
        """Too few entries, the right number, too many, none after a start; and resets that must forget a load."""
        yield from self._writes(self._size - 1, start=True)
        yield self._strobe(i_table_commit=1)
        yield self._strobe(i_table_write=1, i_table_commit=1)
        yield self._strobe(i_table_commit=1)
        yield from self._writes(self._size + 1, start=True)
        yield self._strobe(i_table_commit=1)
        for late in (0, 1):
            yield from self._writes(self._size, start=True)
            yield from self._reset(i_table_commit=late)
            yield self._strobe(i_table_commit=1)
        yield self._flowing(1).driving(i_table_start=1)
        yield from self._reset(i_table_read=1)
        yield from self._writes(self._size, start=False)
        yield self._strobe(i_table_commit=1)

    def _start(self, ramp: tuple[int, int] = (0, 0), **options: int) -> Iterator[Inputs]:
        """The settings count only on the clock of the pulse. The run is then given time to clear its histogram."""
        ports = {f"i_run_{name}": value for name, value in options.items()}
        ports |= {"i_ramp_low": ramp[0] % (1 << len(self._core.i_ramp_low)), "i_ramp_span": ramp[1]}
        yield self._flowing(1).driving(i_run_start=1, **ports)
        yield self._strobe(i_table_revert=1, i_ramp_span=1, i_bin_read=1)

    def _finish(self) -> Iterator[Inputs]:
        for rows in chunks(longest_wait(self._core) + 2, 1, block_clocks(self._plan)):
            yield idle(self._plan, rows.stop - rows.start)
        for block in self._pass():
            yield block.driving(i_bin_read=1, i_bin_index=block.port("i_table_index"))

    def _signal(self, samples: int) -> Iterator[Inputs]:
        return in_any_order(self._plan, self._patterns, self._rng, samples + max(0, self._core.listen_latency))

    def short_runs(self) -> Iterator[Inputs]:
        """An abort, a reset, settings that are refused, and a histogram."""
        yield from self._start()
        yield self._strobe(i_run_abort=1)
        yield from self._start()
        yield from self._reset()
        for ramp, hits in (((0, RunRules.of(self._plan).refused_span), 0), ((0, 0), 1)):
            yield from self._start(ramp, hits=hits)
            yield self._strobe()
        yield from self._start(gather=1, hits=(hits := 2 * self._size + 1))
        yield from self._signal(hits)
        yield from self._finish()

    def learning_runs(self) -> Iterator[Inputs]:
        """A chip on a ramp of stated ends; a crooked source that is trusted; and one that is not."""
        rules, (ramp, blocks) = RunRules.of(self._plan), triangle(self._core, self._patterns, self._rng)
        yield from self._start(ramp)
        yield from blocks
        yield from self._finish()
        wide = -self._plan.max_code, 3 * self._plan.max_code
        for ramp, trust in (((0, 0), 1), (wide, 1), (wide, 0)):
            yield from self._start(ramp, hits=rules.fewest_hits, trust=trust)
            yield from self._signal(rules.fewest_hits)
            yield from self._finish()

    def masks(self) -> Iterator[Inputs]:
        """Each mask is tried on every comparator alone. Then come strobes at random, and a reset."""
        plan, built_in = self._plan, mask_words(self._plan)
        ones = (1 << len(self._core.i_mask_word)) - 1
        for words in (ones ^ built_in, np.full_like(built_in, ones)):
            order = self._rng.permutation(len(words))
            yield self._flowing(len(words)).driving(i_mask_write=1, i_mask_index=order, i_mask_word=words[order])
            yield self._strobe()
            for rows in chunks(plan.comparators, 8, block_clocks(plan)):
                lone = np.repeat(2 * np.arange(rows.start, rows.stop) + (not plan.spec.array.inverted), plan.lanes)
                yield Inputs.of(self._patterns.single_bit(lone), plan.lanes)
        chance = {"i_mask_write": 0.5, "i_mask_revert": 0.05}
        ports = {name: self._rng.random(_CHANCE_CLOCKS) < share for name, share in chance.items()}
        junk = {name: self._junk(name, _CHANCE_CLOCKS) for name in ("i_mask_index", "i_mask_word")}
        yield self._flowing(_CHANCE_CLOCKS).driving(**ports, **junk)
        yield from self._reset(i_mask_write=1)
