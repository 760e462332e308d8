"""The AXI4-Lite subordinate."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import flags
from stochadc.model.registers import ADDRESS_BITS, DATA_BITS

from .access import ACCESS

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

    An access that gets no answer in `2**timeout_bits` clocks ends in SLVERR, so a converter whose clock has stopped
    cannot hang the bus. `i_linked` is low while the registers are in reset.
    """

    bus: Any
    access: Any
    i_linked: Signal

    def __init__(self, *, timeout_bits: int = TIMEOUT_BITS) -> None:
        self._timeout_bits = timeout_bits
        super().__init__({"bus": Out(AXI_LITE), "access": Out(ACCESS), "i_linked": In(1)})

    def elaborate(self, platform: object) -> Module:
        m, bus, access = Module(), self.bus, self.access
        answered, writing, taken, queued, asking = flags("answered", "writing", "taken", "queued", "asking")
        response = Signal(2)
        m.submodules.answered = FFSynchronizer(access.answered, answered)
        free = self.i_linked & (answered == access.asked)
        waited = Signal(self._timeout_bits + 1)
        timed_out = waited[-1]
        m.d.sync += [taken.eq(0), bus.bvalid.eq(bus.bvalid & ~bus.bready), bus.rvalid.eq(bus.rvalid & ~bus.rready)]
        with m.If(~timed_out):
            m.d.sync += waited.eq(waited + 1)
        m.d.comb += [bus.awready.eq(taken & writing), bus.wready.eq(taken & writing), bus.arready.eq(taken & ~writing)]
        m.d.comb += [bus.bresp.eq(response), bus.rresp.eq(response)]
        wants_write = bus.awvalid & bus.wvalid
        with m.If(asking):
            with m.If(free | timed_out):
                m.d.sync += [
                    asking.eq(0),
                    response.eq(Mux(timed_out | access.refused, SLVERR, OKAY)),
                    bus.rdata.eq(Mux(timed_out, 0, access.result)),
                    bus.bvalid.eq(writing),
                    bus.rvalid.eq(~writing),
                ]
        with m.Elif(queued):
            with m.If(free & ~timed_out):
                m.d.sync += [
                    access.asked.eq(~access.asked),
                    access.write.eq(writing),
                    access.word.eq(Mux(writing, bus.awaddr, bus.araddr)[2:]),
                    access.whole.eq(writing & bus.wstrb.all()),
                    access.data.eq(Mux(writing, bus.wdata, 0)),
                ]
            with m.If(free | timed_out):
                m.d.sync += [queued.eq(0), asking.eq(1), taken.eq(1)]
        with m.Elif((wants_write | bus.arvalid) & ~bus.bvalid & ~bus.rvalid):
            m.d.sync += [queued.eq(1), waited.eq(0), writing.eq(wants_write & ~(bus.arvalid & writing))]
        return m
