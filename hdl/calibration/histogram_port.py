"""Reading the histogram of the last run."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.counter import Counter
from stochadc.hdl.logic.delay import delayed


class HistogramPort(wiring.Component):
    """Answers `i_read` after `latency` clocks: with `i_bin`, due a clock sooner, or with zero if not `i_ready`.

    It counts the highest index itself. No table entry needs that bin, and it would double a RAM of `2**k` words.
    """

    i_read: Signal
    i_index: Signal
    i_ready: Signal
    i_bin: Signal
    i_clear: Signal
    i_count_top: Signal
    o_valid: Signal
    o_count: Signal

    def __init__(self, *, top: int, width: int, latency: int) -> None:
        self._top, self.latency = top, latency
        super().__init__(
            {
                **{"i_read": In(1), "i_index": In(top.bit_length()), "i_ready": In(1), "i_bin": In(width)},
                **{"i_clear": In(1), "i_count_top": In(1), "o_valid": Out(1), "o_count": Out(width)},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.top = top = Counter(len(self.o_count))
        m.d.comb += [top.i_clear.eq(self.i_clear), top.i_count.eq(self.i_count_top)]
        asked = Cat(self.i_read, self.i_read & self.i_ready, self.i_index >= self._top)
        reading, ready, at_top = delayed(m, "asked", asked, self.latency - 1)
        m.d.sync += [
            self.o_valid.eq(reading),
            self.o_count.eq(Mux(at_top, top.o_value, self.i_bin) & ready.as_signed()),
        ]
        return m
