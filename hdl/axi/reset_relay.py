"""Carrying the bus's reset to the converter's side of the wrapper."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import AsyncFFSynchronizer
from amaranth.lib.wiring import In, Out

# Enough for a cleared pointer to pass a synchronizer and be acted on.
_CLOCKS = 4


class ResetRelay(wiring.Component):
    """Stretches one `bus` clock of `i_reset` until both sides of every crossing have seen the other side cleared.

    Both outputs react at once. The release goes to and fro between the `sync` and `bus` domains, so it works at any
    ratio of their clocks: `o_reset` falls in step with `sync`, and then `o_linked` rises in step with `bus`.
    """

    i_reset: Signal
    o_reset: Signal
    o_linked: Signal

    def __init__(self) -> None:
        super().__init__({"i_reset": In(1), "o_reset": Out(1), "o_linked": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A register, since a glitch on the reset line would set the asynchronous stages.
        legs = [Signal(name="requested", init=1, reset_less=True)]
        m.d.bus += legs[0].eq(self.i_reset)
        for number, domain in enumerate(("sync", "bus", "sync", "bus")):
            legs.append(Signal(name=f"held{number}"))
            m.submodules[f"leg{number}"] = AsyncFFSynchronizer(legs[-2], legs[-1], o_domain=domain, stages=_CLOCKS)
        m.d.comb += [self.o_reset.eq(legs[-2]), self.o_linked.eq(~legs[-1])]
        return m
