# amaranth: UnusedElaboratable=no
"""The core for Amaranth designs."""

from amaranth import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.ports import forward
from stochadc.model.compiler import PlanLike
from stochadc.model.plan import Plan

from .core import Core

_STREAMED = ("i_valid", "i_bits", "o_valid", "o_code", "o_clipped")


def beat_layout(plan: Plan) -> data.StructLayout:
    """One clock's results, with lane 0 the earliest sample."""
    lanes = plan.lanes
    return data.StructLayout({"code": data.ArrayLayout(plan.code_bits, lanes), "clipped": data.ArrayLayout(1, lanes)})


class StreamCore(wiring.Component):
    """`Core` with streams: `i.payload[lane]` is a comparator word, and `o.payload` has the `beat_layout`.

    A converter cannot wait, so both streams are always ready and `wiring.connect` refuses a sink that can stall.
    A calibrated core's other ports keep their names.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, source: PlanLike) -> None:
        self._core = core = Core(source)
        self.plan, self.latency = core.plan, core.latency
        self._others = {name: member for name, member in core.signature.members.items() if name not in _STREAMED}
        words = data.ArrayLayout(self.plan.comparators, self.plan.lanes)
        super().__init__(
            {
                "i": In(stream.Signature(words, always_ready=True)),
                "o": Out(stream.Signature(beat_layout(self.plan), always_ready=True)),
                **self._others,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.d.comb += [
            core.i_valid.eq(self.i.valid),
            core.i_bits.eq(self.i.payload),
            self.o.valid.eq(core.o_valid),
            self.o.payload.code.eq(core.o_code),
            self.o.payload.clipped.eq(core.o_clipped),
        ]
        forward(m, self, core, self._others)
        return m
