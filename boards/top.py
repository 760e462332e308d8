"""The shared design on a board's pins."""

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal, Value
from amaranth.build import Attrs, Pins, Platform, Resource
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from .catalog import Board
from .gateware.design import BoardDesign
from .pll import FILE, Pll

# An iCE40's block RAM reads as zeros for its first 3 µs. This many clocks are longer at any speed that its PLL gives.
_RESET_CLOCKS = 1 << 12


def used_resources(platform: Platform) -> list[Resource]:
    names = [(platform.default_clk, 0), ("uart", 0), ("led", 0), ("led", 1)]
    return [platform.lookup(*name) for name in names]


class BoardTop(Elaboratable):
    """LED 0 is lit once the design runs, and LED 1 while it captures or replies.

    Without a PLL the design takes the platform's own clock and reset.
    """

    def __init__(self, board: Board, design: BoardDesign, *, pll: Pll | None, pins: list[str]) -> None:
        self._board, self._design, self._pll, self._pins = board, design, pll, pins

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.submodules.design = design = self._design
        if self._pll:
            self._add_clock(m, platform, self._pll)
        uart = platform.request("uart", dir="-")
        m.d.comb += design.i_rx.eq(_read(m, "rx", uart.rx))
        _drive(m, "tx", uart.tx, design.o_tx)
        _drive(m, "running", platform.request("led", 0, dir="-"), ~ResetSignal(allow_reset_less=True))
        _drive(m, "busy", platform.request("led", 1, dir="-"), design.o_busy)
        if self._pins:
            pins = Pins(" ".join(self._pins), dir="i")
            platform.add_resources([Resource("comparators", 0, pins, Attrs(**self._board.pin_attributes))])
            m.d.comb += design.i_pins.eq(_read(m, "comparators", platform.request("comparators", dir="-")))
        return m

    def _add_clock(self, m: Module, platform: Platform, pll: Pll) -> None:
        m.domains += [ClockDomain("sync"), ClockDomain("power_on", reset_less=True, local=True)]
        oscillator = platform.request(platform.default_clk, dir="-")
        reference = oscillator.io if self._board.pll_takes_pad else _read(m, "oscillator", oscillator)
        locked, settled, waited = Signal(), Signal(), Signal(range(_RESET_CLOCKS + 1))
        platform.add_file(FILE, pll.verilog)
        m.submodules.pll = Instance("pll", i_clock_in=reference, o_clock_out=ClockSignal(), o_locked=locked)
        m.submodules.lock = FFSynchronizer(locked, settled, o_domain="power_on")
        m.d.comb += [ClockSignal("power_on").eq(ClockSignal()), ResetSignal().eq(~waited[-1])]
        with m.If(~settled):
            m.d.power_on += waited.eq(0)
        with m.Elif(~waited[-1]):
            m.d.power_on += waited.eq(waited + 1)


def _read(m: Module, name: str, port: io.PortLike) -> Value:
    m.submodules[name] = buffer = io.Buffer("i", port)
    return buffer.i


def _drive(m: Module, name: str, port: io.PortLike, value: Value) -> None:
    m.submodules[name] = buffer = io.Buffer("o", port)
    m.d.comb += buffer.o.eq(value)
