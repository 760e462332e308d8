"""Simulators of the exported Verilog. Each is a process that answers blocks of clocks over a socket."""

import pickle
import socket
import struct
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stochadc.hdl.rendering import templates_of
from stochadc.hdl.tools import Process, cause, logged
from stochadc.model.errors import CheckError
from stochadc.model.plan import Plan
from stochadc.model.words import fields, to_integers, word_bytes
from stochadc.sim import verilator
from stochadc.sim.clocks import PIECE_BITS, POWER_UPS, Inputs, Outputs, Responses, power_up
from stochadc.sim.cocotb_runner import REWRITTEN_FILES, CocotbBuild
from stochadc.sim.stages import LaneProbe

from .dut import HARNESS, Dut


@dataclass(frozen=True)
class Link:
    """To a running simulator. Blocks are answered in the order in which they were sent."""

    send: Callable[[Inputs], None]
    receive: Callable[[int], Outputs]  # of this many clocks


class VerilogSimulator(ABC):
    block_clocks: int
    sees_unknowns = False

    def __init__(self, design: Dut, log: Path) -> None:
        self.probes: Sequence[LaneProbe] = design.probes
        self._log = log

    @contextmanager
    def powered_up(self, seed: int, *, watch: bool = False) -> Iterator[Link]:
        ours, theirs = socket.socketpair()
        # Verilator has no X. Its three ways to fill uninitialized bits are, in order, zeros, ones and at random.
        state = [f"+verilator+rand+reset+{POWER_UPS.index(power_up(seed))}", f"+verilator+seed+{1 + seed % (1 << 30)}"]
        with ours, theirs, ours.makefile("rb") as answers, self._start(theirs.fileno(), state) as process:
            theirs.close()
            try:
                yield Link(
                    lambda inputs: ours.sendall(self._request(inputs, watch)),
                    lambda clocks: self._receive(answers, clocks, watch),
                )
            except (EOFError, pickle.UnpicklingError, ConnectionError):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=10)
                raise CheckError(f"the simulator stopped early: {cause(self._log)}") from None
            with suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
            self._judge(process.wait())

    def run(self, blocks: Iterable[Inputs], seed: int, *, watch: bool = False) -> Responses:
        with self.powered_up(seed, watch=watch) as link:
            sent = None
            for inputs in chain(blocks, [None]):
                answered = None if sent is None else (sent, link.receive(len(sent)))
                # The simulator works on this block while the last one is checked and the next one is made.
                if (sent := inputs) is not None:
                    link.send(sent)
                if answered:
                    yield answered

    @abstractmethod
    def _start(self, link: int, state: list[str]) -> AbstractContextManager[Process]: ...

    @abstractmethod
    def _request(self, inputs: Inputs, watch: bool) -> bytes: ...

    @abstractmethod
    def _receive(self, answers: BinaryIO, clocks: int, watch: bool) -> Outputs: ...

    @abstractmethod
    def _judge(self, exit_status: int) -> None: ...


class CocotbSimulator(VerilogSimulator):
    """`cocotb_bench.py` on Icarus or Verilator, with Python at every clock."""

    block_clocks = 256

    def __init__(self, design: Dut, simulator: str, folder: Path, *, traced: bool) -> None:
        self._build = CocotbBuild(design.sources, HARNESS, simulator, folder, traced=traced, all_signals=False)
        super().__init__(design, self._build.log)
        self._others, self.sees_unknowns = design.others("output"), simulator == "icarus"
        self._inputs = design.others("input")

    def _start(self, link: int, state: list[str]) -> AbstractContextManager[Process]:
        env = {REWRITTEN_FILES: "", "STOCHADC_OUTPUTS": " ".join(self._others)}
        return self._build.start(f"{__package__}.cocotb_bench", env=env, stdin=link, plusargs=state)

    def _request(self, inputs: Inputs, watch: bool) -> bytes:
        return pickle.dumps((inputs.driving(**{name: inputs.port(name) for name in self._inputs}), watch))

    def _receive(self, answers: BinaryIO, clocks: int, watch: bool) -> Outputs:
        return pickle.load(answers)

    def _judge(self, exit_status: int) -> None:
        self._build.result(exit_status)


class BulkSimulator(VerilogSimulator):
    """`templates/harness.cpp` on Verilator, with no Python in the clock loop. That file describes the messages."""

    block_clocks = 1 << 15

    def __init__(self, design: Dut, plan: Plan, folder: Path, *, traced: bool) -> None:
        super().__init__(design, folder / "simulation.log")
        self._plan, self._program = plan, folder / "program"
        self._probe_bits = sum(len(probe.signal) for _, probe in design.probes)
        self._inputs, self._outputs = (
            {name: word_bytes(width) for name, (way, width) in design.ports.items() if way == wanted and name != "clk"}
            for wanted in ("input", "output")
        )
        self._others = design.others("output")
        main = templates_of("stochadc.sim")("harness.cpp", inputs=self._inputs, outputs=self._outputs)
        verilator.compile_program(design.sources, HARNESS, main, self._program, ["--trace"] * traced)

    def _start(self, link: int, state: list[str]) -> AbstractContextManager[Process]:
        return logged([self._program, *state], self._log, stdin=link)

    def _request(self, inputs: Inputs, watch: bool) -> bytes:
        columns = {"rst": inputs.reset, "i_valid": inputs.valid, "i_bits": inputs.bus(self._plan.comparators)}
        for name, values in inputs.ports.items():
            columns[name] = values.astype("<i8")[:, None].view(np.uint8)[:, : self._inputs[name]]
        sent = [
            columns[name].tobytes() if name in columns else bytes(len(inputs) * size)
            for name, size in self._inputs.items()
        ]
        return b"".join([struct.pack("<2I", len(inputs), word_bytes(self._probe_bits * watch)), *sent])

    def _receive(self, answers: BinaryIO, clocks: int, watch: bool) -> Outputs:
        *starts, size = np.cumsum([*self._outputs.values(), word_bytes(self._probe_bits * watch)]).tolist()
        if len(answer := answers.read(clocks * size)) < clocks * size:
            raise EOFError
        *columns, probes = np.split(np.frombuffer(answer, np.uint8).reshape(clocks, size), starts, axis=1)
        ports, lanes = dict(zip(self._outputs, columns, strict=True)), np.arange(self._plan.lanes)
        return Outputs(
            ports["o_valid"][:, 0],
            fields(ports["o_code"], lanes * self._plan.code_bits, self._plan.code_bits),
            fields(ports["o_clipped"], lanes, 1),
            [f"{word:0{self._probe_bits}b}" for word in to_integers(probes)] if watch else [],
            {
                name: fields(ports[name], np.arange(0, bits, PIECE_BITS), PIECE_BITS)
                for name, bits in self._others.items()
            },
        )

    def _judge(self, exit_status: int) -> None:
        if exit_status:
            raise CheckError(f"the simulator crashed, with status {exit_status}: {cause(self._log)}")


def build(design: Dut, simulator: str, plan: Plan, folder: Path, *, traced: bool) -> VerilogSimulator:
    if simulator == "verilator":
        return BulkSimulator(design, plan, folder, traced=traced)
    return CocotbSimulator(design, simulator.removesuffix("-cocotb"), folder, traced=traced)
