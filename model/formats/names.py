"""Finding the column that a user names, and quoting names in messages."""

import re
from collections.abc import Sequence
from pathlib import Path

from stochadc.model.errors import InputError

_NODE = re.compile(r"^v\((.*)\)$", re.IGNORECASE)  # as SPICE names a voltage


def shown(text: str) -> str:
    """A user's text, quoted for a one-line message."""
    return repr(text if len(text) <= 48 else f"{text[:45]}...")


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"


def leaf_name(name: str) -> str:
    """A signal's name without its hierarchy."""
    return re.split(r"[/|]|\.(?![.\d])", name)[-1]


def scope(name: str) -> str:
    """The hierarchy in front of a signal's own name."""
    return name.removesuffix(leaf_name(name))


def bare_name(name: str) -> str:
    """A name without the bus range or unit in brackets at its end."""
    return re.sub(r"\s*(\[[^\]]*\]|\([^)]*\))$", "", name)


def own_name(name: str) -> str:
    return bare_name(leaf_name(name)).casefold()


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of the names that `wanted` means; it may leave out case, a bus range, a unit and the hierarchy."""
    wanted = wanted.strip()
    if exact := [place for place, name in enumerate(names) if name == wanted]:
        return exact
    for form in (str, bare_name, leaf_name, own_name, lambda name: _NODE.sub(r"\1", name)):
        if found := [place for place, name in enumerate(names) if form(name).casefold() == wanted.casefold()]:
            return found
    return []


def choose(path: Path, names: Sequence[str], wanted: str | None, candidates: Sequence[int], option: str) -> int:
    """The place of the column that `wanted` names or numbers from 1, or else of the only candidate."""
    if wanted is not None:
        found = matching(wanted, names)
        if not found and wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(names):
            return int(wanted) - 1
        if not found:
            raise InputError(f"{path}: no column is named {shown(wanted)}; there are {listed(names)}")
        candidates = [place for place in found if place in candidates] or found
    if len(candidates) == 1:
        return candidates[0]
    offered = [names[place] for place in candidates] or names
    problem = "several columns fit" if candidates else "no column has values that could be samples"
    way = "its number from 1" if len(set(offered)) < len(offered) else "one"
    raise InputError(f"{path}: {problem}; name {way} with {option}: {listed(offered)}")
