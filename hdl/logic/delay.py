"""Registers outside a `Pipeline`."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Signal, Value

_SELECT_BITS = 3  # for each clock of `selected`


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


def selection_clocks(choices: int) -> int:
    return -(-(choices - 1).bit_length() // _SELECT_BITS)


def selected(m: Module, name: str, choices: Sequence[Value], index: Value) -> Value:
    """`choices[index]`, once the index has held for `selection_clocks`."""
    for clock in range(selection_clocks(len(choices))):
        groups = [choices[low : low + (1 << _SELECT_BITS)] for low in range(0, len(choices), 1 << _SELECT_BITS)]
        digit = index[clock * _SELECT_BITS :][: (len(groups[0]) - 1).bit_length()]
        choices = [delayed(m, f"{name}_choice{clock}", Value.cast(Array(group)[digit])) for group in groups]
    return choices[0]
