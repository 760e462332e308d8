"""Finding the registers of an elaborated design."""

from collections.abc import Iterator

from amaranth import Fragment, Signal


def registers_in(fragment: Fragment) -> Iterator[Signal]:
    """Those of the `sync` domain, submodules included."""
    if "sync" in fragment.statements:
        yield from fragment.statements["sync"]._lhs_signals()
    for child, _, _ in fragment.subfragments:
        yield from registers_in(child)
