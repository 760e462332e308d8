"""A core behind AXI4-Stream and AXI4-Lite."""

from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Const, DomainRenamer, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.core import Core
from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.ports import forward
from stochadc.model.errors import InputError
from stochadc.model.registers import constants_of, registers_of

from .beat_queue import BeatQueue
from .lite_port import AXI_LITE, TIMEOUT_BITS, LitePort
from .register_file import RegisterFile
from .reset_relay import ResetRelay

DEFAULT_FIFO_DEPTH = 64


def check_fifo_depth(depth: int) -> int:
    if depth not in (1 << bits for bits in range(2, 17)):
        raise InputError(f"fifo_depth = {depth}: must be a power of two from 4 to 65536")
    return depth


class AxiWrapper(wiring.Component):
    """The core runs in the `sync` domain, and both buses on `aclk`, which may be unrelated to it.

    The `sync` reset clears only the core, and `aresetn` only the wrapper. A beat is one clock's samples: each code in
    `slot_bits` of `m_axis_tdata`. `m_axis_tuser` has the gap flag in bit 0, and each lane's clipped flag above it.
    """

    i_valid: Signal
    i_bits: Signal
    aclk: Signal
    aresetn: Signal
    m_axis_tdata: Signal
    m_axis_tuser: Signal
    m_axis_tlast: Signal
    m_axis_tvalid: Signal
    m_axis_tready: Signal

    def __init__(self, core: Core, *, fifo_depth: int = DEFAULT_FIFO_DEPTH, timeout_bits: int = TIMEOUT_BITS) -> None:
        self.core, self.fifo_depth, self._timeout_bits = core, check_fifo_depth(fifo_depth), timeout_bits
        plan = core.plan
        self.slot_bits = 16 if plan.code_bits <= 16 else 32
        super().__init__(
            {
                "i_valid": In(1),
                "i_bits": In(len(core.i_bits)),
                "aclk": In(1),
                "aresetn": In(1),
                **{f"s_axi_{name}": member for name, member in AXI_LITE.members.items()},
                "m_axis_tdata": Out(plan.lanes * self.slot_bits),
                "m_axis_tuser": Out(1 + plan.lanes),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, core = Module(), self.core
        calibration = core.plan.spec.backend.calibration
        # `link` has the converter's clock and the bus's reset.
        m.domains.bus, m.domains.link = bus, link = ClockDomain("bus", local=True), ClockDomain("link", local=True)
        port, relay = LitePort(timeout_bits=self._timeout_bits), ResetRelay()
        settle_clocks = 0 if calibration == "none" else max(core.switch_latency, core.read_latency) + 2
        registers = RegisterFile(registers_of(core.plan), constants_of(core.plan), settle_clocks=settle_clocks)
        m.submodules.core, m.submodules.relay = core, relay
        m.submodules.port = DomainRenamer("bus")(port)
        m.submodules.registers = DomainRenamer("link")(registers)
        wiring.connect(m, port.access, registers.access)
        m.d.comb += [
            bus.clk.eq(self.aclk),
            bus.rst.eq(~self.aresetn),
            link.clk.eq(ClockSignal()),
            link.rst.eq(relay.o_reset),
            relay.i_reset.eq(~self.aresetn),
            port.i_linked.eq(relay.o_linked),
            core.i_valid.eq(self.i_valid),
            core.i_bits.eq(self.i_bits),
        ]
        forward(m, self, port.bus, AXI_LITE.members, "s_axi_")
        dropped = self._connect_stream(m, registers)
        _count(m, "drops", dropped, registers.fields, flag=registers.fields.dropped)
        _count(m, "clips", core.o_clipped.any(), registers.fields, flag=registers.fields.clipped)
        if calibration != "none":
            self._connect_table(m, registers.fields, registers.written)
        if calibration == "on-chip":
            self._connect_run(m, registers.fields)
        return m

    def _connect_stream(self, m: Module, registers: RegisterFile) -> Value:
        core, fields, plan = self.core, registers.fields, self.core.plan
        beat = Cat(core.o_code, core.o_clipped)
        queue = BeatQueue(width=len(beat), depth=self.fifo_depth, packet_bits=len(fields.packet))
        m.submodules.queue = DomainRenamer("link")(queue)
        codes = (queue.o_beat.word_select(lane, plan.code_bits) for lane in range(plan.lanes))
        m.d.comb += [
            queue.i_valid.eq(core.o_valid),
            queue.i_beat.eq(beat),
            queue.i_pause.eq(fields.pause),
            queue.i_packet.eq(fields.packet),
            queue.i_restart.eq(registers.written.packet),
            queue.i_ready.eq(self.m_axis_tready),
            self.m_axis_tvalid.eq(queue.o_valid),
            self.m_axis_tdata.eq(Cat(Cat(code, Const(0, self.slot_bits - len(code))) for code in codes)),
            self.m_axis_tuser.eq(Cat(queue.o_gap, queue.o_beat[len(core.o_code) :])),
            self.m_axis_tlast.eq(queue.o_last),
        ]
        return queue.o_dropped

    def _connect_table(self, m: Module, fields: Any, written: Any) -> None:
        core = self.core
        restarted = fields.table_start | getattr(fields, "run_start", 0)
        m.d.link += fields.switched.eq(core.o_table_loaded & (core.o_table_switched | fields.switched & ~restarted))
        m.d.comb += [
            core.i_table_start.eq(fields.table_start),
            core.i_table_write.eq(written.table_write),
            core.i_table_entry.eq(fields.table_write),
            core.i_table_commit.eq(fields.table_commit),
            core.i_table_read.eq(1),
            core.i_table_index.eq(fields.table_index),
            fields.table_read.eq(core.o_table_entry),
            fields.loaded.eq(core.o_table_loaded),
        ]

    def _connect_run(self, m: Module, fields: Any) -> None:
        core = self.core
        m.d.comb += [
            core.i_run_start.eq(fields.run_start),
            core.i_run_abort.eq(fields.run_abort),
            core.i_ramp_low.eq(fields.ramp_low),
            core.i_ramp_span.eq(fields.ramp_span),
            fields.run.eq(core.o_run_status),
        ]


def _count(m: Module, name: str, event: Value, fields: Any, *, flag: Signal) -> None:
    """The counter is never cleared, and an event beats `clear_flags`, so a host that polls misses nothing."""
    counter = Counter(len(getattr(fields, name)))
    m.submodules[name] = DomainRenamer("link")(counter)
    m.d.link += flag.eq(event | flag & ~fields.clear_flags)
    m.d.comb += [counter.i_count.eq(event), getattr(fields, name).eq(counter.o_value)]
