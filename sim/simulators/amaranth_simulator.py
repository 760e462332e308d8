"""Amaranth's own simulator, which runs the design in this process and needs nothing else installed."""

import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from amaranth import Cat, ClockDomain, Fragment, Module
from amaranth.lib.wiring import Out
from amaranth.sim import Simulator, SimulatorContext

from stochadc.hdl.core import Core
from stochadc.hdl.export.probes import add_readable_probes
from stochadc.hdl.logic.registers import registers_in
from stochadc.model.words import to_integers
from stochadc.sim.clocks import DATA_PORTS, Inputs, Outputs, Responses, power_up
from stochadc.sim.stages import LaneProbe, all_probes


class AmaranthSimulator:
    block_clocks = 64
    sees_unknowns = False

    def __init__(self, core: Core, waves: Path | None) -> None:
        self._core, self._waves = core, waves
        self.probes: Sequence[LaneProbe] = all_probes(core)

    def run(self, blocks: Iterable[Inputs], seed: int, *, watch: bool = False) -> Responses:
        core, done = self._core, deque[tuple[Inputs, Outputs]]()
        others = [name for name, port in core.signature.members.items() if port.flow == Out and name not in DATA_PORTS]
        ports = [getattr(core, name) for name in ("o_valid", "o_code", "o_clipped", *others)]
        watched = ports + [probe.signal for _, probe in reversed(self.probes)] * watch

        async def bench(context: SimulatorContext) -> None:
            # Only this family's Verilog has no initial values.
            if core.plan.spec.backend.family == "generic":
                rng = random.Random(seed)
                for register in registers_in(fragment):
                    state = {"zeros": 0, "ones": -1, "random": rng.getrandbits(len(register))}
                    context.set(register, state[power_up(seed)])
            edge, driven = context.tick().sample(*watched), dict[str, int]()
            for inputs in blocks:
                rows, words = [], to_integers(inputs.bus(core.plan.comparators))
                columns = {name: inputs.port(name).tolist() for name in (*driven, *inputs.ports)}
                for clock, (valid, reset) in enumerate(zip(inputs.valid.tolist(), inputs.reset.tolist(), strict=True)):
                    changed = {
                        name: values[clock] for name, values in columns.items() if driven.get(name) != values[clock]
                    }
                    driven |= changed
                    signals = [core.i_valid, domain.rst, *(getattr(core, name) for name in changed), core.i_bits]
                    # Each `set` settles the whole design, so all inputs are set in one.
                    word = 0
                    for signal, value in zip(
                        signals[::-1], [valid, reset, *changed.values(), words[clock]][::-1], strict=True
                    ):
                        word = word << len(signal) | value
                    context.set(Cat(signals), word)
                    bits = [f"{value:0{len(port)}b}" for port, value in zip(watched, (await edge)[2:], strict=True)]
                    rows.append(bits[: len(ports)] + ["".join(bits[len(ports) :])] * watch)
                done.append((inputs, Outputs.from_bits(rows, core.plan.lanes, others)))

        top = Module()
        top.domains.sync = domain = ClockDomain()
        top.submodules.core = core
        fragment = Fragment.get(top, None)
        if self._waves:
            add_readable_probes(fragment)
        with _long_integers():
            simulator = Simulator(fragment)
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
