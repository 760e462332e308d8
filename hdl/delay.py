"""Delay lines outside a `Pipeline`."""

from amaranth import Module, Signal, Value


def delayed(m: Module, name: str, value: Value, clocks: int = 1, *, reset_less: bool = False) -> Value:
    for clock in range(clocks):
        register = Signal(len(value), name=f"{name}_q{clock + 1}", reset_less=reset_less)
        m.d.sync += register.eq(value)
        value = register
    return value
