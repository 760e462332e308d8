# amaranth: UnusedElaboratable=no
"""The yardstick in standard cells: the ones counter that a chip designer would build, with no logic of stochadc."""

from bisect import insort
from itertools import count

from amaranth import Cat, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.logic.liberty.cells import INPUT_DELAY
from stochadc.hdl.synthesis.cells import CellSynthesis, measure_cells
from stochadc.model.plan import Plan


class CellCounter(wiring.Component):
    """The fewest adder cells that can count, each adding the earliest bits of its column.

    Bits are registered only when no adder fits in what is left of the period. The delays here are estimates, so
    `best_counter` tries several values of `stretch`, which scales the period.
    """

    def __init__(self, plan: Plan, stretch: float = 1.0) -> None:
        width, backend = plan.comparators, plan.spec.backend
        super().__init__({"i_bits": In(width), "o_code": Out(width.bit_length())})
        library, numbers = read_liberty(backend.liberty), count(width)
        full, flip_flop = library.full_adder, library.flip_flop
        load = max(map(full.capacitance, full.inputs)) + library.wire(1)
        slew = full.slew(library.typical_slew, load)
        deadline = stretch * 1000 / backend.mhz - flip_flop.setup(library.typical_slew, slew)
        launch = flip_flop.delay(library.typical_slew, load)
        adders = {3: full, 2: library.half_adder}
        delays = {size: [cell.delay(slew, load, output=pin) for pin in cell.outputs] for size, cell in adders.items()}

        # Bits are numbered, the inputs first. A column holds each bit's time and number, earliest first.
        columns: list[list[tuple[float, int]]] = [[] for _ in self.o_code]
        columns[0] = [(INPUT_DELAY, bit) for bit in range(width)]
        # A column that gets an even number of bits needs one half adder, which is best spent on its earliest.
        owes_half = [(width >> weight) % 2 == 0 for weight in range(len(columns))]
        self._steps: list[tuple[list[int], list[int]]] = []  # the inputs and outputs of each adder and flip-flop
        self.latency = self.flip_flops = 0
        while not self.latency or max(map(len, columns)) > 1:
            before = len(self._steps)
            for weight, bits in enumerate(columns):
                while len(bits) >= (size := 3 - owes_half[weight]) and bits[size - 1][0] + max(delays[size]) < deadline:
                    taken, results = [bits.pop(0) for _ in range(size)], [next(numbers), next(numbers)]
                    self._steps.append(([bit for _, bit in taken], results))
                    for column, delay, bit in zip(columns[weight : weight + 2], delays[size], results, strict=True):
                        insort(column, (taken[-1][0] + delay, bit))
                    owes_half[weight] = False
            if self.latency and len(self._steps) == before:
                raise ValueError("not one adder fits between two registers")
            for bits in columns:
                held = [next(numbers) for _ in bits]
                self._steps += [([bit], [copy]) for (_, bit), copy in zip(bits, held, strict=True)]
                bits[:] = [(launch, copy) for copy in held]
            self.latency += 1
            self.flip_flops += sum(map(len, columns))
        self._result = [bits[0][1] for bits in columns]

    def elaborate(self, platform: object) -> Module:
        m, bits = Module(), dict[int, Value](enumerate(self.i_bits))
        for inputs, outputs in self._steps:
            bits |= {bit: Signal(name=f"bit{bit}", reset_less=True) for bit in outputs}
            if len(inputs) == 1:
                m.d.sync += bits[outputs[0]].eq(bits[inputs[0]])
            else:
                pins = {f"i_{pin}": bits[bit] for pin, bit in zip("abc", inputs, strict=False)}
                kind = "top__full_adder" if len(inputs) == 3 else "top__half_adder"
                m.submodules += Instance(kind, **pins, o_sum=bits[outputs[0]], o_carry=bits[outputs[1]])
        m.d.comb += self.o_code.eq(Cat(bits[bit] for bit in self._result))
        return m


def best_counter(plan: Plan) -> CellSynthesis:
    """The smallest counter that meets the plan's clock, found by bisection over its number of registers."""
    counters = {each.flip_flops: each for each in (CellCounter(plan, percent / 100) for percent in range(130, 94, -1))}
    candidates, met = [counters[flip_flops] for flip_flops in sorted(counters)], []
    while candidates:
        middle = len(candidates) // 2
        if (result := measure_cells(candidates[middle], plan)).met:
            met.append(result)
        # Once the clock takes buffers or larger cells, they cost more than the registers that they save.
        library, counts = result.netlist.library, result.cell_counts
        plain = set(counts) <= {library.full_adder.name, library.half_adder.name, library.flip_flop.name}
        candidates = candidates[:middle] if result.met and plain else candidates[middle + 1 :]
    return min(met, key=lambda result: result.area_um2)
