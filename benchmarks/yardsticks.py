# amaranth: UnusedElaboratable=no
"""The circuits that a designer would otherwise write for an FPGA."""

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from stochadc.hdl.coarse import Coarse
from stochadc.hdl.families import FAMILIES
from stochadc.model.plan import Plan


def _register(m: Module, value: Value, clocks: int = 1) -> Value:
    for _ in range(clocks):
        copy = Signal(value.shape(), reset_less=True)
        m.d.sync += copy.eq(value)
        value = copy
    return value


def _adder_tree(m: Module, terms: list[Value], *, unregistered: int = 0) -> tuple[Value, int]:
    """The sum and its latency. Every level has a register, but for the first `unregistered` ones."""
    level = 0
    while len(terms) > 1:
        terms = [terms[k] + terms[k + 1] if k + 1 < len(terms) else terms[k] for k in range(0, len(terms), 2)]
        level += 1
        if level > unregistered:
            terms = [_register(m, term) for term in terms]
    return terms[0], max(0, level - unregistered)


class Direct(wiring.Component):
    """The paper's Fig. 6, pipelined: adder trees, multiplexers, a ROM of weights by Q, multipliers.

    Four bits are the fewest with which its weights are as accurate as with eight, on the benchmark's arrays.
    """

    def __init__(self, plan: Plan, *, weight_bits: int = 4) -> None:
        super().__init__({"i_bits": In(plan.comparators), "o_code": Out(plan.code_bits)})
        self._m = m = Module()
        levels, redundancy, window = plan.levels, plan.redundancy, plan.window
        weights, offsets, fraction_bits = self._tables(plan, weight_bits)

        trees = [_adder_tree(m, list(self.i_bits.word_select(i, redundancy)), unregistered=2) for i in range(levels)]
        coarse, coarse_latency = _adder_tree(m, list(self.i_bits[::redundancy]), unregistered=2)
        first = _register(m, Mux(coarse < window // 2, 0, coarse - window // 2)[: levels.bit_length()])
        first = _register(m, Mux(first > levels - window, levels - window, first)[: (levels - window).bit_length()])
        ready = max(coarse_latency + 2, trees[0][1])
        first, coarse = _register(m, first, ready - coarse_latency - 2), _register(m, coarse, ready - coarse_latency)
        counts = [_register(m, count[: redundancy.bit_length()], ready - latency) for count, latency in trees]

        planes = [Cat(count[bit] for count in counts).bit_select(first, window) for bit in range(len(counts[0]))]
        selected = [_register(m, Cat(plane[k] for plane in planes)) for k in range(window)]
        rows = [sum(weight << k * weight_bits for k, weight in enumerate(row.tolist())) for row in weights]
        row = self._rom(coarse, weight_bits * window, rows)
        total, latency = _adder_tree(
            m, [_register(m, count * row.word_select(k, weight_bits)) for k, count in enumerate(selected)]
        )
        width = max(plan.code_bits + fraction_bits + 2, int(np.abs(offsets).max()).bit_length() + 1)
        offset = self._rom(_register(m, coarse, latency + 1), signed(width), offsets.tolist())
        estimate = _register(m, (total + offset).shift_right(fraction_bits))
        m.d.sync += self.o_code.eq(Mux(estimate[-1], 0, Mux(estimate[plan.code_bits :].any(), -1, estimate)))
        self.latency = ready + latency + 4

    def _rom(self, address: Value, shape: object, rows: list[int]) -> Value:
        memory = Memory(shape=shape, depth=len(rows), init=rows)
        self._m.submodules += memory
        port = memory.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return _register(self._m, port.data)

    @staticmethod
    def _tables(plan: Plan, weight_bits: int) -> tuple[np.ndarray, np.ndarray, int]:
        """`w_k` and `w0` of eq. 31 for each Q, in codes."""
        ladder, coarse = plan.ladder, np.arange(plan.levels + 1)
        centres = ladder.levels[0] + ladder.spacing * (coarse - 0.5)
        first = np.clip(coarse - plan.window // 2, 0, plan.positions - 1)
        laws, where = ladder.decisions, (centres[:, None], first[:, None] + np.arange(plan.window))
        slopes = laws.slope(*where)
        information = plan.redundancy * (slopes * laws.pdf(*where)).sum(axis=1, keepdims=True)
        gains = slopes / information / plan.volts_per_code
        bits = int(np.floor(np.log2((2**weight_bits - 1) / gains.max())))
        weights = np.rint(gains * 2**bits).astype(int)
        expected = plan.redundancy * (weights * laws.cdf(*where)).sum(axis=1)
        offsets = ((centres - ladder.low) / plan.volts_per_code + 0.5) * 2**bits - expected
        return weights, np.rint(offsets).astype(int), bits

    def elaborate(self, platform: object) -> Module:
        return self._m


class TreeCounter(wiring.Component):
    """A full-adder tree over all the bits, with a register after every second layer, then one adder."""

    def __init__(self, width: int) -> None:
        super().__init__({"i_bits": In(width), "o_code": Out(width.bit_length())})
        self._m = m = Module()
        columns: list[list[Value]] = [list(self.i_bits)] + [[] for _ in range(len(self.o_code) - 1)]
        layers = 0
        while max(map(len, columns)) > 2 or layers % 2:
            following: list[list[Value]] = [[] for _ in range(len(columns) + 1)]
            for weight, bits in enumerate(columns):
                used = len(bits) // 3 * 3
                a, b, c = (Cat(bits[k:used:3]) for k in range(3))
                following[weight] += bits[used:] + list(self._wire(a ^ b ^ c))
                following[weight + 1] += list(self._wire(a & b | a & c | b & c))
            columns, layers = following[:-1], layers + 1
            if layers % 2 == 0:
                columns = [list(_register(m, Cat(bits))) for bits in columns]
        rows = [Cat(bits[row] if row < len(bits) else 0 for bits in columns) for row in (0, 1)]
        m.d.sync += self.o_code.eq(rows[0] + rows[1])
        self.latency = layers // 2 + 1

    def _wire(self, value: Value) -> Signal:
        signal = Signal(len(value))
        self._m.d.comb += signal.eq(value)
        return signal

    def elaborate(self, platform: object) -> Module:
        return self._m


class CompressorCounter(wiring.Component):
    """A ones counter from stochadc's own search over counters and carry chains. On some parts it beats the tree."""

    def __init__(self, width: int, family: str) -> None:
        super().__init__({"i_bits": In(width), "o_code": Out(width.bit_length())})
        self._counter = Coarse(FAMILIES[family].fabric, levels=width)
        self.latency = self._counter.latency

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.counter = counter = self._counter
        m.d.comb += [counter.i_bits.eq(self.i_bits), self.o_code.eq(counter.o_coarse)]
        return m
