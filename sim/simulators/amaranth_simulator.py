"""Amaranth's own simulator, which runs the design in this process and needs nothing else installed."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from amaranth import Cat, ClockDomain, Module
from amaranth.sim import Simulator, SimulatorContext

from stochadc.hdl.core import Core
from stochadc.model.words import to_integers
from stochadc.sim.clocks import Inputs, Outputs, Responses
from stochadc.sim.stages import LaneProbe, all_probes


class AmaranthSimulator:
    block_clocks = 32

    def __init__(self, core: Core, waves: Path | None) -> None:
        self._core, self._waves = core, waves
        self.probes: Sequence[LaneProbe] = all_probes(core)

    def run(self, blocks: Iterable[Inputs], *, watch: bool = False) -> Responses:
        core, done = self._core, deque[tuple[Inputs, Outputs]]()
        watched = [core.o_valid, core.o_code, core.o_clipped]
        watched += [probe.signal for _, probe in reversed(self.probes)] * watch

        async def bench(context: SimulatorContext) -> None:
            edge = context.tick().sample(*watched)
            for inputs in blocks:
                rows, words = [], to_integers(inputs.bus(core.plan.comparators))
                for word, valid, reset in zip(words, inputs.valid.tolist(), inputs.reset.tolist(), strict=True):
                    context.set(Cat(core.i_valid, domain.rst, core.i_bits), word << 2 | reset << 1 | valid)
                    values = (await edge)[2:]
                    bits = [f"{value:0{len(port)}b}" for port, value in zip(watched, values, strict=True)]
                    rows.append(bits[:3] + ["".join(bits[3:])] * watch)
                done.append((inputs, Outputs.from_bits(rows, core.plan.lanes)))

        top = Module()
        top.domains.sync = domain = ClockDomain()
        top.submodules.core = core
        with _long_integers():
            simulator = Simulator(top)
        simulator.add_clock(10e-9)
        simulator.add_testbench(bench)
        with simulator.write_vcd(str(self._waves)) if self._waves else nullcontext():
            while simulator.advance() or done:
                while done:
                    yield done.popleft()


@contextmanager
def _long_integers() -> Iterator[None]:
    """Amaranth writes each signal's mask in decimal, which Python refuses beyond some 14,000 bits."""
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(limit)
