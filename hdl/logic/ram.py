"""The one kind of RAM that calibration uses."""

from dataclasses import dataclass

from amaranth import ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out


@dataclass
class RamModule:
    """A platform on which every `Ram` is an instance of the Verilog module `name`, from `templates/ram.v`.

    Amaranth's own memories always have initial contents, which an ASIC flow would refuse or silently drop.
    """

    name: str
    used: bool = False


class Ram(wiring.Component):
    """One write port, one read port with a registered output, and no initial contents.

    Its users never rely on a word that they have not written, nor on one that is read in the clock of its write.
    """

    latency = 2

    i_write: Signal
    i_write_address: Signal
    i_write_data: Signal
    i_read_address: Signal
    o_read_data: Signal

    def __init__(self, *, depth: int, width: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "i_write": In(1),
                "i_write_address": In(range(depth)),
                "i_write_data": In(width),
                "i_read_address": In(range(depth)),
                "o_read_data": Out(width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, width = Module(), len(self.o_read_data)
        if isinstance(platform, RamModule):
            platform.used = True
            m.submodules.words = Instance(
                platform.name,
                p_DEPTH=self._depth,
                p_ADDRESS_BITS=len(self.i_read_address),
                p_WIDTH=width,
                i_clk=ClockSignal(),
                i_write=self.i_write,
                i_write_address=self.i_write_address,
                i_write_data=self.i_write_data,
                i_read_address=self.i_read_address,
                o_read_data=self.o_read_data,
            )
            return m
        m.submodules.words = words = Memory(shape=width, depth=self._depth, init=[], attrs={"no_rw_check": 1})
        writer, reader = words.write_port(), words.read_port()
        output = Signal.like(self.o_read_data, reset_less=True)
        m.d.sync += output.eq(reader.data)
        m.d.comb += [
            writer.en.eq(self.i_write),
            writer.addr.eq(self.i_write_address),
            writer.data.eq(self.i_write_data),
            reader.addr.eq(self.i_read_address),
            self.o_read_data.eq(output),
        ]
        return m
