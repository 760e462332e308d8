"""What each command does."""

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from stochadc.boards.emulation import Emulation
from stochadc.boards.protocol import IDENTITY, REQUEST, VERSION, Command, Status, has_loadable_table, short_fingerprint
from stochadc.hdl.logic.delay import delayed

from .capture_buffer import CaptureBuffer
from .converter import Converter
from .frame_encoder import REPLY_BYTE
from .reply_sender import ReplySender


class Controller(wiring.Component):
    """Carries out one request at a time. `i_abort` drops the capture or reply in hand, and leaves the table alone."""

    i_request: data.View
    i_intact: Signal
    i_damaged: Signal
    i_abort: Signal
    i_pins: Signal
    o_busy: Signal
    o: stream.Interface

    def __init__(self, emulation: Emulation, *, hertz: int, buffer_samples: int) -> None:
        self._converter = Converter(emulation)
        width = self._converter.o_sample.shape().size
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
        super().__init__({**inputs, "o_busy": Out(1), "o": Out(stream.Signature(REPLY_BYTE))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.converter, m.submodules.buffer = converter, buffer = self._converter, self._buffer
        core, request, loadable = converter.core, self.i_request, has_loadable_table(converter.core.plan)

        def asked(command: Command) -> Value:
            return delayed(m, command.name.lower(), self.i_intact & (request.command == command))

        identity = Signal(IDENTITY)
        m.d.comb += [identity[name].eq(value) for name, value in self._identity.items()]
        items = {Command.IDENTIFY: identity.as_value(), Command.CAPTURE: buffer.o_sample}
        if loadable:
            items[Command.READ_TABLE] = core.o_table_entry
        sizes = {command: -(-len(item) // 8) for command, item in items.items()}
        item_latency = max(buffer.latency, core.read_latency if loadable else 0)
        sender = ReplySender(largest_item_bytes=max(sizes.values()), item_latency=item_latency + 1)
        m.submodules.sender = ResetInserter(self.i_abort)(sender)
        wiring.connect(m, sender.o, wiring.flipped(self.o))
        m.d.comb += [sender.i_tag.eq(request.tag), sender.i_last.eq(request.last)]

        # An intact request starts out refused, and the command that takes it on says otherwise.
        received, working = delayed(m, "received", self.i_intact), Signal()
        m.d.sync += sender.i_start.eq(self.i_damaged | received)
        with m.If(self.i_damaged | self.i_intact):
            m.d.sync += [sender.i_status.eq(Status.REFUSED), sender.i_item_bytes.eq(0)]
        with m.If(self.i_damaged):
            m.d.sync += sender.i_status.eq(Status.DAMAGED)
        starts = {command: asked(command) for command in items}
        for command, item in items.items():
            with m.If(starts[command]):
                m.d.sync += [sender.i_status.eq(Status.DONE), sender.i_item_bytes.eq(sizes[command])]
            with m.If(request.command == command):
                m.d.sync += sender.i_item.eq(item)

        with m.If(starts[Command.CAPTURE]):
            m.d.sync += [working.eq(1), sender.i_start.eq(0)]
        with m.Elif(working & buffer.o_full):
            m.d.sync += [working.eq(0), sender.i_start.eq(1)]
        with m.If(self.i_abort):
            m.d.sync += [working.eq(0), sender.i_start.eq(0)]
        m.d.comb += [
            converter.i_run.eq(working),
            converter.i_sweep.eq(request.argument.sweep),
            converter.i_pins.eq(self.i_pins),
            buffer.i_record.eq(working),
            buffer.i_skipped.eq(request.argument.sweep.skipped),
            buffer.i_last.eq(request.last),
            buffer.i_valid.eq(converter.o_valid),
            buffer.i_sample.eq(converter.o_sample),
            buffer.i_address.eq(sender.o_address),
        ]

        switching = Signal(core.switch_latency if loadable else 0)
        if loadable:
            m.d.comb += [
                core.i_table_start.eq(asked(Command.START_TABLE)),
                core.i_table_write.eq(asked(Command.WRITE_ENTRY)),
                core.i_table_commit.eq(asked(Command.SWITCH_TABLE)),
                core.i_table_entry.eq(request.argument.entry),
                core.i_table_read.eq(sender.o_busy),
                core.i_table_index.eq(sender.o_address),
                identity.uploaded.eq(core.o_table_loaded),
            ]
            m.d.sync += switching.eq(switching << 1 | core.i_table_commit)
            with m.If(core.i_table_start | core.i_table_write | core.i_table_commit):
                m.d.sync += sender.i_start.eq(0)
            with m.If(core.o_table_switched & switching[-1]):
                m.d.sync += sender.i_status.eq(Status.DONE)
            with m.If(switching[-1]):
                m.d.sync += sender.i_start.eq(1)
        m.d.comb += self.o_busy.eq(working | switching.any() | sender.o_busy)
        return m
