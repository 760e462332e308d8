"""Amaranth's expressions as gates of exact widths, so that Verilog's own rules of extension never apply."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

from amaranth.hdl import Const, Value
from amaranth.hdl._ast import Concat, Operator, Part, Slice, SwitchValue

from .circuit import ONE, ZERO, Bits, Box, Gate, Memory, constant, is_constant, runs, value_of

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_REDUCTIONS = {"b": "|", "r|": "|", "r&": "&", "r^": "^"}


class Expressions:
    """Adds gates to `box`. `leaf` gives the bits of a signal, a clock or a reset."""

    def __init__(self, box: Box, leaf: Callable[[Value], Bits]) -> None:
        self._box, self._leaf = box, leaf
        self._known: dict[int, tuple[Value, Bits]] = {}  # holding the value keeps its id from being reused

    def bits(self, value: Value) -> Bits:
        if isinstance(value, Slice):
            return self.bits(value.value)[value.start : value.stop]
        if id(value) not in self._known:
            self._known[id(value)] = value, self._lower(value)
        return self._known[id(value)][1]

    def resized(self, value: Value, width: int) -> Bits:
        bits = self.bits(value)[:width]
        return bits + [bits[-1] if bits and value.shape().signed else ZERO] * (width - len(bits))

    def gate(
        self, symbol: str, width: int, *operands: Bits, signed: bool = False, memory: Memory | None = None
    ) -> Bits:
        self._box.gates.append(Gate(width, symbol, list(operands), signed, memory))
        return self._box.gates[-1].bits

    def choice(self, condition: Bits, then: Bits, otherwise: Bits) -> Bits:
        if condition == [ONE] or then == otherwise:
            return then
        if condition == [ZERO]:
            return otherwise
        if (then, otherwise) == ([ONE], [ZERO]):
            return condition
        return self.gate("?:", len(then), condition, then, otherwise)

    def matches(self, test: Bits, patterns: Sequence[str] | None) -> Bits:
        """Whether `test` fits a pattern of 0, 1 and -. None is the default case."""
        if patterns is None:
            return [ONE]
        fits = []
        for pattern in patterns:
            cared = [(bit, int(digit)) for bit, digit in zip(test, pattern[::-1], strict=True) if digit != "-"]
            fits.append(self.equal([bit for bit, _ in cared], [(None, digit) for _, digit in cared]))
        return reduce(lambda a, b: self.gate("|", 1, a, b), fits or [[ZERO]])

    def equal(self, a: Bits, b: Bits) -> Bits:
        if is_constant(a) and is_constant(b):
            return constant(a == b, 1)
        if b in ([ZERO], [ONE]):
            return a if b == [ONE] else self._inverse(a)
        return self.gate("==", 1, a, b)

    def _inverse(self, bits: Bits) -> Bits:
        return constant(~value_of(bits), len(bits)) if is_constant(bits) else self.gate("~", len(bits), bits)

    def _lower(self, value: Value) -> Bits:
        if isinstance(value, Concat):
            return [bit for part in value.parts for bit in self.bits(part)]
        if isinstance(value, Const):
            return constant(value.value, len(value))
        if isinstance(value, Operator):
            return self._operator(value) if len(value) else []
        if isinstance(value, Part):
            offset = value.offset if value.stride == 1 else value.offset * value.stride
            return self._shifted(">>", value.value, offset, max(len(value.value), value.width))[: value.width]
        if isinstance(value, SwitchValue):
            return self._selected(value)
        return self._leaf(value)

    def _selected(self, value: SwitchValue) -> Bits:
        test, width = self.bits(value.test), len(value)
        if [patterns for patterns, _ in value.cases] == [("0" * len(test),), None]:  # as `Mux` makes it
            otherwise, then = (self.resized(arm, width) for _, arm in value.cases)
            return self.choice(self._reduced("|", test), then, otherwise)
        result = [ZERO] * width
        for patterns, arm in reversed(value.cases):
            result = self.choice(self.matches(test, patterns), self.resized(arm, width), result)
        return result

    def _operator(self, value: Operator) -> Bits:
        symbol, operands, width = value.operator, value.operands, len(value)
        if symbol in ("u", "s"):
            return self.bits(operands[0])
        if symbol == "~":
            return self._inverse(self.bits(operands[0]))
        if symbol in _REDUCTIONS:
            return self._reduced(_REDUCTIONS[symbol], self.bits(operands[0]))
        if symbol in ("<<", ">>"):
            return self._shifted(symbol, operands[0], operands[1], width)
        if symbol in ("==", "!=", *_ORDERINGS):
            return self._compared(symbol, *operands)
        if symbol not in ("&", "|", "^", "+", "-", "*"):
            raise NotImplementedError(f"the operator {symbol} cannot be written as Verilog")
        a, *b = (self.resized(operand, width) for operand in operands)
        # Only after a concatenation does `| 0` have a purpose, which `logic/bits.py` explains.
        if symbol == "|" and b == [[ZERO] * width] and len(runs(a)) == 1:
            return a
        return self.gate(symbol, width, a, *b, signed=symbol == "*" and value.shape().signed)

    def _reduced(self, symbol: str, bits: Bits) -> Bits:
        if len(bits) < 2:
            return bits or constant(symbol == "&", 1)
        return self.gate(symbol, 1, bits)

    def _shifted(self, symbol: str, value: Value, amount: Value, width: int) -> Bits:
        bits, signed = self.resized(value, width), symbol == ">>" and value.shape().signed
        if not len(amount) or not width:
            return bits
        return self.gate(">>>" if signed else symbol, width, bits, self.bits(amount), signed=signed)

    def _compared(self, symbol: str, left: Value, right: Value) -> Bits:
        shape = (left | right).shape()
        a, b = self.resized(left, shape.width), self.resized(right, shape.width)
        if symbol == "==":
            return self.equal(a, b)
        if not a:
            return constant("=" in symbol and symbol != "!=", 1)
        if symbol in _ORDERINGS and not shape.signed:
            # Lint objects to a comparison that always comes out the same, such as `x >= 0`.
            ends = [[value_of(bits)] if is_constant(bits) else [0, (1 << len(bits)) - 1] for bits in (a, b)]
            if len(results := {_ORDERINGS[symbol](x, y) for x in ends[0] for y in ends[1]}) == 1:
                return constant(results.pop(), 1)
        return self.gate(symbol, 1, a, b, signed=shape.signed and symbol != "!=")
