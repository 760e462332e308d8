"""What each command does."""

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import Emulation
from stochadc.boards.protocol import HITS_UNIT, IDENTITY, REQUEST, VERSION, Command, Status, short_fingerprint
from stochadc.hdl.logic.delay import delayed
from stochadc.model.mask_port import MASK_WORD_BITS
from stochadc.model.run_rules import RunStatus

from .capture_buffer import CaptureBuffer
from .converter import Converter
from .frame_encoder import REPLY_BYTE
from .rc_source import RC_PINS
from .reply_sender import ReplySender


class Controller(wiring.Component):
    """Carries out one request at a time. `i_abort` drops the capture or reply in hand, and leaves the table alone."""

    i_request: data.View
    i_intact: Signal
    i_damaged: Signal
    i_abort: Signal
    i_pins: Signal
    o_busy: Signal
    o_rc: data.View
    o: stream.Interface

    def __init__(self, emulation: Emulation, *, hertz: int, buffer_samples: int) -> None:
        self._converter = Converter(emulation, hertz=hertz)
        width = len(self._converter.o_sample)
        # An ECP5's block RAM leaves no time for a multiplexer behind it. Narrow, it is deep enough to need none.
        slice_bits = 2 if emulation.plan.spec.backend.family == "ecp5" else width
        self._buffer = CaptureBuffer(width=width, depth=buffer_samples, slice_bits=slice_bits)
        self._identity = {
            "version": VERSION,
            "fingerprint": short_fingerprint(emulation.plan),
            "seed": emulation.seed,
            "inputs_digest": emulation.digest,
            "hertz": hertz,
            "buffer_samples": buffer_samples,
        }
        pulses = {name: In(1) for name in ("i_intact", "i_damaged", "i_abort")}
        inputs = {"i_request": In(REQUEST), **pulses, "i_pins": In(len(self._converter.i_pins))}
        super().__init__({**inputs, "o_busy": Out(1), "o_rc": Out(RC_PINS), "o": Out(stream.Signature(REPLY_BYTE))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.converter, m.submodules.buffer = converter, buffer = self._converter, self._buffer
        core, request, backend = converter.core, self.i_request, converter.core.plan.spec.backend

        # What each command returns, and the clocks that an item takes to follow its address.
        identity, mask_word = Signal(IDENTITY), Signal(MASK_WORD_BITS, reset_less=True)
        m.d.comb += [identity[name].eq(value) for name, value in self._identity.items()]
        items = {Command.IDENTIFY: (identity.as_value(), 0), Command.CAPTURE: (buffer.o_sample, buffer.latency)}
        if backend.has_loadable_table:
            items[Command.READ_TABLE] = core.o_table_entry, core.read_latency
        if backend.calibration == "on-chip":
            items[Command.READ_BINS] = core.o_bin_count, core.bin_latency
        if backend.calibration == "prune":
            items[Command.READ_TABLE] = mask_word, 1
        sizes = {command: -(-len(item) // 8) for command, (item, _) in items.items()}
        item_latency = 1 + max(latency for _, latency in items.values())
        sender = ReplySender(largest_item_bytes=max(sizes.values()), item_latency=item_latency)
        m.submodules.sender = ResetInserter(self.i_abort)(sender)
        wiring.connect(m, sender.o, wiring.flipped(self.o))
        m.d.comb += [sender.i_tag.eq(request.tag), sender.i_last.eq(request.last)]

        # An intact request starts out refused, and the command that takes it on says otherwise.
        m.d.sync += sender.i_start.eq(self.i_damaged | delayed(m, "received", self.i_intact))
        with m.If(self.i_damaged | self.i_intact):
            m.d.sync += [sender.i_status.eq(Status.REFUSED), sender.i_item_bytes.eq(0)]
        with m.If(self.i_damaged):
            m.d.sync += sender.i_status.eq(Status.DAMAGED)
        starts = {command: self._asked(m, command) for command in items}
        for command, (item, _) in items.items():
            with m.If(starts[command]):
                m.d.sync += [sender.i_status.eq(Status.DONE), sender.i_item_bytes.eq(sizes[command])]
            with m.If(request.command == command):
                m.d.sync += sender.i_item.eq(item)

        capturing = self._work(m, sender, "capturing", start=starts[Command.CAPTURE], done=buffer.o_full)
        running = capturing | self._gather(m, sender) if backend.calibration == "on-chip" else capturing
        m.d.comb += [
            converter.i_run.eq(running),
            converter.i_burst.eq(request.argument.burst),
            converter.i_pins.eq(self.i_pins),
            self.o_rc.eq(converter.o_rc),
            buffer.i_record.eq(capturing),
            buffer.i_skipped.eq(request.argument.burst.skipped),
            buffer.i_last.eq(request.last),
            buffer.i_valid.eq(converter.o_valid),
            buffer.i_sample.eq(converter.o_sample),
            buffer.i_address.eq(sender.o_address),
        ]
        busy = running | sender.o_busy
        if backend.has_loadable_table:
            busy |= self._load_table(m, sender)
            m.d.comb += identity.uploaded.eq(core.o_table_loaded)
        if backend.calibration == "prune":
            self._load_mask(m, sender, mask_word)
            m.d.comb += identity.uploaded.eq(core.o_mask_loaded)
        m.d.comb += self.o_busy.eq(busy)
        return m

    def _asked(self, m: Module, command: Command) -> Value:
        return delayed(m, command.name.lower(), self.i_intact & (self.i_request.command == command))

    def _work(self, m: Module, sender: ReplySender, name: str, *, start: Value, done: Value) -> Signal:
        """A flag that is high from `start` to `done`, and holds the reply back until then."""
        working = Signal(name=name)
        with m.If(start):
            m.d.sync += [working.eq(1), sender.i_start.eq(0)]
        with m.Elif(working & done):
            m.d.sync += [working.eq(0), sender.i_start.eq(1)]
        with m.If(self.i_abort):
            m.d.sync += [working.eq(0), sender.i_start.eq(0)]
        return working

    def _gather(self, m: Module, sender: ReplySender) -> Value:
        core, start = self._converter.core, self._asked(m, Command.GATHER)
        running = delayed(m, "run_going", core.o_run_status == RunStatus.RUNNING)
        ended = delayed(m, "run_ended", running & (core.o_run_status != RunStatus.RUNNING))
        gathering = self._work(m, sender, "gathering", start=start, done=ended)
        with m.If(gathering & delayed(m, "run_done", core.o_run_status == RunStatus.DONE) & ended):
            m.d.sync += sender.i_status.eq(Status.DONE)
        m.d.comb += [
            core.i_run_start.eq(start),
            core.i_run_gather.eq(1),
            core.i_run_hits.eq(self.i_request.last * HITS_UNIT),
            core.i_run_abort.eq(delayed(m, "abandoned", gathering & self.i_abort)),
            core.i_bin_read.eq(sender.o_busy),
            core.i_bin_index.eq(sender.o_address),
        ]
        return gathering

    def _load_table(self, m: Module, sender: ReplySender) -> Value:
        """Returns whether a switch is under way."""
        core = self._converter.core
        switching = Signal(core.switch_latency)
        m.d.comb += [
            core.i_table_start.eq(self._asked(m, Command.START_TABLE)),
            core.i_table_write.eq(self._asked(m, Command.WRITE_ENTRY)),
            core.i_table_commit.eq(self._asked(m, Command.SWITCH_TABLE)),
            core.i_table_entry.eq(self.i_request.argument.entry),
            core.i_table_read.eq(sender.o_busy),
            core.i_table_index.eq(sender.o_address),
        ]
        m.d.sync += switching.eq(switching << 1 | core.i_table_commit)
        with m.If(core.i_table_start | core.i_table_write | core.i_table_commit):
            m.d.sync += sender.i_start.eq(0)
        with m.If(core.o_table_switched & switching[-1]):
            m.d.sync += sender.i_status.eq(Status.DONE)
        with m.If(switching[-1]):
            m.d.sync += sender.i_start.eq(1)
        return switching.any()

    def _load_mask(self, m: Module, sender: ReplySender, word: Signal) -> None:
        core = self._converter.core
        m.d.sync += word.eq(core.o_enable.word_select(sender.o_address[: len(core.i_mask_index)], MASK_WORD_BITS))
        m.d.comb += [
            core.i_mask_write.eq(self._asked(m, Command.WRITE_ENTRY)),
            core.i_mask_index.eq(self.i_request.last),
            core.i_mask_word.eq(self.i_request.argument.entry),
        ]
        with m.If(core.i_mask_write):
            m.d.sync += sender.i_start.eq(0)
