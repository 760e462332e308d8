"""A built simulator joined to the scoreboard: comparing a run, and tracing a mismatch to its stage."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import takewhile

from stochadc.hdl.core import Core
from stochadc.model.arrays import chunks
from stochadc.model.plan import Plan
from stochadc.sim.clocks import DATA_PORTS, Inputs
from stochadc.sim.scoreboard import Mismatch, Scoreboard
from stochadc.sim.simulators.amaranth_simulator import AmaranthSimulator
from stochadc.sim.simulators.verilog_simulators import VerilogSimulator
from stochadc.sim.stages import Departure, first_departure

Span = tuple[int, int]  # the first and the last clock to simulate
_MARGIN = 4  # clocks of a short rerun before the wrong sample goes in, and after it comes out


class Bench:
    """Every run starts from power-up, as `seed` says it, and leaves its waveform if the simulator writes one."""

    def __init__(self, core: Core, simulator: AmaranthSimulator | VerilogSimulator, seed: int) -> None:
        self._core, self._simulator, self._seed = core, simulator, seed

    def compare(
        self,
        blocks: Iterable[Inputs],
        span: Span | None = None,
        progress: Callable[[int], None] | None = None,
        probes: list[str] | None = None,
    ) -> Scoreboard:
        """Run until the stimulus ends or a block has a mismatch. `progress` is told the clocks so far.

        `probes` receives the probes' bits on each clock from when the first wrong sample went in.
        """
        board, latency, step = Scoreboard(self._core), self._core.latency, self._simulator.block_clocks
        if span:
            blocks = _from(_until(blocks, span[1]), span[0], board)
        pieces = (block[rows] for block in blocks for rows in chunks(len(block), 1, step))
        unfinished = takewhile(lambda _: not board.mismatches, pieces)
        with closing(self._simulator.run(unfinished, self._seed, watch=probes is not None)) as responses:
            for inputs, outputs in responses:
                if board.mismatches:
                    continue
                board.check(inputs, outputs)
                if probes is not None:
                    probes += outputs.probes
                    since = board.clocks - board.first_mismatch.clock if board.first_mismatch else 0
                    del probes[: -latency - since]
                if progress:
                    progress(board.clocks)
        return board

    def diagnose(
        self, blocks: Callable[[], Iterable[Inputs]], mismatch: Mismatch, plan: Plan, first_clock: int
    ) -> tuple[Span, Departure | None, str]:
        """A short span in which the mismatch recurs, the stage where it begins, and that stage in words."""
        probed = [probe.stage for lane, probe in self._simulator.probes if lane == mismatch.lane]
        watch = bool(probed) and mismatch.port in ("o_code", "o_clipped") and mismatch.sample is not None
        end, shortly_before = mismatch.clock + _MARGIN, max(first_clock, mismatch.clock - self._core.latency - _MARGIN)
        # The short rerun misses a fault that needs a longer history.
        for start in dict.fromkeys([shortly_before, first_clock]):
            span, recorded = (start, end), list[str]()
            if start == first_clock and not watch:
                break
            if self.compare(blocks(), span, probes=recorded if watch else None).first_mismatch == mismatch:
                break
        else:
            return span, None, "unknown: the mismatch did not recur when the run was repeated"
        if mismatch.port not in DATA_PORTS:
            return span, None, "the calibration ports"
        if mismatch.port == "o_valid":
            return span, None, "the valid chain: check the latency and the reset"
        if mismatch.sample is None:
            return span, None, "the output register, which must be zero while o_valid is low"
        if not probed:
            return span, None, "unknown: this Verilog does not have the generated core's probe wires"
        if departure := first_departure(plan, mismatch, self._simulator.probes, recorded):
            return span, departure, str(departure)
        return span, None, f"the output table, or what follows it: {', '.join(probed)} agree"


def _from(blocks: Iterable[Inputs], start: int, board: Scoreboard) -> Iterator[Inputs]:
    """The clocks from `start` on, with a reset on the first. The scoreboard is told of those left out."""
    remaining = iter(blocks)
    for block in remaining:
        skipped, block = block[: start - board.clocks], block[start - board.clocks :]
        board.skip(skipped)
        if len(block):
            reset = block.reset.copy()
            reset[0] = True
            yield replace(block, reset=reset)
            break
    yield from remaining


def _until(blocks: Iterable[Inputs], last: int) -> Iterator[Inputs]:
    for block in blocks:
        yield block[: last + 1]
        if (last := last - len(block)) < 0:
            return
