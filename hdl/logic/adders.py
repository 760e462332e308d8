"""Rows of one-bit adders, in modules of their own, since synthesis does not infer a library's adder cells."""

from amaranth import Elaboratable, Module, Signal, Value

from .bits import majority
from .shared_modules import SharedModules


class AdderRow(Elaboratable):
    """Full adders on three operands or half adders on two, one for each bit, with no carries between them."""

    def __init__(self, name: str, operands: list[Value]) -> None:
        self._operands = operands
        self.sum, self.carry = (Signal(len(operands[0]), name=f"{name}_{output}") for output in ("sum", "carry"))

    def elaborate(self, platform: object) -> Elaboratable:
        a, b, *c = self._operands
        if isinstance(platform, SharedModules):
            inputs = {f"i_{port}": operand for port, operand in zip("abc", self._operands, strict=False)}
            kind = "full_adder" if c else "half_adder"
            return platform.instance(kind, p_WIDTH=len(a), **inputs, o_sum=self.sum, o_carry=self.carry)
        m = Module()
        m.d.comb += self.sum.eq(a ^ b ^ c[0] if c else a ^ b)
        m.d.comb += self.carry.eq(majority(a, b, c[0]) if c else a & b)
        return m
