# amaranth: UnusedElaboratable=no
"""Counting how often each index occurs, at one sample a clock, in a RAM that takes several clocks to update."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.compressor import add_up
from stochadc.hdl.logic.delay import any_in_groups, delayed
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.heap import Heap, Layout
from stochadc.hdl.logic.pipeline import Pipeline, Stage
from stochadc.hdl.logic.ram import Ram

_WEIGHT_BITS = 5  # enough for an adder of 28 clocks


class _Merger(Stage):
    """Holds each sample for `reach` clocks, during which later samples of its index only add to its weight.

    So two updates of one bin always leave more than `reach` clocks apart.
    """

    i_count: Signal
    i_index: Signal
    o_update: Signal
    o_index: Signal
    o_weight: Signal

    def __init__(self, fabric: Fabric, *, index_bits: int, reach: int) -> None:
        pipeline, i_count, i_index = Pipeline(fabric), Signal(), Signal(index_bits)
        m, index = pipeline.m, pipeline.hold("index", i_index)
        pipeline.wait_until(reach + 4)
        o_index = pipeline.fetch(index)
        counting = delayed(m, "counting", i_count)
        coming = Signal(reach)  # bit d: the sample has the index of the one d + 1 clocks before it
        for distance, earlier in enumerate(index.copies[1 : reach + 1]):
            m.d.sync += coming[distance].eq(counting & ~any_in_groups(m, f"differs{distance}", i_index ^ earlier, 2))
        repeats, waiting = delayed(m, "repeats", coming), Signal(reach + 1)
        # Only the sample just before is still undecided a clock ahead.
        merges = repeats[0] & waiting[0] | any_in_groups(m, "merges", coming[1:] & waiting[: reach - 1], 2)
        fresh = delayed(m, "counted", counting, 2) & ~merges
        m.d.sync += waiting.eq(Cat(fresh, waiting))
        weight = Value.cast(1)
        for distance in range(reach):
            grown = Signal(range(distance + 3), name=f"weight{distance}", reset_less=True)
            m.d.sync += grown.eq(weight + repeats[distance])
            weight = grown
        outputs = {"o_update": waiting[-1], "o_index": o_index, "o_weight": weight}
        super().__init__(pipeline, {"i_count": i_count, "i_index": i_index}, outputs)


class _Adder(Stage):
    """A bin's new value, registered: zero, or the old one plus a weight."""

    i_bin: Signal
    i_weight: Signal
    i_clear: Signal
    o_bin: Signal

    def __init__(self, fabric: Fabric, *, width: int) -> None:
        pipeline, i_bin, i_weight, i_clear = Pipeline(fabric), Signal(width), Signal(_WEIGHT_BITS), Signal()
        clear = pipeline.hold("clear", i_clear)
        terms = Heap(Layout((*range(width), *range(_WEIGHT_BITS))), pipeline.hold("terms", Cat(i_bin, i_weight)))
        # The way from the block RAM takes most of a clock.
        pipeline.wait_until(1)
        total = add_up(pipeline, "sum", terms, width=width, waiting_bits=4 * width)
        pipeline.spend()
        result = pipeline.hold("result", pipeline.fetch(total) & ~pipeline.fetch(clear).replicate(width))
        pipeline.close_cycle()
        inputs = {"i_bin": i_bin, "i_weight": i_weight, "i_clear": i_clear}
        super().__init__(pipeline, inputs, {"o_bin": pipeline.fetch(result)})


class Histogram(wiring.Component):
    """Each clock, `i_count` adds one to bin `i_index` or `i_clear` empties it.

    Once `i_index` has held for `read_clocks` with neither of those, `o_bin` shows its bin. With no update under way,
    it follows `i_index` by `latency` clocks.
    """

    i_index: Signal
    i_count: Signal
    i_clear: Signal
    o_bin: Signal

    def __init__(self, fabric: Fabric, *, bins: int, width: int) -> None:
        self._adder = _Adder(fabric.shallowest, width=width)
        self._round_trip = Ram.latency + self._adder.latency
        self._merger = _Merger(fabric, index_bits=(bins - 1).bit_length(), reach=self._round_trip)
        assert len(self._merger.o_weight) <= _WEIGHT_BITS
        self._ram = Ram(depth=bins, width=width)
        self.latency = self._merger.latency + Ram.latency
        self.read_clocks = self._merger.latency + self._round_trip + Ram.latency + 1
        super().__init__({"i_index": In(range(bins)), "i_count": In(1), "i_clear": In(1), "o_bin": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m, merger, ram, adder = Module(), self._merger, self._ram, self._adder
        m.submodules.merger, m.submodules.ram, m.submodules.adder = merger, ram, adder
        clear = delayed(m, "clear", self.i_clear, merger.latency)
        m.d.comb += [
            merger.i_count.eq(self.i_count),
            merger.i_index.eq(self.i_index),
            ram.i_read_address.eq(merger.o_index),
            adder.i_bin.eq(ram.o_read_data),
            adder.i_weight.eq(delayed(m, "weight", merger.o_weight, Ram.latency, reset_less=True)),
            adder.i_clear.eq(delayed(m, "clearing", clear, Ram.latency)),
            ram.i_write.eq(delayed(m, "write", merger.o_update | clear, self._round_trip)),
            ram.i_write_address.eq(delayed(m, "address", merger.o_index, self._round_trip, reset_less=True)),
            ram.i_write_data.eq(adder.o_bin),
            self.o_bin.eq(ram.o_read_data),
        ]
        return m
