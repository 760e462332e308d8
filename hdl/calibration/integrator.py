"""From the histogram of a ramp to table entries, with three adders and no multiplier or divider."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed
from stochadc.hdl.logic.settling_sum import settling_clocks, settling_sum
from stochadc.model.plan import Plan
from stochadc.model.run_rules import RunRules


class Integrator(wiring.Component):
    """While `i_run` is high it pulses `o_write` with an entry every `entry_clocks`, and then wants the next bin.

    An entry is `low + span × share`, where `share` is the part of the samples below the middle of the bin. Division
    yields `share` from its top bit down, and Horner's rule multiplies by each bit as it comes. Every register moves
    once a beat, which is long enough for the widest sum to settle.
    """

    i_run: Signal
    i_bin: Signal
    i_total: Signal
    i_low: Signal
    i_span: Signal
    o_write: Signal
    o_entry: Signal

    def __init__(self, plan: Plan, rules: RunRules, *, read_clocks: int) -> None:
        self._code_bits, self._fraction_bits = plan.code_bits, rules.fraction_bits
        self._product_bits = rules.ramp_bits + 2 + rules.fraction_bits + 1
        self._beat_clocks = settling_clocks(max(self._product_bits, rules.count_bits + 2)) + 3
        self._reading_beats = -(-read_clocks // self._beat_clocks) + 1
        self._beats = self._reading_beats + 3 + rules.fraction_bits + 1
        self.entry_clocks = self._beats * self._beat_clocks
        super().__init__(
            {
                "i_run": In(1),
                "i_bin": In(rules.count_bits),
                "i_total": In(rules.count_bits),
                "i_low": In(signed(rules.ramp_bits)),
                "i_span": In(rules.ramp_bits),
                "o_write": Out(1),
                "o_entry": Out(plan.code_bits + 1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        idle = delayed(m, "idle", ~self.i_run)
        phase = Signal(self._beat_clocks, init=1)
        step = Signal(self._beats, reset_less=True)
        beat = phase[-1]
        m.d.sync += phase.eq(Mux(idle, 1, phase.rotate_left(1)))
        with m.If(delayed(m, "stepping", ~self.i_run | phase[-2])):
            m.d.sync += step.eq(Mux(idle, 1, step.rotate_left(1)))
        to_middle, to_edge, start_product = step[self._reading_beats : self._reading_beats + 3]

        # Twice the number of samples so far. Adding the bin once reaches its middle, and again its upper edge.
        position = Signal(len(self.i_total) + 1, reset_less=True)
        advanced = settling_sum(m, "advanced", position, delayed(m, "bin", self.i_bin, reset_less=True))
        with m.If(delayed(m, "advance", ~self.i_run | phase[-2] & (to_middle | to_edge))):
            m.d.sync += position.eq(Mux(idle, 0, advanced))

        share_bit = self._divide(m, position, beat=beat, start=to_edge)
        self._scale(m, share_bit, beat=beat, start=start_product)
        m.d.sync += self.o_write.eq(beat & step[-1] & ~idle)
        return m

    def _divide(self, m: Module, position: Value, *, beat: Value, start: Value) -> Value:
        """The bits of `position / (2 × total)`, one a beat, by non-restoring division."""
        remainder = Signal(len(position) + 1, reset_less=True)
        subtract = ~remainder[-1]
        divisor = delayed(m, "divisor", Cat(0, self.i_total, 0) ^ subtract.replicate(len(remainder)), reset_less=True)
        # The carry that completes a negation goes in the place that doubling leaves free.
        following = settling_sum(m, "remainder", Cat(delayed(m, "carry", subtract), remainder[:-1]), divisor)
        with m.If(beat):
            m.d.sync += remainder.eq(Mux(start, position, following))
        return delayed(m, "share_bit", subtract)

    def _scale(self, m: Module, share_bit: Value, *, beat: Value, start: Value) -> None:
        product = Signal(self._product_bits, reset_less=True)
        addend = delayed(m, "addend", Cat(0, self.i_span & share_bit.replicate(len(self.i_span))), reset_less=True)
        following = settling_sum(m, "product", Cat(0, product[:-1]), addend)
        all_zeros = Signal(reset_less=True)
        all_ones = Signal(reset_less=True)
        with m.If(beat):
            m.d.sync += [
                # Half a code below `low`'s last bit makes the final truncation round.
                product.eq(Mux(start, Cat(1, self.i_low).as_signed(), following)),
                all_zeros.eq(start | all_zeros & ~share_bit),
                all_ones.eq(start | all_ones & share_bit),
            ]
        code = product[self._fraction_bits + 1 :]
        below = delayed(m, "below", all_zeros | code[-1] & ~all_ones)
        above = delayed(m, "above", all_ones | code[self._code_bits : -1].any())
        bits = (code[: self._code_bits] | above.replicate(self._code_bits)) & ~below.replicate(self._code_bits)
        m.d.sync += self.o_entry.eq(Cat(bits, below | above))
