"""The shared design on a board's pins."""

from collections.abc import Mapping

from amaranth import Cat, ClockDomain, ClockSignal, Const, Elaboratable, Instance, Module, ResetSignal, Signal, Value
from amaranth.build import Attrs, DiffPairs, Pins, Platform, Resource
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from .catalog import Board
from .gateware.design import BoardDesign
from .pins import Wiring
from .pll import FILE, Pll

# An iCE40's block RAM reads as zeros for its first 3 µs. This many clocks are longer at any speed that its PLL gives.
_RESET_CLOCKS = 1 << 12


def used_resources(platform: Platform) -> list[Resource]:
    names = [(platform.default_clk, 0), ("uart", 0), ("led", 0), ("led", 1)]
    return [platform.lookup(*name) for name in names]


class BoardTop(Elaboratable):
    """LED 0 is lit once the design runs, and LED 1 while it captures or replies.

    The only reset is at power-on. The Arty's reset pin also follows the serial port's DTR, through jumper JP2, so
    using it would drop an uploaded table whenever the port is opened.
    """

    def __init__(self, board: Board, design: BoardDesign, *, pll: Pll | None, wiring: Wiring) -> None:
        self._board, self._design, self._pll, self._wiring = board, design, pll, wiring

    def elaborate(self, platform: Platform) -> Module:
        m, board, wiring = Module(), self._board, self._wiring
        m.submodules.design = design = self._design
        self._add_clock(m, platform)

        def added(name: str, pins: Pins | DiffPairs, attributes: Mapping[str, str]) -> io.PortLike:
            platform.add_resources([Resource(name, 0, pins, Attrs(**attributes))])
            return platform.request(name, dir="-")

        uart = platform.request("uart", dir="-")
        m.d.comb += design.i_rx.eq(_read(m, "rx", uart.rx))
        _drive(m, "tx", uart.tx, design.o_tx)
        _drive(m, "running", platform.request("led", 0, dir="-"), ~ResetSignal())
        _drive(m, "busy", platform.request("led", 1, dir="-"), design.o_busy)
        if board.held_high:
            _drive(m, "held_high", added("held_high", Pins(" ".join(board.held_high)), board.pin_attributes), Const(-1))
        if positives := " ".join(wiring.comparators):
            if wiring.negatives:
                port = added(
                    "comparators", DiffPairs(positives, " ".join(wiring.negatives), dir="i"), board.pair_attributes
                )
            else:
                port = added("comparators", Pins(positives, dir="i"), board.pin_attributes)
            m.d.comb += design.i_pins.eq(_read(m, "comparators", port))
        if wiring.rc:
            m.submodules.rc = rc = io.Buffer("o", added("rc", Pins(" ".join(wiring.rc)), board.pin_attributes))
            m.d.comb += [rc.o.eq(Cat(design.o_rc.charge, design.o_rc.shift)), rc.oe.eq(design.o_rc.driven)]
        return m

    def _add_clock(self, m: Module, platform: Platform) -> None:
        m.domains += [ClockDomain("sync"), ClockDomain("power_on", reset_less=True, local=True)]
        oscillator = platform.request(platform.default_clk, dir="-")
        locked, settled, waited = Signal(), Signal(), Signal(range(_RESET_CLOCKS + 1))
        if self._pll:
            reference = oscillator.io if self._board.pll_takes_pad else _read(m, "oscillator", oscillator)
            platform.add_file(FILE, self._pll.verilog)
            m.submodules.pll = Instance("pll", i_clock_in=reference, o_clock_out=ClockSignal(), o_locked=locked)
        else:
            m.d.comb += [ClockSignal().eq(_read(m, "oscillator", oscillator)), locked.eq(1)]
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
