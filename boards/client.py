"""A programmed board, from the host."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np
import serial
from amaranth.lib import data

from stochadc.model.arrays import Ints
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import CheckError, InputError
from stochadc.model.plan import AbsoluteTable, Plan
from stochadc.model.table_port import table_entries

from .emulation import Burst, Emulation
from .link import DEFAULT_TIMEOUT, Link, request_frame
from .protocol import (
    BAUD,
    IDENTITY,
    MAX_EVERY,
    PHASE_BITS,
    VERSION,
    Command,
    SignalSource,
    entry_layout,
    has_loadable_table,
    sample_layout,
    short_fingerprint,
    size_in_bytes,
)
from .simulated import SCHEME, SimulatedPort, simulated_design

Columns = dict[str, Ints]
Progress = Callable[[float], None]
_REBUILD = "give the spec that it was built from, or build and program it again"


class WrongBitstreamError(CheckError):
    """The board answers, and holds a design for another spec."""


@dataclass(frozen=True)
class Identity:
    """What the design says of itself. `uploaded` is whether a table has replaced its own since it was powered."""

    version: int
    fingerprint: int
    seed: int
    inputs_digest: int
    hertz: int
    buffer_samples: int
    uploaded: int

    @property
    def table(self) -> str:
        return "uploaded" if self.uploaded else "built-in"


class BoardClient:
    """The board on an open port, once it has shown that it was built from this plan."""

    def __init__(self, source: PlanLike, port: serial.SerialBase, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.plan, self._link, self.name = compile_plan(source), Link(port, timeout=timeout), port.name
        self.simulated = isinstance(port, SimulatedPort)
        identity = self.identify()
        self.hertz, self.buffer_samples = identity.hertz, identity.buffer_samples
        if identity.fingerprint != short_fingerprint(self.plan):
            found = f"it has fingerprint {identity.fingerprint:016x}, and this spec {short_fingerprint(self.plan):016x}"
            raise WrongBitstreamError(f"{self.name}: wrong bitstream: {found}; {_REBUILD}")
        self.emulation = Emulation(self.plan, identity.seed)
        if identity.inputs_digest != self.emulation.digest:
            found = "its core is this spec's, but its pins, levels or offsets are not"
            raise WrongBitstreamError(f"{self.name}: wrong bitstream: {found}; {_REBUILD}")

    def identify(self) -> Identity:
        reply = self._link.ask(Command.IDENTIFY, size_in_bytes(IDENTITY))
        if not reply or reply[0] != VERSION or len(reply) != size_in_bytes(IDENTITY):
            raise WrongBitstreamError(
                f"{self.name}: wrong bitstream: another version of stochadc built it; build again"
            )
        fields = IDENTITY.from_bits(int.from_bytes(reply, "little"))
        return Identity(**{name: fields[name] for name in IDENTITY.members})

    def record(self, sweep: Burst, *, every: int = 1, progress: Progress | None = None) -> Columns:
        """`code`, `clipped` and an absolute `index`, of one clock in `every`.

        A built-in signal goes on where the last bufferful ended, so its records may be of any length.
        """
        if not 1 <= every <= MAX_EVERY:
            raise InputError(f"every = {every}: must be from 1 to {MAX_EVERY}")
        if sweep.source is SignalSource.PINS and not self.plan.spec.board:
            raise InputError("source = pins: the spec names none; add [board] pins and build again")
        if sweep.source is SignalSource.PINS and sweep.samples > self.buffer_samples:
            raise InputError(f"samples = {sweep.samples}: this board's buffer holds {self.buffer_samples} from pins")
        if sweep.samples < 1:
            raise InputError(f"samples = {sweep.samples}: must be at least 1")
        parts = []
        for start in range(0, sweep.samples, self.buffer_samples):
            count = min(self.buffer_samples, sweep.samples - start)
            phase, step = np.mod([sweep.phase + start * every * sweep.step, sweep.step], 1 << PHASE_BITS).tolist()
            argument = {"sweep": {"source": sweep.source, "phase": phase, "step": step, "skipped": every - 1}}
            seconds = count * every / self.hertz
            parts.append(self._items(Command.CAPTURE, sample_layout(self.plan), count, argument, seconds))
            if progress:
                progress((start + count) / sweep.samples)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def read_table(self) -> Plan:
        """The plan, with the table that is in force on the board."""
        self._require_table()
        entries = self._items(Command.READ_TABLE, entry_layout(self.plan), self.plan.comparators + 1, {})
        return replace(self.plan, output=AbsoluteTable(entries["code"], entries["clipped"].astype(bool)))

    def upload(self, calibrated: Plan) -> None:
        """Put the table of `apply_calibration`'s plan in force until the power goes, and read it back to check."""
        self._require_table()
        if not calibrated.absolute or replace(calibrated, output=self.plan.output).fingerprint != self.plan.fingerprint:
            raise InputError("the table to upload belongs to a different core from the board's")
        entries = table_entries(calibrated)
        writes = [request_frame(Command.WRITE_ENTRY, argument={"entry": entry}) for entry in entries.tolist()]
        if self._link.ask(Command.SWITCH_TABLE, after=b"".join([request_frame(Command.START_TABLE), *writes])) is None:
            raise CheckError(f"{self.name}: part of the table was lost, so the old one stays in force; try again")
        if len(wrong := np.flatnonzero(table_entries(self.read_table()) != entries)):
            raise CheckError(f"{self.name}: {len(wrong)} entries of the table read back wrong, first index {wrong[0]}")

    def _require_table(self) -> None:
        if not has_loadable_table(self.plan):
            raise InputError('this core\'s table is fixed: set backend.calibration = "table" and build again')

    def _items(
        self, command: Command, layout: data.StructLayout, count: int, argument: dict, seconds: float = 0.0
    ) -> Columns:
        size = size_in_bytes(layout)
        reply = self._link.ask(command, count * size, seconds=seconds, last=count - 1, argument=argument)
        if reply is None or len(reply) != count * size:
            raise WrongBitstreamError(f"{self.name}: wrong bitstream: it cannot {command.name.lower()}; {_REBUILD}")
        words = np.frombuffer(reply, np.uint8).reshape(count, size) @ (1 << 8 * np.arange(size))
        return {name: words >> field.offset & (1 << field.width) - 1 for name, field in layout if field.width}


@contextmanager
def connect(source: PlanLike, port: str, *, timeout: float = DEFAULT_TIMEOUT) -> Iterator[BoardClient]:
    """`port` is a device, a pyserial URL, `sim://` for a simulated board of this spec, or `sim://SPEC` for another."""
    plan = compile_plan(source)
    with closing(_open(port, plan)) as opened:
        yield BoardClient(plan, opened, timeout=timeout)


def _open(port: str, plan: Plan) -> serial.SerialBase:
    if port.lower().startswith(SCHEME):
        return SimulatedPort(simulated_design(port[len(SCHEME) :] or plan))
    try:
        # Two programs on one port would each take bytes of the other's replies.
        return serial.serial_for_url(port, baudrate=BAUD, exclusive=True)
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None)
        cause = "another program is using it" if number == errno.EAGAIN else os.strerror(number) if number else error
        hint = f"pyserial-ports lists the ports, and {SCHEME} is a simulated board"
        raise InputError(f"{port}: cannot be opened as a serial port: {cause}; {hint}") from None
