"""Bringing a component's ports out through the one that wraps it."""

from collections.abc import Mapping

from amaranth import Module
from amaranth.lib import wiring


def forward(m: Module, outer: object, inner: object, members: Mapping[str, wiring.Member], prefix: str = "") -> None:
    """Join each of these ports of `inner` to the port of `outer` that has the same name after `prefix`."""
    for name, member in members.items():
        outside, inside = getattr(outer, prefix + name), getattr(inner, name)
        m.d.comb += inside.eq(outside) if member.flow == wiring.In else outside.eq(inside)
