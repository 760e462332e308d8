"""The serial URL `sim://SPEC`: a board that is simulated in Icarus Verilog."""

import math
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from serial import SerialBase, SerialException

from stochadc.hdl.export.verilog import to_verilog
from stochadc.hdl.rendering import templates_of
from stochadc.hdl.tools import cause, require, run, started
from stochadc.model.arrays import Floats
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import CheckError

from .emulation import Emulation
from .gateware.design import BoardDesign
from .protocol import BAUD

SCHEME = "sim://"
TOP = "board"
# The fewest that the UART allows: a simulation spends most of its time on the line.
CLOCKS_PER_BIT = 2
BUFFER_SAMPLES = 4096
_CLOCKS_A_TIME_CONSTANT = 700
# Far from any simple fraction, so that a record of any length has many phases.
_SINE_SHARE_OF_RATE = (3 - 5**0.5) / 20


def simulated_design(source: PlanLike, *, seed: int = 0, buffer_samples: int = BUFFER_SAMPLES) -> BoardDesign:
    emulation = Emulation(compile_plan(source), seed)
    board = emulation.plan.spec.board
    # With an RC source, the clock is as slow as still gives a full record of it.
    hertz = round(_CLOCKS_A_TIME_CONSTANT / board.rc_seconds) if board and board.rc_pins else CLOCKS_PER_BIT * BAUD
    return BoardDesign(emulation, hertz=hertz, baud=hertz // CLOCKS_PER_BIT, buffer_samples=buffer_samples)


def _analog(design: BoardDesign, thresholds: Floats | None) -> dict[str, Any] | None:
    """What the bench needs to put a chip, its RC source and a sine on the pins."""
    plan = design.emulation.plan
    board, array, ladder = plan.spec.board, plan.spec.array, plan.ladder
    if not board or not board.rc_pins:
        return None
    volts = np.nan_to_num(
        design.emulation.chip.thresholds if thresholds is None else thresholds, posinf=1e9, neginf=-1e9
    )
    return {
        "thresholds": volts.ravel()[:: -1 if array.reversed else 1].tolist(),
        "inverted": array.inverted,
        "swing": board.rc_volts[0],
        "shift": board.rc_volts[1],
        "share_a_clock": -math.expm1(-1 / (board.rc_seconds * design.hertz)),
        "middle": (ladder.low + ladder.high) / 2,
        "amplitude": ladder.span / 2,
        "frequency": _SINE_SHARE_OF_RATE,
    }


class SimulatedPort(SerialBase):
    """A serial port with a freshly powered board behind it, which lives until the port is closed.

    Only reads and writes advance the simulation, and a read comes back short when the board falls idle, so nothing
    depends on the speed of the machine. `netlist` is Verilog of the module `TOP` to run in place of the design's own.
    A spec with an RC source gets a chip on its pins: the built-in one, or one with these `thresholds`.
    """

    def __init__(
        self, design: BoardDesign, *, netlist: str | None = None, thresholds: Floats | None = None, **settings: Any
    ) -> None:
        self._design, self._verilog = design, netlist or to_verilog(design, TOP)
        self._analog = _analog(design, thresholds)
        self._heard, self._cleanup = bytearray(), ExitStack()
        super().__init__(SCHEME, **settings)

    def open(self) -> None:
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            self._compile(folder)
            pipe = subprocess.PIPE
            self._simulator = cleanup.enter_context(
                started([require("vvp"), "-n", "bench.vvp"], folder, stdin=pipe, stdout=pipe)
            )
            self._cleanup = cleanup.pop_all()
        self.is_open = True

    def _compile(self, folder: Path) -> None:
        (folder / "board.v").write_text(self._verilog, encoding="utf-8")
        pins = len(self._design.i_pins) if "i_pins" in self._design.signature.members else 0
        values = {"clocks_per_bit": self._design.clocks_per_bit, "pins": pins, "analog": self._analog}
        (folder / "bench.v").write_text(templates_of(__package__)("serial_bench.v", values), encoding="utf-8")
        command = [require("iverilog"), "-g2005", "-s", "serial_bench", "-o", "bench.vvp", "bench.v", "board.v"]
        result = run(command, folder)
        if result.returncode:
            raise CheckError(f"Icarus could not compile the board: {cause(result.stdout)}")

    def close(self) -> None:
        self.is_open = False
        self._cleanup.close()

    def _reconfigure_port(self) -> None:
        """The line has one speed, and no timeout."""

    def _order(self, orders: str) -> None:
        assert self._simulator.stdin
        self._simulator.stdin.write(orders.encode())
        self._simulator.stdin.flush()

    def set_pins(self, word: int) -> None:
        """Drive the comparator pins, which start low. Bit 0 is the spec's first pin."""
        self._order(f"p {word:x}\n")

    def write(self, data: bytes) -> int:
        self._order("".join(f"w {byte:x}\n" for byte in data))
        return len(data)

    def read(self, size: int = 1) -> bytes:
        if len(self._heard) < size:
            self._order(f"r {size - len(self._heard):x}\n")
            assert self._simulator.stdout
            while (line := self._simulator.stdout.readline().strip()) != b".":
                if not line:
                    raise SerialException("the simulator stopped")
                try:
                    self._heard.append(int(line, 16))
                except ValueError:
                    raise SerialException(f"the simulated board sent undefined bits: {line.decode()}") from None
        data, self._heard = self._heard[:size], self._heard[size:]
        return bytes(data)
