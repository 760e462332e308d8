"""Wide addition at a fast clock, for operands that hold still."""

from amaranth import Cat, Const, Module, Signal, Value

from .delay import delayed

PIECE_BITS = 6  # the longest carry chain that an iCE40 runs as fast as two LUTs


def settling_clocks(width: int) -> int:
    return 2 * -(-width // PIECE_BITS) - 1


def settling_sum(m: Module, name: str, first: Value, second: Value) -> Value:
    """`first + second`, as wide as `first`, once both have held for `settling_clocks`. Every carry is registered."""
    pieces: list[Value] = []
    carry: Value = Const(0, 1)
    for start in range(0, len(first), PIECE_BITS):
        a, b = first[start : start + PIECE_BITS], second[start : start + PIECE_BITS]
        piece = Signal(len(a), name=f"{name}{len(pieces)}", reset_less=True)
        # The carry enters from one more place on the right, so that synthesis makes one adder and not two.
        m.d.sync += piece.eq((Cat(1, a) + Cat(carry, b))[1:])
        pieces.append(piece)
        # Leaving a carry chain is slow, so the carry is worked out a clock later from the top bits.
        top = b[-1] if len(b) == len(a) else Const(0, 1)
        carry = delayed(m, f"{name}_carry{len(pieces)}", a[-1] & top | (a[-1] | top) & ~piece[-1], reset_less=True)
    return Cat(pieces)
