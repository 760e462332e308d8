"""Delay lines for control bits. Unlike the datapath's registers, these are cleared by reset."""

from amaranth import Module, Signal, Value


def delayed(m: Module, name: str, value: Value, clocks: int = 1) -> Value:
    for clock in range(clocks):
        register = Signal(len(value), name=f"{name}_q{clock + 1}")
        m.d.sync += register.eq(value)
        value = register
    return value
