"""The one stimulus set that every simulator runs, as blocks of clocks."""

from collections.abc import Iterable, Iterator
from itertools import cycle

import numpy as np

from stochadc.hdl.core import Core
from stochadc.model.arrays import chunks
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan
from stochadc.model.words import Words, word_bytes

from .calibration.scenes import port_scenes, scene_clocks
from .clocks import Inputs, block_clocks, idle
from .patterns import Patterns


def stimulus(
    core: Core, samples: int, seed: int = 0, *, ports: bool = False, complete: bool = False
) -> Iterator[Inputs]:
    """Reset, directed cases, then chips and random words, with gaps in `i_valid` and resets in mid-stream.

    Exactly `samples` come out of the core, rounded up to whole clocks. Those that a reset drops are extra. With
    `ports`, up to half of the clocks exercise a calibrated core's other ports. `complete` adds as many samples as it
    takes to reach every table entry and window position, and to finish with the ports.
    """
    check_run(samples, seed)
    return _framed(core, _disturbed(core, -(-samples // core.plan.lanes), np.random.default_rng(seed), ports, complete))


def check_run(samples: int | None, seed: int) -> None:
    if samples is not None and samples < 1:
        raise InputError(f"samples = {samples}: must be at least 1")
    if seed < 0:
        raise InputError(f"seed = {seed}: must be 0 or more")


def expected_clocks(core: Core, samples: int, *, complete: bool) -> int:
    """About how long the stimulus is, for a progress bar."""
    plan, clocks = core.plan, samples // core.plan.lanes
    return 1 + (max(clocks, plan.table_size + scene_clocks(core)) if complete else clocks)


def replay(core: Core, captured: Iterable[Words]) -> Iterator[Inputs]:
    """Reset, then these packed words back to back. The last word fills any lanes that are left over."""
    return _framed(core, _whole_clocks(core.plan, captured))


def _framed(core: Core, blocks: Iterable[Inputs]) -> Iterator[Inputs]:
    """One clock of reset must be enough. Afterwards the pipeline drains, and must then stay quiet."""
    yield idle(core.plan, 1, reset=True)
    yield from blocks
    yield idle(core.plan, core.latency + 2)


def _whole_clocks(plan: Plan, captured: Iterable[Words]) -> Iterator[Inputs]:
    held = np.zeros((0, word_bytes(plan.comparators)), np.uint8)
    for words in captured:
        held = np.concatenate([held, words])
        whole = len(held) - len(held) % plan.lanes
        block, held = Inputs.of(held[:whole], plan.lanes), held[whole:]
        yield from (block[clocks] for clocks in chunks(len(block), 1, block_clocks(plan)))
    if len(held):
        yield Inputs.of(np.pad(held, ((0, plan.lanes - len(held)), (0, 0)), mode="edge"), plan.lanes)


def _disturbed(core: Core, clocks: int, rng: np.random.Generator, ports: bool, complete: bool) -> Iterator[Inputs]:
    plan, patterns = core.plan, Patterns(core.plan, rng)
    left = clocks
    for block in _directed(plan, patterns, clocks, complete):
        left -= len(block)
        yield block
    if ports and core.calibration:
        for block in _at_most(port_scenes(core, patterns, rng), None if complete else min(left, clocks // 2)):
            left -= int(block.valid.sum())
            yield block
        yield from (idle(plan, core.latency), idle(plan, 1, reset=True))
    left = max(left, clocks // 4 * complete)
    # Five is prime to the number of kinds, so each kind meets gaps and resets in turn.
    kinds, step = cycle(patterns.random()), min(block_clocks(plan), max(1, -(-left // 8)))
    for number, rows in enumerate(chunks(left, 1, step)):
        block = Inputs.of(next(kinds)((rows.stop - rows.start) * plan.lanes), plan.lanes)
        if number % 5 == 0:
            yield _interruption(core, patterns, reset_clocks=1 + number // 5 % 3)
            block = _with_gaps(block, patterns, rng)
        yield block


def _directed(plan: Plan, patterns: Patterns, clocks: int, complete: bool) -> Iterator[Inputs]:
    left = clocks
    for kind in patterns.directed():
        count = min(kind.cases * kind.passes, max(2, int(kind.share * clocks)), left)
        left -= count
        count = max(count, kind.cases * (complete and kind.required))
        spread = min(count, kind.cases)
        cases = np.resize(np.linspace(0, kind.cases - 1, spread).round().astype(np.int64), count)
        # Every lane meets every case, and neighbouring lanes meet different ones on the same clock.
        by_lane = np.stack([np.roll(cases, lane) for lane in range(plan.lanes)], axis=1)
        for rows in chunks(count, 8, block_clocks(plan)):
            yield Inputs.of(kind.make(by_lane[rows].ravel()), plan.lanes)


def _at_most(blocks: Iterator[Inputs], clocks: int | None) -> Iterator[Inputs]:
    for block in blocks:
        if clocks is not None:
            block, clocks = block[:clocks], max(0, clocks - len(block))
        if not len(block):
            return
        yield block


def _interruption(core: Core, patterns: Patterns, reset_clocks: int) -> Inputs:
    """Fills the pipeline and resets it, with `i_valid` still high. None of these samples may come out."""
    block = Inputs.of(patterns.chip((core.latency - 1 + reset_clocks) * core.plan.lanes), core.plan.lanes)
    block.reset[-reset_clocks:] = True
    return block


def _with_gaps(block: Inputs, patterns: Patterns, rng: np.random.Generator) -> Inputs:
    """Adds idle clocks, on which `i_bits` holds junk."""
    clocks, lanes, _ = block.words.shape
    gaps = 2 + clocks // 4
    valid = np.ones(clocks + gaps, bool)
    valid[rng.choice(len(valid), gaps, replace=False)] = False
    words = np.empty((len(valid), *block.words.shape[1:]), np.uint8)
    words[valid], words[~valid] = block.words, Inputs.of(patterns.arbitrary(gaps * lanes), lanes).words
    return Inputs(words, valid, np.zeros(len(valid), bool))
