"""The two pins of the RC source."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.counter import Counter

# While `driven` is low the pins float, and the user's own signal has the input.
RC_PINS = data.StructLayout({"charge": 1, "shift": 1, "driven": 1})
# In time constants: what is then left of any earlier voltage is under 25 µV.
SETTLING = 12


class RcSource(wiring.Component):
    """While `i_run` is high: empties the capacitor for at least `settle_clocks`, and then charges it."""

    i_run: Signal
    i_shifted: Signal
    o_pins: data.View

    def __init__(self, *, settle_clocks: int) -> None:
        self._counter = Counter(settle_clocks.bit_length())
        super().__init__({"i_run": In(1), "i_shifted": In(1), "o_pins": Out(RC_PINS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.waited = waited = self._counter
        m.d.comb += [waited.i_clear.eq(~self.i_run), waited.i_count.eq(1)]
        m.d.sync += [
            self.o_pins.driven.eq(self.i_run),
            self.o_pins.shift.eq(self.i_shifted),
            self.o_pins.charge.eq(self.i_run & waited.o_overflow),
        ]
        return m
