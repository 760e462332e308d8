"""Registers outside a `Pipeline`."""

from amaranth import Cat, Module, Signal, Value


def delayed(m: Module, name: str, value: Value, clocks: int = 1, *, reset_less: bool = False) -> Value:
    for clock in range(clocks):
        register = Signal(len(value), name=f"{name}_q{clock + 1}", reset_less=reset_less)
        m.d.sync += register.eq(value)
        value = register
    return value


def flags(*names: str) -> list[Signal]:
    return [Signal(name=name) for name in names]


def any_in_groups(m: Module, name: str, bits: Value, group: int) -> Value:
    """Whether any bit was high a clock ago. The register stands after the first LUT level, which takes `group` bits."""
    return delayed(m, name, Cat(bits[low : low + group].any() for low in range(0, len(bits), group))).any()
