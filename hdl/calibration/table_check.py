# amaranth: UnusedElaboratable=no
"""Holding a table against the built-in one while it is learned: for its gain and offset, and to judge it."""

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from stochadc.hdl.logic.delay import any_in_groups, delayed, flags
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.lookup import bit_columns, logic_lookup
from stochadc.hdl.logic.pipeline import Held, Pipeline, Stage
from stochadc.hdl.logic.settling_sum import PIECE_BITS, settling_sum
from stochadc.model.arrays import Bools, Ints
from stochadc.model.check_rules import WEIGHT_BITS, Tally
from stochadc.model.plan import Plan
from stochadc.model.run_rules import RunRules


class _Multiplier:
    """Adds `residual × weight` to each of several sums on every `take`, one bit of the weights in each clock."""

    def __init__(self, m: Module, residual: Value, *, take: Value, clear: Value) -> None:
        self._m, self._take, self._clear = m, take, clear
        self.widest = 0
        self._term = term = Signal(signed(len(residual) + WEIGHT_BITS - 1), name="term", reset_less=True)
        steps = Signal(WEIGHT_BITS)
        doubling, self._negated = delayed(m, "doubling", take | steps[: WEIGHT_BITS - 2].any()), steps[-1]
        # A weight's top bit counts against it, so the last term is inverted and a carry completes its negation.
        following = Cat(0, term[:-1]) ^ steps[-2].replicate(len(term))
        m.d.sync += [steps.eq(Cat(take, steps)), term.eq(Mux(take, residual, Mux(doubling, following, 0)))]

    def tally(self, name: str, weight: Value, *, width: int, start: int = 0) -> Value:
        """The sum, modulo `2**width`. Its carries are registered, and pass on while no term is due."""
        m, carry, pieces = self._m, self._negated, list[Value]()
        digits = Signal(WEIGHT_BITS, name=f"{name}_digits", reset_less=True)
        m.d.sync += digits.eq(Mux(self._take, weight, Cat(digits[1:], 1)))
        term = Cat(self._term, self._term[-1].replicate(width))
        for low in range(0, width, PIECE_BITS):
            bits = min(PIECE_BITS, width - low)
            piece = Signal(bits + 1, name=f"{name}{len(pieces)}", reset_less=True)
            # The carry enters from one more place on the right, so that synthesis makes one adder and not two.
            total = (Cat(1, piece[:-1]) + Cat(carry, term[low : low + bits]))[1:]
            with m.If(digits[0]):
                m.d.sync += piece.eq(Mux(self._clear, (start >> low) % (1 << bits), total))
            pieces.append(piece[:-1])
            carry = piece[-1]
        self.widest = max(self.widest, len(pieces))
        return Cat(pieces)


class TableCheck(Stage):
    """Takes each entry's `i_code` at `i_write`. `latency` clocks after the last, the outputs speak of the whole table.

    `o_low` and `o_span` are the ramp's ends that would have given it the built-in table's gain and offset, had it been
    made with `own_ramp`. `i_index` and `i_code` must hold for as long as the integrator holds them.
    """

    i_clear: Signal
    i_write: Signal
    i_index: Signal
    i_code: Signal
    o_low: Signal
    o_span: Signal
    o_plausible: Signal

    def __init__(self, fabric: Fabric, plan: Plan, rules: RunRules) -> None:
        pipeline, check = Pipeline(fabric), rules.check
        m, (clear, write) = pipeline.m, flags("i_clear", "i_write")
        i_index, i_code = Signal(plan.comparators.bit_length()), Signal(plan.code_bits)
        index = delayed(m, "index", i_index, reset_less=True)

        def constants(name: str, stride: int, rows: Bools) -> Value:
            """The row of the point that is nearest to the index, for rows that change only every `stride` indices."""
            starts = np.arange(0, plan.comparators + 1, stride)
            places = np.minimum(np.searchsorted(check.points, starts), len(check.points) - 1)
            return _looked_up(pipeline, name, index[stride.bit_length() - 1 :], rows[places])

        stride, residual_bits = check.points.step, plan.code_bits + 1
        built_in = constants("built_in", stride, bit_columns(-plan.absolute_table.table[check.points], residual_bits))
        residual = settling_sum(m, "residual", Cat(i_code, 0), built_in).as_signed()
        among_points = np.isin(np.arange(0, plan.comparators + 1, stride), check.points)
        fine, coarse = index[: stride.bit_length() - 1], index[stride.bit_length() - 1 :]
        is_point = _looked_up(pipeline, "is_point", coarse, among_points[:, None]) & delayed(m, "aligned", fine == 0)
        take = delayed(m, "take", write & is_point)
        multiplier = _Multiplier(m, residual, take=take, clear=clear)

        def weight(name: str, tally: Tally) -> Value:
            return constants(f"{name}_weight", check.zone_entries, bit_columns(tally.weights, WEIGHT_BITS))

        ends = {}
        for name, tally, own in zip(("low", "span"), check.fit, rules.own_ramp, strict=True):
            start = (own << tally.shift) + (1 << tally.shift) // 2
            total = multiplier.tally(name, weight(name, tally), width=tally.shift + rules.ramp_bits, start=start)
            ends[f"o_{name}"] = total[tally.shift :]

        def beyond(name: str, tally: Tally, weight: Value) -> Value:
            # A residual that could overflow the sum is beyond the peak, and fails for that.
            width = max(tally.shift + 1, _bits(tally.weights * check.peak)) + 1
            whole = multiplier.tally(name, weight, width=width)[tally.shift :]
            return any_in_groups(m, f"{name}_beyond", whole[:-1] ^ whole[1:], 3)

        each = int(check.distance.weights[0])
        sized = Mux(residual[-1], Const(-each, WEIGHT_BITS), Const(each, WEIGHT_BITS))
        faults = [beyond(f"shape{k}", shape, weight(f"shape{k}", shape)) for k, shape in enumerate(check.shapes)]
        faults.append(beyond("distance", check.distance, sized))
        peaked = Signal(reset_less=True)
        outlier = delayed(m, "outlier", Cat(residual > check.peak, residual < -check.peak)).any()
        m.d.sync += peaked.eq(~clear & (peaked | take & outlier))
        plausible = delayed(m, "plausible", ~delayed(m, "faults", Cat(*faults, peaked)).any())

        # The take, the weights' bits, the carries, and the three registers of the verdict.
        pipeline.time = 1 + WEIGHT_BITS + multiplier.widest + 3, 0
        inputs = {"i_clear": clear, "i_write": write, "i_index": i_index, "i_code": i_code}
        super().__init__(pipeline, inputs, ends | {"o_plausible": plausible})


def _bits(terms: Ints) -> int:
    return int(np.abs(terms).sum()).bit_length()


def _looked_up(pipeline: Pipeline, name: str, address: Value, rows: Bools) -> Value:
    """`rows[address]` from a register, some clocks after the address has changed."""
    pipeline.time = 0, 0
    row = logic_lookup(pipeline, name, Held(f"{name}_address", 0, [address]), rows)
    pipeline.close_cycle()
    return pipeline.fetch(row)
