"""Marking the last beat of each packet."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import any_in_groups, delayed
from stochadc.hdl.logic.settling_sum import PIECE_BITS, settling_clocks, settling_sum

_FAST_BITS = 3
_BLOCK = 1 << _FAST_BITS
_SORTING_CLOCKS = 3  # to tell whether a length is zero, one, or within a block


def restart_clocks(length_bits: int) -> int:
    """From `i_restart` until the count starts anew."""
    return max(settling_clocks(length_bits + _FAST_BITS), _SORTING_CLOCKS)


class PacketCounter(wiring.Component):
    """`o_last` is high for every `i_length`-th beat that is `i_kept`, or never if that is zero. Up to 30 bits wide.

    Only the lowest bits count every beat. The others count blocks of beats, one block ahead, so a borrow has a whole
    block's time to reach their sign.
    """

    i_length: Signal
    i_restart: Signal
    i_kept: Signal
    o_last: Signal

    def __init__(self, length_bits: int) -> None:
        super().__init__({"i_length": In(length_bits), "i_restart": In(1), "i_kept": In(1), "o_last": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, length, width = Module(), self.i_length, len(self.i_length) + _FAST_BITS
        # The beats before the last, less two blocks: its sign says whether the next block is the final one.
        start = settling_sum(m, "start", Cat(length, Const(0, _FAST_BITS)), Const(-1 - 2 * _BLOCK, width))
        small = delayed(m, "small", ~any_in_groups(m, "large", Cat(length[_FAST_BITS + 1 :], 0), 4))
        low = length[: _FAST_BITS + 1]
        empty, single, short = delayed(m, "kind", Cat(small & (low == 0), small & (low == 1), small & (low <= _BLOCK)))
        restart = delayed(m, "restart", self.i_restart, restart_clocks(len(length)))
        left = Signal(_FAST_BITS)
        final_block = Signal()
        last = Signal()
        framed = Signal()
        loading = restart | last

        borrow = delayed(m, "wrapped", self.i_kept & (left == 0) & ~loading)
        for low_bit in range(_FAST_BITS, width, PIECE_BITS):
            first = start[low_bit : low_bit + PIECE_BITS]
            blocks = Signal(len(first) + 1, name=f"blocks{low_bit}")
            m.d.sync += blocks.eq(Mux(loading, first, (blocks[:-1] - borrow)[: len(blocks)]))
            borrow, next_is_final = blocks[-1], blocks[-2]
        with m.If(restart):
            m.d.sync += framed.eq(~empty)
        with m.If(restart | self.i_kept):
            m.d.sync += [
                left.eq(Mux(loading, start, left - 1)),
                final_block.eq(Mux(loading, short, Mux(left == 0, next_is_final, final_block))),
                last.eq(Mux(loading, single, final_block & (left == 1))),
            ]
        m.d.comb += self.o_last.eq(framed & last)
        return m
