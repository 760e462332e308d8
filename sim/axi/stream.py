"""Sending samples into the wrapper, and comparing the beats that come out with the golden model."""

from collections.abc import Iterable

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import chunks
from stochadc.model.plan import Plan
from stochadc.model.words import Words
from stochadc.sim.clocks import Inputs, block_clocks

from .host import Host

SETTLING_CLOCKS = 48  # for anything to cross the wrapper's clocks and registers
_SMALLEST_FIFO = 4
_LONGEST_BURST = 64


class Stream:
    def __init__(self, host: Host) -> None:
        self._host, self._plan = host, host.core.plan
        self.burst = _SMALLEST_FIFO  # beats that the FIFO is known to hold
        self.clips = 0  # beats with a clipped sample that went in

    def holds(self, beats: int) -> None:
        self.burst = min(_LONGEST_BURST, max(_SMALLEST_FIFO, beats - _SMALLEST_FIFO))

    def send(self, words: Words, plan: Plan | None = None, *, paced: bool = True) -> list[tuple[int, int]]:
        """Each beat's `tdata`, and `tuser` without its gap flag. `paced` leaves time for the FIFO to empty."""
        host, lanes, plan = self._host, self._plan.lanes, plan or self._plan
        # The receiver takes a beat on at least every other clock.
        period = 3 * self.burst + SETTLING_CLOCKS // 2 if paced else self.burst
        samples = Inputs.of(words, lanes)
        for rows in chunks(len(samples), 1, self.burst * max(1, block_clocks(plan) // period)):
            count = rows.stop - rows.start
            place = np.arange(-(-count // self.burst) * period)
            number = place // period * self.burst + place % period
            valid = (place % period < self.burst) & (number < count)
            host.run(Inputs(samples.words[rows][(number + ~valid * place) % count], valid, np.zeros_like(valid)))
        host.wait(host.core.latency + SETTLING_CLOCKS)
        trace = golden.trace(plan, words)
        host.coverage.add(trace, loaded=plan is not self._plan)
        codes, clipped = trace.code.reshape(-1, lanes).tolist(), trace.clipped.reshape(-1, lanes)
        self.clips += int(clipped.any(axis=1).sum())
        data = [sum(code << lane * host.slot_bits for lane, code in enumerate(row)) for row in codes]
        return list(zip(data, (clipped.astype(object) @ [2 << lane for lane in range(lanes)]).tolist(), strict=True))

    def receive(self, beats: Iterable[tuple[int, int]], *, gap: bool = False, packet: int = 0) -> None:
        """Exactly these must have come out. `gap` is the first one's flag."""
        host, expected = self._host, list(beats)
        for number, (beat, (data, user)) in enumerate(zip(host.received, expected, strict=False), 1):
            host.expect("m_axis_tdata", beat.data, data, beat.clock)
            host.expect("m_axis_tuser", beat.user, user | (gap and number == 1), beat.clock)
            host.expect("m_axis_tlast", beat.last, bool(packet) and number % packet == 0, beat.clock)
        host.expect("the number of beats", len(host.received), len(expected))
        host.received.clear()

    def passes(self, words: Words, plan: Plan | None = None, *, gap: bool = False, packet: int = 0) -> None:
        self.receive(self.send(words, plan), gap=gap, packet=packet)
