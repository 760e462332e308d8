# amaranth: UnusedElaboratable=no
"""A processor and a stream receiver for the AXI wrapper, on any Verilog simulator."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stochadc.hdl.axi.lite_port import OKAY
from stochadc.hdl.axi.registers import ADDRESS_BITS, DATA_BITS, registers_of
from stochadc.hdl.axi.wrapper import AxiWrapper
from stochadc.hdl.core import Core
from stochadc.model.arrays import Ints
from stochadc.sim.clocks import DATA_PORTS, PIECE_BITS, UNKNOWN, Inputs, idle
from stochadc.sim.coverage import Coverage
from stochadc.sim.scoreboard import Mismatch
from stochadc.sim.simulators.dut import Dut, harnessed
from stochadc.sim.simulators.handover import Part
from stochadc.sim.simulators.verilog_simulators import Link

WHOLE_WORD = (1 << DATA_BITS // 8) - 1  # as write strobes
# The inputs of `templates/axi_harness.v`. It makes the wrapper's other inputs from these.
_CONTROLS = {"tick": 1, "bus_reset": 1, "ask": 1, "write": 1, "pace": 3, "protection": 3}
_CONTROLS |= {"address": ADDRESS_BITS, "data": DATA_BITS, "strobes": DATA_BITS // 8}
_READIES = ("m_axis_tready", "s_axi_bready", "s_axi_rready")
_BEAT = ("m_axis_tdata", "m_axis_tuser", "m_axis_tlast")
_ACCESS_CLOCKS = 32  # simulated at a time, while waiting for a response
_MOST_WAITS = 64
_POWER_UP_CLOCKS = 8


def harnessed_wrapper(core: Core, part: Part, sources: list[Path], folder: Path, *, traced: bool) -> Dut:
    plan = core.plan
    ports = {name: port for name, port in part.ports.items() if port[0] == "output" or name in (*DATA_PORTS, *_READIES)}
    ports |= {name: ("input", width) for name, width in _CONTROLS.items()}
    widths = {"o_valid": 1, "o_code": plan.lanes * plan.code_bits, "o_clipped": plan.lanes, "untaken": 1}
    ports |= {name: ("output", width) for name, width in widths.items()}
    return harnessed(part, sources, folder, "axi_harness.v", ports, [], traced=traced)


@dataclass(frozen=True)
class BusFault(Exception):
    mismatch: Mismatch


@dataclass(frozen=True)
class Beat:
    clock: int
    data: int
    user: int
    last: int


class Host:
    """Of every four edges of `clk`, `aclk` misses one, and on another the receivers are not ready.

    Any departure from the handshakes raises `BusFault`, as `expect` does.
    """

    def __init__(self, core: Core, link: Link, seed: int) -> None:
        self.core, self.seed, self.rng, self._link = core, seed, np.random.default_rng(seed), link
        self.registers = {register.name: register for register in registers_of(core.plan)}
        self.fields = {
            field.name: (register, field) for register in self.registers.values() for field in register.fields
        }
        self.slot_bits = AxiWrapper(core).slot_bits
        self.used: set[str] = set()  # the fields that were read or written by name
        self.received: deque[Beat] = deque()
        self.coverage = Coverage(core.plan)
        self.clock = self.beats = self.accesses = 0
        self.receiving, self.doing = True, "powering up"
        self._latest: dict[str, Ints] = {}  # the outputs of the last clock
        self._offered: dict[str, list[int]] = {}  # by valid signal, what must stay until it is taken
        self._responses: list[tuple[str, list[int]]] = []

    def expect(self, what: str, actual: int, expected: int, clock: int | None = None) -> None:
        if actual != expected:
            known, at = None if actual == UNKNOWN else int(actual), self.clock if clock is None else clock
            raise BusFault(
                Mismatch(clock=at, sample=None, lane=0, port=what, expected=int(expected), actual=known, word=0)
            )

    def output(self, name: str) -> int:
        return _joined(self._latest[name].tolist())

    def wait(self, clocks: int) -> None:
        self.run(idle(self.core.plan, clocks))

    def reset_bus(self, *, power_up: bool = False) -> None:
        """For a single edge of `aclk`. At power-up, the core is held in reset until the wrapper has fallen quiet."""
        block = idle(self.core.plan, _POWER_UP_CLOCKS if power_up else 1, reset=power_up).driving(tick=1, bus_reset=1)
        self._link.send(block)
        self._link.receive(len(block))
        self.clock += len(block)
        self._offered.clear()

    def run(self, inputs: Inputs) -> None:
        clocks, rng = len(inputs), self.rng
        turns = rng.permuted(np.tile(np.arange(4), (-(-clocks // 4), 1)), axis=1).ravel()[:clocks]
        tick = (turns > 0) | inputs.port("ask").astype(bool)
        readies = {name: rng.random(clocks) < 0.7 for name in _READIES} | {_READIES[0]: (turns != 1) & self.receiving}
        self._link.send(inputs.driving(tick=tick, pace=rng.integers(8, size=clocks), **readies))
        ports = self._link.receive(clocks).ports
        self._latest = {name: values[-1] for name, values in ports.items()}
        channels = [
            ("m_axis_tvalid", _BEAT),
            ("s_axi_bvalid", ("s_axi_bresp", "untaken")),
            ("s_axi_rvalid", ("s_axi_rresp", "untaken", "s_axi_rdata")),
        ]
        for (valid, payload), ready in zip(channels, readies.values(), strict=True):
            self._follow(valid, ports[valid][:, 0], {name: ports[name] for name in payload}, tick & ready)
        self.clock += clocks

    def _follow(self, name: str, valid: Ints, payload: dict[str, Ints], taken: Ints) -> None:
        """What is valid must stay as it is until it is taken."""
        watched = valid != 0
        watched[1:] |= watched[:-1] & ~taken[:-1]
        watched[0] |= name in self._offered
        for row in np.flatnonzero(watched).tolist():
            self.expect(name, valid[row], name in self._offered or valid[row] == 1, self.clock + row)
            values = [_joined(column[row].tolist()) for column in payload.values()]
            for port, value, held in zip(payload, values, self._offered.get(name, values), strict=True):
                self.expect(port, value, held, self.clock + row)
            self._offered[name] = values
            if taken[row] and name.startswith("m_axis"):
                self.received.append(Beat(self.clock + row, *self._offered.pop(name)))
                self.beats += 1
            elif taken[row]:
                self._responses.append((name, self._offered.pop(name)))

    def access(self, address: int, data: int | None = None, *, strobes: int = WHOLE_WORD, response: int = OKAY) -> int:
        """Read, or write `data`, and expect this response."""
        what = f"{'read' if data is None else 'write'} at 0x{address:02X}"
        ports = {"address": address, "write": data is not None, "data": data or 0, "strobes": strobes}
        block = idle(self.core.plan, _ACCESS_CLOCKS).driving(**ports, protection=self.accesses % 8)
        self.run(block.driving(ask=[1]))
        for _ in range(_MOST_WAITS):
            if self._responses:
                break
            self.run(block)
        self.expect(f"the number of responses to a {what}", len(self._responses), 1)
        valid, (answer, untaken, *word) = self._responses.pop()
        self.expect(f"s_axi_bvalid after a {what}", valid == "s_axi_bvalid", data is not None)
        self.expect(f"the ready signal of a {what} that is answered", 1 - abs(untaken), 1)
        self.expect(f"the response to a {what}", answer, response)
        self.accesses += 1
        return word[0] if word else 0

    def write(self, **values: int) -> None:
        """Fields of one register. Its others become zero."""
        [register] = {self.fields[name][0] for name in values}
        self.used |= set(values)
        word = sum(int(value) << self.fields[name][1].low & self.fields[name][1].mask for name, value in values.items())
        self.access(register.offset, word)

    def read(self, name: str) -> int:
        return self._unpacked(self.access(self.fields[name][0].offset), name)

    def check(self, **expected: int) -> None:
        """Fields, with one read of each register."""
        for register in dict.fromkeys(self.fields[name][0] for name in expected):
            word = self.access(register.offset)
            for name in (field.name for field in register.fields if field.name in expected):
                self.expect(f"the field {name}", self._unpacked(word, name), expected[name])

    def _unpacked(self, word: int, name: str) -> int:
        field = self.fields[name][1]
        self.used.add(name)
        return UNKNOWN if word == UNKNOWN else (word & field.mask) >> field.low


def _joined(pieces: list[int]) -> int:
    return UNKNOWN if UNKNOWN in pieces else sum(piece << PIECE_BITS * k for k, piece in enumerate(pieces))
