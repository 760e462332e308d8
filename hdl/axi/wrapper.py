"""A core behind AXI4-Stream and AXI4-Lite."""

from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Const, DomainRenamer, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.hdl.core import Core
from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import delayed, flags
from stochadc.hdl.logic.ports import forward
from stochadc.model.errors import InputError

from .beat_queue import BeatQueue
from .calibration_registers import connect_calibration, settle_clocks
from .lite_port import AXI_LITE, TIMEOUT_BITS, LitePort
from .packet_counter import restart_clocks
from .register_file import RegisterFile
from .registers import BUS_SIDE, MAX_FIFO_DEPTH, PACKET_BITS, SAMPLE_VALID, constants_of, registers_of
from .reset_relay import ResetRelay
from .sample_reader import SampleReader

DEFAULT_FIFO_DEPTH = 64
# Yosys gives an ECP5's block RAM no output register, which halves the clock. Deeper LUT RAM is no faster.
_DEEPEST_IN_LUTS = 256


def check_fifo_depth(depth: int) -> int:
    if depth not in (1 << bits for bits in range(2, MAX_FIFO_DEPTH.bit_length())):
        raise InputError(f"fifo_depth = {depth}: must be a power of two from 4 to {MAX_FIFO_DEPTH}")
    return depth


class AxiWrapper(wiring.Component):
    """The core runs in the `sync` domain, and both buses on `aclk`, which may be unrelated to it.

    The `sync` reset clears only the core, and `aresetn` only the wrapper. A beat is one clock's samples: each code in
    `slot_bits` of `m_axis_tdata`. `m_axis_tuser` has the gap flag in bit 0, and each lane's clipped flag above it.
    `irq` is high, on `aclk`, for as long as a cause that is switched on lasts.
    """

    i_valid: Signal
    i_bits: Signal
    o_enable: Signal
    aclk: Signal
    aresetn: Signal
    m_axis_tdata: Signal
    m_axis_tuser: Signal
    m_axis_tlast: Signal
    m_axis_tvalid: Signal
    m_axis_tready: Signal
    irq: Signal

    def __init__(self, core: Core, *, fifo_depth: int = DEFAULT_FIFO_DEPTH, timeout_bits: int = TIMEOUT_BITS) -> None:
        self.core, self.fifo_depth, self._timeout_bits = core, check_fifo_depth(fifo_depth), timeout_bits
        plan = core.plan
        self.slot_bits = 16 if plan.code_bits <= 16 else 32
        members = core.signature.members
        self._core_ports = {name: members[name] for name in ("i_valid", "i_bits", "o_enable") if name in members}
        super().__init__(
            {
                **self._core_ports,
                "aclk": In(1),
                "aresetn": In(1),
                **{f"s_axi_{name}": member for name, member in AXI_LITE.members.items()},
                "m_axis_tdata": Out(plan.lanes * self.slot_bits),
                "m_axis_tuser": Out(1 + plan.lanes),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, core, plan = Module(), self.core, self.core.plan
        # `link` has the converter's clock and the bus's reset.
        m.domains.bus, m.domains.link = bus, link = ClockDomain("bus", local=True), ClockDomain("link", local=True)
        # Nothing outside sees `inner`, so its reset may come a clock late, which halves the load on `aresetn`.
        m.domains.inner = inner = ClockDomain("inner", local=True)
        was_reset = Signal(init=1, reset_less=True)
        m.d.bus += was_reset.eq(~self.aresetn)
        port, relay = LitePort(timeout_bits=self._timeout_bits), ResetRelay()
        reader = SampleReader(lanes=plan.lanes, code_bits=plan.code_bits)
        far = [register for register in registers_of(plan) if register.offset < BUS_SIDE]
        near = [register for register in registers_of(plan) if register.offset >= BUS_SIDE]
        slowest = max(settle_clocks(core), restart_clocks(PACKET_BITS))
        registers = RegisterFile(far, constants_of(plan), settle_clocks=slowest, crossing=True)
        bus_side = RegisterFile(near, {}, settle_clocks=reader.latency, crossing=False)
        queue = BeatQueue(
            width=len(core.o_code) + plan.lanes,
            depth=self.fifo_depth,
            packet_bits=PACKET_BITS,
            in_luts=plan.spec.backend.family == "ecp5" and self.fifo_depth <= _DEEPEST_IN_LUTS,
        )
        m.submodules.core, m.submodules.relay = core, relay
        on_inner, on_link = DomainRenamer("inner"), DomainRenamer("link")
        m.submodules.port = DomainRenamer("bus")(port)
        m.submodules.bus_side, m.submodules.reader = on_inner(bus_side), on_inner(reader)
        m.submodules.registers, m.submodules.queue = on_link(registers), on_link(queue)
        control = Module()
        m.submodules.control = on_link(control)
        wiring.connect(m, port.access, registers.access)
        wiring.connect(m, port.bus_side, bus_side.access)
        m.d.comb += [
            bus.clk.eq(self.aclk),
            bus.rst.eq(~self.aresetn),
            inner.clk.eq(self.aclk),
            inner.rst.eq(was_reset),
            link.clk.eq(ClockSignal()),
            link.rst.eq(relay.o_reset),
            relay.i_reset.eq(~self.aresetn),
            port.i_linked.eq(relay.o_linked),
        ]
        forward(m, self, core, self._core_ports)
        forward(m, self, port.bus, AXI_LITE.members, "s_axi_")
        self._connect_stream(m, queue, registers)
        self._connect_reader(m, queue, reader, bus_side)
        fields = registers.fields
        _count(control, "drops", queue.o_dropped, fields, flag=fields.dropped)
        _count(control, "clips", delayed(control, "clipping", core.o_clipped.any()), fields, flag=fields.clipped)
        connect_calibration(control, core, fields, registers.written)
        self._interrupt(m, fields, bus_side.fields, linked=relay.o_linked)
        return m

    def _connect_stream(self, m: Module, queue: BeatQueue, registers: RegisterFile) -> None:
        core, fields, plan = self.core, registers.fields, self.core.plan
        codes = (queue.o_beat.word_select(lane, plan.code_bits) for lane in range(plan.lanes))
        m.d.comb += [
            queue.i_valid.eq(core.o_valid),
            queue.i_beat.eq(Cat(core.o_code, core.o_clipped)),
            queue.i_pause.eq(fields.pause),
            queue.i_packet.eq(fields.packet),
            queue.i_restart.eq(registers.written.packet),
            queue.i_ready.eq(self.m_axis_tready),
            self.m_axis_tvalid.eq(queue.o_valid),
            self.m_axis_tdata.eq(Cat(Cat(code, Const(0, self.slot_bits - len(code))) for code in codes)),
            self.m_axis_tuser.eq(Cat(queue.o_gap, queue.o_beat[len(core.o_code) :])),
            self.m_axis_tlast.eq(queue.o_last),
        ]

    def _connect_reader(self, m: Module, queue: BeatQueue, reader: SampleReader, registers: RegisterFile) -> None:
        fields = registers.fields
        m.d.comb += [
            queue.i_polled.eq(fields.polled),
            queue.i_pop.eq(reader.o_pop),
            reader.i_polled.eq(fields.polled),
            reader.i_valid.eq(queue.o_head_valid),
            Cat(reader.i_codes, reader.i_clipped).eq(queue.o_head),
            reader.i_gap.eq(queue.o_head_gap),
            # A sample that came too late for this read must stay for the next.
            reader.i_taken.eq(registers.read.data & registers.access.result[SAMPLE_VALID.low]),
            fields.level.eq(queue.o_level),
            fields.code.eq(reader.o_code),
            fields.code_clipped.eq(reader.o_clipped),
            fields.gap.eq(reader.o_gap),
            fields.valid.eq(reader.o_valid),
        ]

    def _interrupt(self, m: Module, fields: Any, bus_side: Any, *, linked: Value) -> None:
        causes = [name for name in ("dropped", "clipped", "finished") if hasattr(fields, name)]
        raised, seen, wanted, attainable, reached = flags("raised", "seen", "wanted", "attainable", "reached")
        m.d.link += raised.eq(Cat(getattr(fields, name) & getattr(fields, f"on_{name}") for name in causes).any())
        m.submodules.raised = FFSynchronizer(raised, seen, o_domain="bus")
        bits = self.fifo_depth.bit_length()
        threshold = Signal(bits)  # a copy that can sit beside the comparison
        m.d.bus += [
            threshold.eq(bus_side.threshold),
            wanted.eq(threshold.any()),
            attainable.eq(bus_side.threshold[bits:] == 0),
            reached.eq(bus_side.level[:bits] >= threshold),
            self.irq.eq(linked & (seen | wanted & attainable & reached)),
        ]


def _count(m: Module, name: str, event: Value, fields: Any, *, flag: Signal) -> None:
    """The counter is never cleared, and an event beats `clear_flags`, so a host that polls misses nothing."""
    m.submodules[name] = counter = Counter(len(getattr(fields, name)))
    m.d.sync += flag.eq(event | flag & ~fields.clear_flags)
    m.d.comb += [counter.i_count.eq(event), getattr(fields, name).eq(counter.o_value)]
