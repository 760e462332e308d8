"""The `data` register: the queue's beats, one sample at a time."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed, selected, selection_clocks


class SampleReader(wiring.Component):
    """Shows one lane of the beat at the head of the queue. `i_taken` moves on a lane, and after the last pops the beat.

    The outputs are zero unless `o_valid`, and are right `latency` clocks after `i_taken`.
    """

    i_polled: Signal
    i_valid: Signal
    i_codes: Signal
    i_clipped: Signal
    i_gap: Signal
    i_taken: Signal
    o_pop: Signal
    o_valid: Signal
    o_code: Signal
    o_clipped: Signal
    o_gap: Signal

    def __init__(self, *, lanes: int, code_bits: int) -> None:
        # The pop, the head's change, the register after the queue, and the choice of a lane.
        self.latency = 3 + selection_clocks(lanes)
        super().__init__(
            {
                **{"i_polled": In(1), "i_valid": In(1), "i_codes": In(lanes * code_bits), "i_clipped": In(lanes)},
                **{"i_gap": In(1), "i_taken": In(1), "o_pop": Out(1)},
                **{"o_valid": Out(1), "o_code": Out(code_bits), "o_clipped": Out(1), "o_gap": Out(1)},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, lanes, code_bits = Module(), len(self.i_clipped), len(self.o_code)
        lane = Signal(range(lanes))
        m.d.sync += self.o_pop.eq(self.i_taken & (lane == lanes - 1))
        with m.If(self.o_pop | ~self.i_polled):
            m.d.sync += lane.eq(0)
        with m.Elif(self.i_taken):
            m.d.sync += lane.eq(lane + 1)
        samples = [
            Cat(self.i_codes.word_select(k, code_bits), self.i_clipped[k], self.i_gap if k == 0 else 0, self.i_valid)
            for k in range(lanes)
        ]
        held = [delayed(m, f"sample{k}", Mux(self.i_polled, sample, 0)) for k, sample in enumerate(samples)]
        m.d.comb += Cat(self.o_code, self.o_clipped, self.o_gap, self.o_valid).eq(selected(m, "sample", held, lane))
        return m
