"""The AXI4-Lite subordinate."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import flags

from .access import ACCESS
from .registers import ADDRESS_BITS, BUS_SIDE, DATA_BITS

OKAY, SLVERR = 0, 2
TIMEOUT_BITS = 16
# As the subordinate sees it.
AXI_LITE = wiring.Signature(
    {
        **{"awaddr": In(ADDRESS_BITS), "awprot": In(3), "awvalid": In(1), "awready": Out(1)},
        **{"wdata": In(DATA_BITS), "wstrb": In(DATA_BITS // 8), "wvalid": In(1), "wready": Out(1)},
        **{"bresp": Out(2), "bvalid": Out(1), "bready": In(1)},
        **{"araddr": In(ADDRESS_BITS), "arprot": In(3), "arvalid": In(1), "arready": Out(1)},
        **{"rdata": Out(DATA_BITS), "rresp": Out(2), "rvalid": Out(1), "rready": In(1)},
    }
)


class LitePort(wiring.Component):
    """Passes one access at a time to the registers, taking reads and writes in turn.

    `access` leads to those on the converter's clock, and `bus_side` to those from offset `BUS_SIDE` up.

    An access that gets no answer in `2**timeout_bits` clocks ends in SLVERR, so a converter whose clock has stopped
    cannot hang the bus. `i_linked` is low while the registers are in reset.
    """

    bus: Any
    access: Any
    bus_side: Any
    i_linked: Signal

    def __init__(self, *, timeout_bits: int = TIMEOUT_BITS) -> None:
        self._timeout_bits = timeout_bits
        super().__init__({"bus": Out(AXI_LITE), "access": Out(ACCESS), "bus_side": Out(ACCESS), "i_linked": In(1)})

    def elaborate(self, platform: object) -> Module:
        m, bus, access, bus_side = Module(), self.bus, self.access, self.bus_side
        # Each wide register is enabled straight from the flag of one step.
        queued, taken, sending, asking, finishing = flags("queued", "taken", "sending", "asking", "finishing")
        busy, writing, near, answered, free, failed = flags("busy", "writing", "near", "answered", "free", "failed")
        waited = Signal(self._timeout_bits + 1)
        response = Signal(2)
        m.submodules.answered = FFSynchronizer(access.answered, answered)
        timed_out, wants_write = waited[-1], bus.awvalid & bus.wvalid
        going_on, unread = free | timed_out, bus.bvalid & ~bus.bready | bus.rvalid & ~bus.rready
        starting = ~busy & (wants_write | bus.arvalid)
        settled = (answered == access.asked) & (bus_side.answered == bus_side.asked)
        m.d.sync += [
            busy.eq(starting | Cat(queued, taken, asking, finishing, unread).any()),
            queued.eq(starting | queued & ~going_on),
            taken.eq(queued & going_on),
            sending.eq(queued & free & ~timed_out),
            asking.eq(taken | asking & ~going_on),
            finishing.eq(asking & going_on),
            failed.eq(timed_out),
            free.eq(self.i_linked & settled & ~taken),
            waited.eq(Mux(busy, waited + 1 | timed_out << self._timeout_bits, 0)),
            bus.bvalid.eq(finishing & writing | bus.bvalid & ~bus.bready),
            bus.rvalid.eq(finishing & ~writing | bus.rvalid & ~bus.rready),
        ]
        with m.If(starting):
            m.d.sync += writing.eq(wants_write & ~(bus.arvalid & writing))
        address = Mux(writing, bus.awaddr, bus.araddr)
        is_near = address[BUS_SIDE.bit_length() - 1]
        with m.If(sending):
            m.d.sync += [
                near.eq(is_near),
                access.asked.eq(access.asked ^ ~is_near),
                bus_side.asked.eq(bus_side.asked ^ is_near),
                access.write.eq(writing),
                access.word.eq(address[2:]),
                access.whole.eq(writing & bus.wstrb.all()),
                access.data.eq(Mux(writing, bus.wdata, 0)),
            ]
        with m.If(finishing):
            m.d.sync += [
                response.eq(Mux(failed | Mux(near, bus_side.refused, access.refused), SLVERR, OKAY)),
                bus.rdata.eq(Mux(failed, 0, Mux(near, bus_side.result, access.result))),
            ]
        m.d.comb += [getattr(bus_side, name).eq(getattr(access, name)) for name in ("write", "word", "whole", "data")]
        m.d.comb += [bus.awready.eq(taken & writing), bus.wready.eq(taken & writing), bus.arready.eq(taken & ~writing)]
        m.d.comb += [bus.bresp.eq(response), bus.rresp.eq(response)]
        return m
