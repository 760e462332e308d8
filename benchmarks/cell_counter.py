"""The yardstick in standard cells: the ones counter that a chip designer would build, with no logic of stochadc."""

from bisect import insort
from itertools import count

from amaranth import Cat, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.logic.liberty.cells import INPUT_DELAY
from stochadc.model.plan import Plan


class CellCounter(wiring.Component):
    """The fewest adder cells that can count, each adding the earliest bits of its column.

    Bits are registered only when no adder fits in what is left of the period. The delays here are estimates, so the
    benchmark tries several values of `stretch`, which scales the period, and keeps the smallest that meets the clock.
    """

    def __init__(self, plan: Plan, stretch: float = 1.0) -> None:
        width, backend = plan.comparators, plan.spec.backend
        super().__init__({"i_bits": In(width), "o_code": Out(width.bit_length())})
        self._m = m = Module()
        library, serial = read_liberty(backend.liberty), count()
        full, flip_flop = library.full_adder, library.flip_flop
        load = max(map(full.capacitance, full.inputs)) + library.wire(1)
        slew = full.slew(library.typical_slew, load)
        deadline = stretch * 1000 / backend.mhz - flip_flop.setup(library.typical_slew, slew)
        adders = {3: ("full_adder", full), 2: ("half_adder", library.half_adder)}

        columns: list[list[tuple[float, int, Value]]] = [[] for _ in self.o_code]
        columns[0] = [(INPUT_DELAY, next(serial), bit) for bit in self.i_bits]
        # A column that gets an even number of bits needs one half adder, which is best spent on its earliest.
        owes_half = [(width >> weight) % 2 == 0 for weight in range(len(columns))]
        self.latency = self.flip_flops = 0
        while not self.latency or max(map(len, columns)) > 1:
            before = next(serial)
            for weight, bits in enumerate(columns):
                while len(bits) >= (size := 2 if owes_half[weight] else 3):
                    (kind, cell), taken = adders[size], bits[:size]
                    times = [taken[-1][0] + cell.delay(slew, load, output=pin) for pin in cell.outputs]
                    if max(times) > deadline:
                        break
                    del bits[:size]
                    results = Signal(name="sum"), Signal(name="carry")
                    pins = {f"i_{pin}": bit for pin, (_, _, bit) in zip("abc", taken, strict=False)}
                    m.submodules += Instance(f"top__{kind}", **pins, o_sum=results[0], o_carry=results[1])
                    for column, time, bit in zip(columns[weight : weight + 2], times, results, strict=True):
                        insort(column, (time, next(serial), bit))
                    owes_half[weight] = False
            if self.latency and next(serial) == before + 1:
                raise ValueError("not one adder fits between two registers")
            for bits in columns:
                held = Signal(len(bits), reset_less=True)
                m.d.sync += held.eq(Cat(bit for _, _, bit in bits))
                bits[:] = [(flip_flop.delay(library.typical_slew, load), next(serial), bit) for bit in held]
            self.latency += 1
            self.flip_flops += sum(map(len, columns))
        m.d.comb += self.o_code.eq(Cat(bits[0][2] for bits in columns))

    def elaborate(self, platform: object) -> Module:
        return self._m
