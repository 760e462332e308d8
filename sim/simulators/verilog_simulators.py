"""Simulators of the exported Verilog. Each is a process that answers blocks of clocks over a socket."""

import pickle
import re
import socket
import struct
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stochadc.hdl.rendering import templates_of
from stochadc.hdl.tools import Process, cause, logged
from stochadc.model.errors import CheckError, InputError, StochadcError
from stochadc.model.plan import Plan
from stochadc.model.words import fields, to_integers, word_bytes
from stochadc.sim import verilator
from stochadc.sim.clocks import Inputs, Outputs, Responses
from stochadc.sim.cocotb_runner import REWRITTEN_FILES, CocotbBuild
from stochadc.sim.stages import LaneProbe

from .dut import WRAPPER, Dut


class VerilogSimulator(ABC):
    block_clocks: int

    def __init__(self, design: Dut, log: Path) -> None:
        self.probes: Sequence[LaneProbe] = design.probes
        self._log = log

    def run(self, blocks: Iterable[Inputs], *, watch: bool = False) -> Responses:
        ours, theirs = socket.socketpair()
        with ours, theirs, ours.makefile("rb") as answers, self._start(theirs.fileno()) as process:
            theirs.close()
            blocks = iter(blocks)
            sent, answered = None, None
            while (inputs := next(blocks, None)) is not None or sent is not None:
                try:
                    answered = None if sent is None else (sent, self._receive(answers, len(sent), watch))
                    if inputs is not None:
                        ours.sendall(self._request(inputs, watch))
                except (EOFError, pickle.UnpicklingError, ConnectionError):
                    raise self._crash(process) from None
                # The simulator works on this block while the last one is checked and the next one is made.
                sent = inputs
                if answered:
                    yield answered
            with suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
            self._judge(process.wait())

    def _crash(self, process: Process) -> StochadcError:
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=10)
        reason = cause(self._log)
        if misfit := re.search(r"port \w+ has \d+ bits, and the spec needs \d+", reason):  # from the wrapper
            return InputError(f"the Verilog's {misfit[0]}")
        return CheckError(f"the simulator stopped early: {reason}")

    @abstractmethod
    def _start(self, link: int) -> AbstractContextManager[Process]: ...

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
        self._build = CocotbBuild(design.sources, WRAPPER, simulator, folder, traced=traced, all_signals=False)
        super().__init__(design, self._build.log)

    def _start(self, link: int) -> AbstractContextManager[Process]:
        return self._build.start(f"{__package__}.cocotb_bench", env={REWRITTEN_FILES: ""}, stdin=link)

    def _request(self, inputs: Inputs, watch: bool) -> bytes:
        return pickle.dumps((inputs, watch))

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
        options = ["--trace"] * traced
        verilator.compile_program(
            design.sources, WRAPPER, templates_of("stochadc.sim")("harness.cpp"), self._program, options
        )

    def _start(self, link: int) -> AbstractContextManager[Process]:
        return logged([self._program], self._log, stdin=link)

    def _sizes(self, watch: bool) -> list[int]:
        lanes = self._plan.lanes
        return [word_bytes(bits) for bits in (lanes * self._plan.code_bits, lanes, self._probe_bits * watch)]

    def _request(self, inputs: Inputs, watch: bool) -> bytes:
        bus = np.ascontiguousarray(inputs.bus(self._plan.comparators))
        controls = inputs.valid | inputs.reset.view(np.uint8) << 1
        return b"".join([struct.pack("<5I", *bus.shape, *self._sizes(watch)), controls.data, bus.data])

    def _receive(self, answers: BinaryIO, clocks: int, watch: bool) -> Outputs:
        *starts, size = np.cumsum([1, *self._sizes(watch)]).tolist()
        if len(answer := answers.read(clocks * size)) < clocks * size:
            raise EOFError
        valid, code, clipped, probes = np.split(np.frombuffer(answer, np.uint8).reshape(clocks, size), starts, axis=1)
        lanes, code_bits = np.arange(self._plan.lanes), self._plan.code_bits
        recorded = [f"{word:0{self._probe_bits}b}" for word in to_integers(probes)] if watch else []
        return Outputs(valid[:, 0], fields(code, lanes * code_bits, code_bits), fields(clipped, lanes, 1), recorded)

    def _judge(self, exit_status: int) -> None:
        if exit_status:
            raise CheckError(f"the simulator crashed, with status {exit_status}: {cause(self._log)}")
