"""Signals for an on-chip run to learn from. Only lane 0 gets them, so a core that heeds another lane is caught."""

from collections.abc import Iterator

import numpy as np

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.arrays import chunks
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunRules, ramp_codes
from stochadc.model.words import Words
from stochadc.sim.clocks import Inputs, block_clocks
from stochadc.sim.patterns import Patterns

_POOL = 2048  # words that a source in any order draws from
_OVERDRIVE = 0.05  # of the range, at each end
_MARGIN = 1.1  # over the fewest samples that a period may have


def in_any_order(plan: Plan, patterns: Patterns, rng: np.random.Generator, samples: int) -> Iterator[Inputs]:
    """This many samples inside the range, more of them low than high, and some beyond each end."""
    inside = RunRules.of(plan).inside
    pool = patterns.table_index(inside.start + (len(inside) * rng.random(_POOL) ** 2).astype(np.int64))
    ends = patterns.table_index(np.array([0, plan.comparators]))
    for rows in chunks(samples, 1, block_clocks(plan)):
        words = pool[rng.integers(_POOL, size=rows.stop - rows.start)]
        beyond = np.linspace(0, len(words), 2 + len(words) // 32).astype(int)
        yield _in_lane_zero(plan, patterns, np.insert(words, beyond, np.resize(ends, (len(beyond), ends.shape[1])), 0))


def triangle(core: Core, patterns: Patterns, rng: np.random.Generator) -> tuple[tuple[int, int], Iterator[Inputs]]:
    """A chip on a triangle that is just slow enough, for a whole run: its ends in codes, and its clocks."""
    plan, ladder, rules = core.plan, core.plan.ladder, RunRules.of(core.plan)
    chip, low, span = Chip.draw(plan, rng, stuck=0, noise=0), ladder.low - _OVERDRIVE * ladder.span, ladder.span
    span *= 1 + 2 * _OVERDRIVE
    indices = golden.estimate(plan, chip.sample(np.linspace(low, low + span, _POOL))).index
    period = _MARGIN * 2**rules.period_bits / max(0.1, np.isin(indices, rules.inside).mean())

    def blocks() -> Iterator[Inputs]:
        for rows in chunks(int((PERIODS + 2) * period) + max(0, core.listen_latency), 1, block_clocks(plan)):
            height = np.abs(2 * (np.arange(rows.start, rows.stop) / period % 1) - 1)
            yield _in_lane_zero(plan, patterns, chip.sample(low + span * height))

    return ramp_codes(plan, low, low + span), blocks()


def _in_lane_zero(plan: Plan, patterns: Patterns, words: Words) -> Inputs:
    if plan.lanes == 1:
        return Inputs.of(words)
    block = Inputs.of(patterns.arbitrary(len(words) * plan.lanes), plan.lanes)
    block.words[:, 0] = words
    return block
