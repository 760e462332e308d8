"""The serial URL `sim://SPEC`: a board that is simulated in Icarus Verilog."""

import subprocess
import tempfile
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Any

from serial import SerialBase, SerialException

from stochadc.hdl.export.verilog import to_verilog
from stochadc.hdl.tools import cause, require, run, started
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


def simulated_design(source: PlanLike, *, seed: int = 0, buffer_samples: int = BUFFER_SAMPLES) -> BoardDesign:
    emulation = Emulation(compile_plan(source), seed)
    return BoardDesign(emulation, hertz=CLOCKS_PER_BIT * BAUD, baud=BAUD, buffer_samples=buffer_samples)


class SimulatedPort(SerialBase):
    """A serial port with a freshly powered board behind it, which lives until the port is closed.

    Only reads and writes advance the simulation, and a read comes back short when the board falls idle, so nothing
    depends on the speed of the machine. `netlist` is Verilog of the module `TOP` to run in place of the design's own.
    """

    def __init__(self, design: BoardDesign, *, netlist: str | None = None, **settings: Any) -> None:
        self._design, self._verilog = design, netlist or to_verilog(design, TOP)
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
        (folder / "bench.v").write_bytes((files(__package__) / "templates" / "serial_bench.v").read_bytes())
        options = [f"-Pserial_bench.CLOCKS_PER_BIT={self._design.clocks_per_bit}"]
        if "i_pins" in self._design.signature.members:
            options += ["-DHAS_PINS", f"-Pserial_bench.PINS={len(self._design.i_pins)}"]
        command = [
            require("iverilog"),
            "-g2005",
            "-s",
            "serial_bench",
            "-o",
            "bench.vvp",
            *options,
            "bench.v",
            "board.v",
        ]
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
