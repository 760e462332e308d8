"""The one kind of RAM that calibration uses."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out


class Ram(wiring.Component):
    """One write port, one read port with a registered output, and no initial contents.

    Its users never rely on a word that they have not written, nor on one that is read in the clock of its write.
    """

    latency = 2

    i_write: Signal
    i_write_address: Signal
    i_write_data: Signal
    i_read: Signal
    i_read_address: Signal
    o_read_data: Signal

    def __init__(self, *, depth: int, width: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "i_write": In(1),
                "i_write_address": In(range(depth)),
                "i_write_data": In(width),
                "i_read": In(1),
                "i_read_address": In(range(depth)),
                "o_read_data": Out(width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = Memory(shape=len(self.o_read_data), depth=self._depth, init=[])
        writer, reader = words.write_port(), words.read_port()
        output = Signal.like(self.o_read_data, reset_less=True)
        m.d.sync += output.eq(reader.data)
        m.d.comb += [
            writer.en.eq(self.i_write),
            writer.addr.eq(self.i_write_address),
            writer.data.eq(self.i_write_data),
            reader.en.eq(self.i_read),
            reader.addr.eq(self.i_read_address),
            self.o_read_data.eq(output),
        ]
        return m
