"""The core inside an Amaranth design: its stream feeds a filter that averages four codes. The chip is simulated."""

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from stochadc.hdl.stream_core import StreamCore
from stochadc.model.chip import Chip
from stochadc.model.words import to_integers

AVERAGED = 4


class AveragingConverter(wiring.Component):
    """Comparator words in; out, the sum of every four codes."""

    def __init__(self, spec: str) -> None:
        self.core = StreamCore(spec)
        sums = stream.Signature(range(AVERAGED * self.core.plan.max_code + 1), always_ready=True)
        super().__init__({"i": In(self.core.i.signature.flip()), "o": Out(sums)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        wiring.connect(m, wiring.flipped(self.i), core.i)
        phase, code = Signal(range(AVERAGED)), core.o.payload.code[0]
        m.d.sync += self.o.valid.eq(core.o.valid & (phase == AVERAGED - 1))
        with m.If(core.o.valid):
            m.d.sync += [phase.eq(phase + 1), self.o.payload.eq(self.o.payload + code)]
            with m.If(phase == 0):
                m.d.sync += self.o.payload.eq(code)
        return m


def main() -> None:
    design = AveragingConverter("16x8")
    plan, inputs = design.core.plan, [0.3, 0.5, 0.7]
    words = to_integers(Chip.draw(plan, seed=1, noise=0.02).sample(np.repeat(inputs, AVERAGED)))

    async def send(context: SimulatorContext) -> None:
        context.set(design.i.valid, 1)
        for word in words:
            context.set(design.i.payload[0], word)
            await context.tick()
        context.set(design.i.valid, 0)

    async def receive(context: SimulatorContext) -> None:
        for volts in inputs:
            (total,) = await context.tick().sample(design.o.payload).until(design.o.valid)
            print(f"{volts:.3f} V in, {plan.volts(total / AVERAGED):.3f} V out")

    simulator = Simulator(design)
    simulator.add_clock(10e-9)
    simulator.add_testbench(send)
    simulator.add_testbench(receive)
    simulator.run()


if __name__ == "__main__":
    main()
