"""Rearranging bits, in expressions that stay shallow enough for the simulators at any width."""

from collections.abc import Iterable, Sequence

from amaranth import Cat, Const, Value

_FAN_IN = 64
_WIDEST_CELL = 1 << 15


def join(parts: Iterable[Value]) -> Value:
    """`Cat`, nested, since Amaranth's simulator cannot compile thousands of operands in a row."""
    values = list(parts)
    while len(values) > _FAN_IN:
        values = [Cat(values[start : start + _FAN_IN]) for start in range(0, len(values), _FAN_IN)]
    return values[0] if len(values) == 1 else Cat(values)


def pieces(width: int) -> list[slice]:
    """Slices to work on one at a time, since Amaranth cannot export a register or an operator of 65536 bits."""
    return [slice(start, start + _WIDEST_CELL) for start in range(0, width, _WIDEST_CELL)]


def inverse(value: Value) -> Value:
    return join(~value[piece] for piece in pieces(len(value)))


def gather(value: Value, positions: Sequence[int], width: int = 1) -> Value:
    """The `width`-bit fields of `value` at these positions, with neighbours taken as one slice."""
    runs: list[list[int]] = []
    for position in positions:
        if runs and runs[-1][1] == position:
            runs[-1][1] += 1
        else:
            runs.append([position, position + 1])
    return join(value[start * width : stop * width] for start, stop in runs)


def transpose(value: Value, rows: int) -> Value:
    """`rows` equal fields, regrouped so that bit 0 of every field comes first, then bit 1, and so on."""
    size = len(value) // rows
    order = [row * size + bit for bit in range(size) for row in range(rows)]
    if len(value) <= 2048 or 1 in (rows, size):
        return gather(value, order)
    # Icarus passes a concatenation on for every bit that changes, but an operator's result only once.
    return join(gather(value, order[start : start + 256]) | 0 for start in range(0, len(order), 256))


def spread(bit: Value, width: int) -> Value:
    """`width` copies of a bit, as one operator, which simulates faster than a concatenation."""
    return (bit.as_signed() | Const(0, width))[:width]


def any_of(words: Sequence[Value]) -> Value:
    """Their OR, two by two, which synthesis maps to AND-OR cells. From a chain it makes a quarter more area."""
    while len(words) > 1:
        words = [words[k] | words[k + 1] if k + 1 < len(words) else words[k] for k in range(0, len(words), 2)]
    return words[0]


def majority(a: Value, b: Value, c: Value) -> Value:
    return a & b | (a | b) & c


def choose(select: Value, one: Value, zero: Value) -> Value:
    """`Mux` as gates. Yosys would move a multiplexer with a constant input onto a flip-flop's slow reset pin."""
    mask = spread(select, len(one)) if len(select) == 1 else select
    return one & mask | zero & ~mask
