"""A FIFO between two clocks, pipelined for a fast clock."""

from amaranth import Array, Cat, ClockDomain, ClockSignal, DomainRenamer, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import AsyncFFSynchronizer, FFSynchronizer
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import flags
from stochadc.hdl.logic.pipeline import LUT_LEVEL_SUFFIX

_WORDS_IN_A_LUT = 16
_MOST_BANKS = 4


class _Pointer(wiring.Component):
    """Counts in Gray code, a step whenever `i_wanted` is high, until it reaches `i_limit` from the other clock."""

    i_wanted: Signal
    i_limit: Signal
    o_free: Signal
    o_step: Signal
    o_gray: Signal
    o_address: Signal
    o_limit: Signal

    def __init__(self, bits: int, *, lead: int) -> None:
        """`lead` is added to the limit, in Gray code by XOR."""
        self._lead = lead
        outputs = {"o_gray": Out(bits), "o_address": Out(bits - 1), "o_limit": Out(bits)}
        super().__init__({"i_wanted": In(1), "i_limit": In(bits), "o_free": Out(1), "o_step": Out(1), **outputs})

    def elaborate(self, platform: object) -> Module:
        m, bits = Module(), len(self.o_gray)
        m.submodules.limit = FFSynchronizer(self.i_limit, self.o_limit, reset_less=False)
        ahead = Signal(bits, init=2)
        following = Signal(bits, init=1)
        # Both places are compared a clock early, so that a step comes straight from two registers.
        stopped = Signal(init=not self._lead)
        limit = self.o_limit ^ self._lead
        here, there = flags("here", "there")
        m.submodules[f"compare{LUT_LEVEL_SUFFIX}"] = compare = Module()
        compare.d.comb += [here.eq(self.o_gray == limit), there.eq(following == limit)]
        m.d.sync += stopped.eq(Mux(self.o_step, there, here))
        m.d.comb += [self.o_free.eq(~stopped), self.o_step.eq(self.i_wanted & ~stopped), self.o_address.eq(ahead)]
        with m.If(self.o_step):
            m.d.sync += [ahead.eq(ahead + 1), following.eq(ahead ^ ahead[1:]), self.o_gray.eq(following)]
        return m


class CrossingFifo(wiring.Component):
    """Is written in the `sync` domain and read in the `bus` domain. The `sync` reset empties it.

    It holds `depth` words, and up to three more on their way out. `i_write` stores `i_word` if there is room, which
    `o_stored` tells at once. `o_word` stays until `i_ready` takes it, and is zero unless `o_valid`. `o_level`
    is the number of words held, a few clocks late.
    """

    i_write: Signal
    i_word: Signal
    o_stored: Signal
    o_valid: Signal
    i_ready: Signal
    o_word: Signal
    o_level: Signal

    def __init__(self, *, width: int, depth: int, in_luts: bool = False) -> None:
        self._depth, self._in_luts = depth, in_luts
        super().__init__(
            {
                **{"i_write": In(1), "i_word": In(width), "o_stored": Out(1)},
                **{"o_valid": Out(1), "i_ready": In(1), "o_word": Out(width), "o_level": Out(depth.bit_length())},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bits = Module(), self._depth.bit_length()
        m.domains.reading = reading = ClockDomain("reading", local=True)
        m.d.comb += reading.clk.eq(ClockSignal("bus"))
        m.submodules.emptying = AsyncFFSynchronizer(ResetSignal(), reading.rst, o_domain="bus")
        writer, reader = _Pointer(bits, lead=0b11 << bits - 2), _Pointer(bits, lead=0)
        # Mapped on their own, so that synthesis does not let them grow as deep as the deepest logic elsewhere.
        m.submodules[f"writer{LUT_LEVEL_SUFFIX}"] = writer
        m.submodules[f"reader{LUT_LEVEL_SUFFIX}"] = DomainRenamer("reading")(reader)
        # A word that was fetched while the sink stalled waits aside, so that `i_ready` never reaches the RAM.
        fetching, fetched = flags("fetching", "fetched")
        flowing = Signal(init=1)
        word = self._store(m, writer, reader, advance=flowing)
        aside = Signal.like(self.i_word, reset_less=True)
        m.d.comb += [
            writer.i_wanted.eq(self.i_write),
            writer.i_limit.eq(reader.o_gray),
            self.o_stored.eq(writer.o_step),
            reader.i_wanted.eq(flowing),
            reader.i_limit.eq(writer.o_gray),
            self.o_valid.eq((~flowing | fetched) & ~reading.rst),
            self.o_word.eq(Mux(flowing, Mux(fetched, word, 0), aside)),
        ]
        m.d.reading += flowing.eq(flowing & ~fetched | self.i_ready)
        with m.If(flowing):
            m.d.reading += [fetching.eq(reader.o_step), fetched.eq(fetching)]
            m.d.bus += aside.eq(word)

        written = Signal(bits)
        taken = Signal(bits)
        leaving = Signal()
        m.d.reading += [
            written.eq(_from_gray(reader.o_limit)),
            leaving.eq(self.o_valid & self.i_ready),
            taken.eq(taken + leaving),
            self.o_level.eq(written - taken),
        ]
        return m

    def _store(self, m: Module, writer: _Pointer, reader: _Pointer, *, advance: Value) -> Value:
        """The word at the reader's address, two clocks of `advance` later."""
        # A LUT holds 16 words. Banks of them are chosen between in a clock of their own.
        banks = min(_MOST_BANKS, -(-self._depth // _WORDS_IN_A_LUT)) if self._in_luts else 1
        bank_bits, attrs = banks.bit_length() - 1, {"ram_style": "distributed"} if self._in_luts else {}
        outputs = []
        for bank in range(banks):
            words = Memory(shape=len(self.i_word), depth=self._depth // banks, init=[], attrs=attrs)
            m.submodules[f"words{bank}"] = words
            write = words.write_port()
            read = words.read_port(domain="bus")
            m.d.comb += [
                # The next place is written whenever it is free, wanted or not. Only a step keeps the word.
                write.en.eq(writer.o_free & (writer.o_address[:bank_bits] == bank)),
                write.addr.eq(writer.o_address[bank_bits:]),
                write.data.eq(self.i_word),
                read.en.eq(advance),
                read.addr.eq(reader.o_address[bank_bits:]),
            ]
            outputs.append(read.data)
        chosen = Signal(bank_bits, reset_less=True)
        word = Signal.like(self.i_word, reset_less=True)
        with m.If(advance):
            m.d.bus += [chosen.eq(reader.o_address), word.eq(Array(outputs)[chosen])]
        return word


def _from_gray(gray: Value) -> Value:
    return Cat(gray[bit:].xor() for bit in range(len(gray)))
