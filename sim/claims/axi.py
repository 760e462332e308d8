"""The wrapper's buses keep the AXI handshake rules, and its queue loses nothing unannounced."""

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    EnableInserter,
    Module,
    Mux,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib.wiring import In

from stochadc.hdl.axi.beat_queue import BeatQueue
from stochadc.hdl.axi.lite_port import AXI_LITE, LitePort
from stochadc.hdl.logic.delay import delayed

from .claim import Claim, Fault, implies

_TIMEOUT_BITS = 2
_RESET_CLOCKS = 5
_BEATS_IN_REGISTERS = 6  # one arriving, one being reported as dropped, and four on their way out


def _held_until_taken(m: Module, valid: Value, ready: Value, *payload: Value) -> Value:
    waiting = delayed(m, "waiting", valid & ~ready)
    return implies(waiting, valid & (Cat(payload) == delayed(m, "offered", Cat(payload))))


def _at_most(m: Module, clocks: int, condition: Value) -> Value:
    """`condition` never lasts longer than this."""
    lasted = Signal(range(clocks + 2))
    m.d.sync += lasted.eq(Mux(condition, lasted + 1, 0))
    return lasted <= clocks


def lite_port_keeps_the_rules() -> Claim:
    """Against any lawful manager, and registers that answer at any time or never."""
    faults = [
        Fault("dut", r"\w*bvalid", "{} & ~bus__bvalid"),
        Fault("dut", r"\w*rdata", "access__result"),
        Fault("dut", "waited", "0"),
    ]
    patience = (1 << _TIMEOUT_BITS) + 4
    claim, dut = Claim(clocks=4 * patience, faults=faults), LitePort(timeout_bits=_TIMEOUT_BITS)
    m, bus = claim.m, dut.bus
    m.submodules.dut = dut
    claim.drive(bus, *(name for name, member in AXI_LITE.members.items() if member.flow == In))
    claim.drive(dut.access, "answered", "result", "refused")
    for name in ("answered", "result", "refused"):
        m.d.comb += getattr(dut.bus_side, name).eq(claim.free(f"bus_side_{name}", len(getattr(dut.bus_side, name))))
    claim.drive(dut, "i_linked")
    owes_write, owes_read = Signal(), Signal()
    wrote, read = bus.awvalid & bus.awready, bus.arvalid & bus.arready
    m.d.sync += [
        owes_write.eq(wrote | owes_write & ~(bus.bvalid & bus.bready)),
        owes_read.eq(read | owes_read & ~(bus.rvalid & bus.rready)),
    ]
    wanted = bus.awvalid & bus.wvalid | bus.arvalid
    holds = [
        _held_until_taken(m, bus.bvalid, bus.bready, bus.bresp),
        _held_until_taken(m, bus.rvalid, bus.rready, bus.rresp, bus.rdata),
        # Exactly one response for each request, and only after it.
        implies(bus.bvalid, owes_write),
        implies(bus.rvalid, owes_read),
        implies(wrote | read, ~owes_write & ~owes_read & ~(wrote & read)),
        ~(owes_write & owes_read),
        wrote == (bus.wvalid & bus.wready),
        _at_most(m, patience, wanted & ~bus.bvalid & ~bus.rvalid & ~wrote & ~read),
        _at_most(m, patience, owes_write & ~bus.bvalid | owes_read & ~bus.rvalid),
    ]
    assumed = [
        _held_until_taken(m, bus.awvalid, bus.awready, bus.awaddr),
        _held_until_taken(m, bus.wvalid, bus.wready, bus.wdata, bus.wstrb),
        _held_until_taken(m, bus.arvalid, bus.arready, bus.araddr),
    ]
    return claim.state(holds, assumed)


def stream_keeps_the_rules() -> Claim:
    """The induction starts from any state of the FIFO, so the converter's clock does not matter."""
    faults = [Fault("dut", "o_valid", "{} & ~(o_valid & ~i_ready)"), Fault("dut", "o_last", "{} ^ i_valid")]
    claim, dut = Claim(clocks=12, faults=faults), BeatQueue(width=8, depth=4, packet_bits=3)
    claim.m.submodules.dut = DomainRenamer({"bus": "sync"})(dut)
    claim.drive(dut, "i_valid", "i_beat", "i_pause", "i_packet", "i_restart", "i_ready", "i_polled", "i_pop")
    return claim.state([_held_until_taken(claim.m, dut.o_valid, dut.i_ready, dut.o_beat, dut.o_gap, dut.o_last)])


def queue_loses_only_what_it_reports(*, depth: int, clocks: int) -> Claim:
    """Numbered beats leave in order, with a gap flag just where some are missing, and no more missing than dropped.

    Paused beats count as dropped. No beat vanishes unreported either: the rest must fit in the queue.
    Each domain ticks only when the solver says, which stands for any two clocks but not for metastability.
    """
    faults = [Fault("dut", "o_dropped", "0"), Fault("dut", "gap", "0")]
    claim = Claim(clocks=_RESET_CLOCKS + clocks, faults=faults, bounded=True)
    m, width = claim.m, clocks.bit_length()
    dut = BeatQueue(width=width, depth=depth, packet_bits=1)
    running = delayed(m, "running", Value.cast(1), _RESET_CLOCKS)
    m.domains.source, m.domains.bus = source, bus = ClockDomain("source"), ClockDomain("bus")
    m.d.comb += [domain.clk.eq(ClockSignal()) for domain in (source, bus)]
    m.d.comb += [domain.rst.eq(~running | ResetSignal()) for domain in (source, bus)]
    ticks = {"source": claim.free("source_tick") | ~running, "bus": claim.free("bus_tick") | ~running}
    m.submodules.dut = EnableInserter(ticks | {"reading": ticks["bus"]})(DomainRenamer("source")(dut))
    claim.drive(dut, "i_valid", "i_pause", "i_ready")
    offered, drops, following, missing = (Signal(width) for _ in range(4))
    m.d.comb += dut.i_beat.eq(offered)
    with m.If(ticks["source"]):
        m.d.source += [offered.eq(offered + dut.i_valid), drops.eq(drops + dut.o_dropped + (dut.i_valid & dut.i_pause))]
    now_missing = missing + dut.o_beat - following
    with m.If(ticks["bus"] & dut.o_valid & dut.i_ready):
        m.d.bus += [following.eq(dut.o_beat + 1), missing.eq(now_missing)]
    sound = (dut.o_beat >= following) & (dut.o_beat < offered) & (dut.o_gap == (dut.o_beat != following))
    unexplained = offered - drops - (following - missing)
    holds = [implies(dut.o_valid, sound & (now_missing <= drops)), unexplained <= depth + _BEATS_IN_REGISTERS]
    return claim.state([implies(running, Cat(holds).all())], [~(running & ResetSignal())])
