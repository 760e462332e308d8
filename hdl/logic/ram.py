"""The one kind of RAM that calibration uses."""

from amaranth import Cat, ClockSignal, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from .shared_modules import SharedModules


class Ram(wiring.Component):
    """One write port, `readers` read ports with registered outputs, and no initial contents.

    The read ports are concatenated. Users never rely on a word that they have not written, nor on one that is read in
    the clock of its write.
    """

    latency = 2

    i_write: Signal
    i_write_address: Signal
    i_write_data: Signal
    i_read_address: Signal
    o_read_data: Signal

    def __init__(self, *, depth: int, width: int, readers: int = 1) -> None:
        self._depth, self._readers = depth, readers
        super().__init__(
            {
                "i_write": In(1),
                "i_write_address": In(range(depth)),
                "i_write_data": In(width),
                "i_read_address": In(readers * (depth - 1).bit_length()),
                "o_read_data": Out(readers * width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, width, address_bits = Module(), len(self.i_write_data), len(self.i_write_address)
        if isinstance(platform, SharedModules):
            # Amaranth's own memories always have initial contents, which an ASIC flow would refuse or silently drop.
            m.submodules.storage = platform.instance(
                "ram",
                p_DEPTH=self._depth,
                p_ADDRESS_BITS=address_bits,
                p_WIDTH=width,
                p_READERS=self._readers,
                i_clk=ClockSignal(),
                i_write=self.i_write,
                i_write_address=self.i_write_address,
                i_write_data=self.i_write_data,
                i_read_address=self.i_read_address,
                o_read_data=self.o_read_data,
            )
            return m
        m.submodules.words = words = Memory(shape=width, depth=self._depth, init=[], attrs={"no_rw_check": 1})
        writer, readers = words.write_port(), [words.read_port() for _ in range(self._readers)]
        output = Signal.like(self.o_read_data, reset_less=True)
        m.d.sync += output.eq(Cat(reader.data for reader in readers))
        m.d.comb += [
            writer.en.eq(self.i_write),
            writer.addr.eq(self.i_write_address),
            writer.data.eq(self.i_write_data),
            Cat(reader.addr for reader in readers).eq(self.i_read_address),
            self.o_read_data.eq(output),
        ]
        return m
