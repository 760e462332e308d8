"""A programmed board, from the host."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np
import serial
from amaranth.lib import data

from stochadc.model.arrays import Bools, Ints
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.errors import CheckError, InputError
from stochadc.model.mask_port import mask_words
from stochadc.model.plan import AbsoluteTable, Plan, PrunedCount
from stochadc.model.run_rules import RunRules
from stochadc.model.table_port import table_entries
from stochadc.model.words import Words, fields, unpack, word_bytes

from .emulation import Burst, Emulation
from .gateware.rc_source import SETTLING
from .link import DEFAULT_TIMEOUT, Link, request_frame
from .protocol import (
    BAUD,
    HITS_UNIT,
    IDENTITY,
    MAX_EVERY,
    PHASE_BITS,
    REQUEST,
    VERSION,
    Command,
    SignalSource,
    entry_layout,
    recorded_bits,
    sample_layout,
    short_fingerprint,
    size_in_bytes,
    takes_uploads,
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
        said = IDENTITY.from_bits(int.from_bytes(reply, "little"))
        return Identity(**{name: said[name] for name in IDENTITY.members})

    def record(self, burst: Burst, *, every: int = 1, progress: Progress | None = None) -> Columns:
        """`code`, `clipped` and an absolute `index`, of one clock in `every`.

        A built-in signal goes on where the last bufferful ended, so its records may be of any length.
        """
        return _columns(self._recorded(burst, every, progress, raw=False), sample_layout(self.plan))

    def record_bits(self, burst: Burst, *, every: int = 1, progress: Progress | None = None) -> Words:
        """As `record`, but the pins' own bits, as packed words."""
        if burst.source < SignalSource.PINS:
            raise InputError("`bits`: only the pins' bits can be recorded, and the built-in comparators have no pins")
        return self._recorded(burst, every, progress, raw=True)[:, : word_bytes(self.plan.comparators)]

    def _recorded(self, burst: Burst, every: int, progress: Progress | None, *, raw: bool) -> Words:
        board, from_pins = self.plan.spec.board, burst.source >= SignalSource.PINS
        if not 1 <= every <= MAX_EVERY:
            raise InputError(f"every = {every}: must be from 1 to {MAX_EVERY}")
        self._check_source(burst)
        if from_pins and burst.samples > self.buffer_samples:
            raise InputError(f"samples = {burst.samples}: this board's buffer holds {self.buffer_samples} from pins")
        if burst.samples < 1:
            raise InputError(f"samples = {burst.samples}: must be at least 1")
        # The board rounds the RC source's settling time up to a power of two.
        settling = 2 * SETTLING * board.rc_seconds if board and burst.source is SignalSource.RC else 0
        parts, size = [], word_bytes(recorded_bits(self.plan))
        for start in range(0, burst.samples, self.buffer_samples):
            count = min(self.buffer_samples, burst.samples - start)
            phase, step = np.mod([burst.phase + start * every * burst.step, burst.step], 1 << PHASE_BITS).tolist()
            timing = {"phase": phase, "step": step, "skipped": every - 1}
            argument = {"burst": {"source": burst.source, "raw": raw, "shifted": burst.shifted, **timing}}
            parts.append(self._items(Command.CAPTURE, size, count, argument, settling + count * every / self.hertz))
            if progress:
                progress((start + count) / burst.samples)
        return np.concatenate(parts)

    def histogram(self, burst: Burst) -> Ints:
        """How often each absolute index occurs in `burst.samples` samples, as the core itself counts them."""
        if self.plan.spec.backend.calibration != "on-chip":
            raise InputError('this core counts no histogram: set backend.calibration = "on-chip" and build again')
        bits = RunRules.of(self.plan).count_bits
        most = min(1 << bits, HITS_UNIT << REQUEST["last"].width) - HITS_UNIT
        if burst.samples % HITS_UNIT or not 0 < burst.samples <= most:
            raise InputError(f"samples = {burst.samples}: must be a multiple of {HITS_UNIT}, up to {most}")
        self._check_source(burst)
        argument = {"burst": {"source": burst.source, "phase": burst.phase, "step": burst.step}}
        last, seconds = burst.samples // HITS_UNIT, burst.samples / self.hertz
        if self._link.ask(Command.GATHER, seconds=seconds, last=last, argument=argument) is None:
            raise CheckError(f"{self.name}: the core did not finish counting; try again")
        items = self._items(Command.READ_BINS, word_bytes(bits), self.plan.comparators + 1, {})
        return _columns(items, data.StructLayout({"count": bits}))["count"]

    def _check_source(self, burst: Burst) -> None:
        if burst.source >= SignalSource.PINS and not self.plan.spec.board:
            raise InputError("source = pins: the spec names none; add [board] pins and build again")

    def read_table(self) -> Plan:
        """The plan, with the table or the mask that is in force on the board."""
        self._require_uploads()
        layout = entry_layout(self.plan)
        entries = self._items(Command.READ_TABLE, size_in_bytes(layout), len(_entries(self.plan)), {})
        if isinstance(self.plan.output, PrunedCount):
            return with_enables(self.plan, unpack(entries.reshape(1, -1), self.plan.comparators)[0])
        columns = _columns(entries, layout)
        return replace(self.plan, output=AbsoluteTable(columns["code"], columns["clipped"].astype(bool)))

    def upload(self, calibrated: Plan) -> None:
        """Put the table or mask of `apply_calibration`'s plan in force until the power goes, and read it back."""
        self._require_uploads()
        same_kind = type(calibrated.output) is type(self.plan.output) and calibrated.max_code == self.plan.max_code
        if not same_kind or replace(calibrated, output=self.plan.output).fingerprint != self.plan.fingerprint:
            raise InputError("the table to upload belongs to a different core from the board's")
        entries = _entries(calibrated)
        writes = b"".join(
            request_frame(Command.WRITE_ENTRY, last=place, argument={"entry": entry})
            for place, entry in enumerate(entries.tolist())
        )
        if isinstance(self.plan.output, PrunedCount):
            # Each word of a mask acts at once. Any request that has a reply carries them out.
            self._link.ask(Command.IDENTIFY, size_in_bytes(IDENTITY), after=writes)
        elif self._link.ask(Command.SWITCH_TABLE, after=request_frame(Command.START_TABLE) + writes) is None:
            raise CheckError(f"{self.name}: part of the table was lost, so the old one stays in force; try again")
        if len(wrong := np.flatnonzero(_entries(self.read_table()) != entries)):
            raise CheckError(f"{self.name}: {len(wrong)} entries of the table read back wrong, first index {wrong[0]}")

    def _require_uploads(self) -> None:
        if not takes_uploads(self.plan):
            raise InputError('this core\'s table is fixed: set backend.calibration = "table" and build again')

    def _items(self, command: Command, size: int, count: int, argument: dict, seconds: float = 0.0) -> Words:
        """A row of `size` bytes for each of `count` items."""
        reply = self._link.ask(command, count * size, seconds=seconds, last=count - 1, argument=argument)
        if reply is None or len(reply) != count * size:
            raise WrongBitstreamError(f"{self.name}: wrong bitstream: it cannot {command.name.lower()}; {_REBUILD}")
        return np.frombuffer(reply, np.uint8).reshape(count, size)


def _columns(items: Words, layout: data.StructLayout) -> Columns:
    return {name: fields(items, np.array([part.offset]), part.width)[:, 0] for name, part in layout if part.width}


def _entries(plan: Plan) -> Ints:
    return mask_words(plan) if isinstance(plan.output, PrunedCount) else table_entries(plan)


def with_enables(plan: Plan, enables: Bools) -> Plan:
    """A pruned plan with this `o_enable`, which is in the order of the wires."""
    return with_mask(plan, enables[:: -1 if plan.spec.array.reversed else 1])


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
