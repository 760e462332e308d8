"""Selecting one of several words, in a module of its own so that a flow can build it from the best cells."""

from collections.abc import Sequence

from amaranth import Cat, Elaboratable, Module, Signal, Value

from .bits import any_of, join, spread
from .shared_modules import SharedModules


class AndOr(Elaboratable):
    """The OR of those words whose select is high. If `active_low`, its cells are to take their inverses."""

    def __init__(self, name: str, words: Sequence[Value], selects: Sequence[Value], *, active_low: bool) -> None:
        self._words, self._selects, self._active_low = words, selects, active_low
        self.selected = Signal(len(words[0]), name=f"{name}_selected")

    def elaborate(self, platform: object) -> Elaboratable:
        words, selects, width = self._words, self._selects, len(self.selected)
        if isinstance(platform, SharedModules):
            ports = {"i_words": join(words), "i_selects": Cat(selects), "o_selected": self.selected}
            if self._active_low:
                ports |= {port: ~ports[port] for port in ("i_words", "i_selects")}
            return platform.instance(
                "and_or", p_WAYS=len(words), p_WIDTH=width, p_ACTIVE_LOW=int(self._active_low), **ports
            )
        m = Module()
        passed = [word & spread(on, width) for word, on in zip(words, selects, strict=True)]
        m.d.comb += self.selected.eq(any_of(passed))
        return m
