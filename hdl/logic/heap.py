"""Numbers whose bits are yet to be added up."""

from dataclasses import dataclass

from .pipeline import Held


@dataclass(frozen=True)
class Layout:
    """Numbers in carry-save form: `offset + Σ bit_k << columns[k]`, for `channels` numbers side by side.

    Bit `k` of number `c` is at `k × channels + c`, so one vector operation works on all the numbers at once.
    """

    columns: tuple[int, ...]
    channels: int = 1
    offset: int = 0

    @classmethod
    def binary(cls, width: int) -> "Layout":
        return cls(tuple(range(width)))

    @property
    def width(self) -> int:
        return len(self.columns) * self.channels

    def numbers(self, word: int) -> list[int]:
        """What a signal of this layout says when it holds `word`."""
        return [
            self.offset + sum((word >> (k * self.channels + channel) & 1) << c for k, c in enumerate(self.columns))
            for channel in range(self.channels)
        ]


@dataclass(frozen=True)
class Heap:
    """Bits in a pipeline, and what each of them weighs."""

    layout: Layout
    bits: Held
    ready: tuple[float, ...] = ()  # as `bits.ready`, but for each entry of the layout's columns, where that is known

    @classmethod
    def binary(cls, number: Held) -> "Heap":
        return cls(Layout.binary(len(number.copies[0])), number)

    def ready_in(self, cycle: int) -> tuple[float, ...]:
        if self.ready and cycle == self.bits.cycle:
            return self.ready
        return (self.bits.ready_in(cycle),) * len(self.layout.columns)
