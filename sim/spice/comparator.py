"""The user's comparator: a subcircuit, what each of its pins does, and the supply and clock that it runs from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError
from stochadc.model.output_files import PathName

# Each role, and the pin names that say it. `vin` and `in` could be either input, so they count only beside a `ref`.
ROLES = {
    "in": r"v?in?_?p(os)?|v?in?\+|vp",
    "ref": r"v?in_?[nm](eg)?|vi_?m|v?in?-|v[nm]|v?ref",
    "clk": r"cl?k|clock|phi|latch",
    "clkb": r"(cl?k|clock|phi)_?[bn]",
    "outp": r"v?o(ut)?_?p|v?out|q",
    "outn": r"v?o(ut)?_?[nmb]|q_?[nb]",
    "vdd": r"a?vdd[ad]?|vcc|vpwr|vpb",
    "gnd": r"a?vss[ad]?|[av]?gnd|vnb",
    "open": r"(?!)",
}
MAX_NETLIST_BYTES = 64 << 20
_SUBCIRCUIT = re.compile(
    r"^[ \t]*\.subckt[ \t]+([\w.]+)((?:[ \t]+(?!params:)[^\s=;$]+(?![^\s;]|[ \t]*=))*)", re.I | re.M
)


@dataclass(frozen=True)
class Comparator:
    """It resets for the first half of each period, and decides in the second."""

    netlist: Path
    name: str
    roles: tuple[str, ...]  # one for each pin
    vdd: float
    period: float  # in seconds

    @classmethod
    def read(
        cls,
        netlist: PathName,
        *,
        subcircuit: str | None = None,
        pins: Sequence[str] | None = None,
        vdd: float = 1.8,
        mhz: float = 100.0,
    ) -> Self:
        """`pins` gives each pin's role, in the subcircuit's order; without it the pins' names must say."""
        for name, value, most in (("vdd", vdd, 1000), ("mhz", mhz, 1e5)):
            if not 0.001 <= value <= most:
                raise InputError(f"`{name}` = {value:g}: must be from 0.001 to {most:g}")
        path = Path(netlist)
        # The path goes into the deck between quotes.
        if '"' in str(path.absolute()) or not str(path.absolute()).isprintable():
            raise InputError(f"{str(path)!r}: ngspice cannot include a path with a quote or a control character")
        if path.stat().st_size > MAX_NETLIST_BYTES:
            raise InputError(f"{path}: too large for a netlist (the limit is {MAX_NETLIST_BYTES >> 20} MiB)")
        name, names = _chosen_subcircuit(path, subcircuit)
        return cls(path.absolute(), name, _roles(name, names, pins), vdd, 1e-6 / mhz)

    @property
    def edge(self) -> float:
        """The clock's rise and fall time."""
        return min(100e-12, self.period / 20)

    @property
    def decided(self) -> float:
        """When in a period the outputs are read: just before the clock ends the decision."""
        return self.period - self.edge

    @property
    def outputs(self) -> list[str]:
        return [role for role in ("outp", "outn") if role in self.roles]

    def instance(self, number: int, reference: str) -> str:
        """The deck's line for one comparator, on the shared input and clock and on this reference node."""
        nodes = {"ref": reference, "gnd": "0", "outp": f"outp{number}", "outn": f"outn{number}"}
        pins = (
            nodes.get(role, f"open{number}_{pin}" if role == "open" else role) for pin, role in enumerate(self.roles)
        )
        return f"xc{number} {' '.join(pins)} {self.name}"

    def swing(self, number: int) -> str:
        """An ngspice expression that is +1 for a firm high and -1 for a firm low."""
        high = f"v(outp{number})" if "outp" in self.roles else f"({self.vdd!r}-v(outn{number}))"
        low = f"v(outn{number})" if "outn" in self.roles else f"({self.vdd!r}-v(outp{number}))"
        return f"({high}-{low})/{self.vdd!r}"


def unresolved(swings: Floats) -> Bools:
    """Outputs under half the supply apart are not yet a logic level."""
    return ~(np.abs(swings) >= 0.5)


def _chosen_subcircuit(path: Path, wanted: str | None) -> tuple[str, list[str]]:
    # SPICE is ASCII outside its comments, and Latin-1 reads any comment.
    text = re.sub(r"\n(?:[ \t]*(?:\*.*)?\n)*[ \t]*\+", " ", path.read_text(encoding="latin-1"))
    found = {name.lower(): pins.split() for name, pins in _SUBCIRCUIT.findall(text)}
    if not found:
        raise InputError(f"{path}: holds no .subckt; give the file that defines the comparator")
    instances = " ".join(re.findall(r"^[ \t]*x.*", text.lower(), re.M)).split()
    outermost = [name for name in found if name not in instances] or list(found)
    choices = outermost if wanted is None else [name for name in found if name == wanted.lower()]
    if len(choices) != 1:
        problem = "several subcircuits could be the comparator" if choices else f"no subcircuit is named {wanted!r}"
        raise InputError(f"{path}: {problem}; name one with `subcircuit`: {', '.join((choices or list(found))[:12])}")
    return choices[0], found[choices[0]]


def _roles(name: str, pins: list[str], stated: Sequence[str] | None) -> tuple[str, ...]:
    cure = f"give `pins` a role for each of {name}'s {len(pins)} pins ({' '.join(pins)}), from: {', '.join(ROLES)}"
    if stated is None:
        beside_reference = any(re.fullmatch("v?ref", pin, re.I) for pin in pins)
        patterns = ROLES | ({"in": ROLES["in"] + "|v?in"} if beside_reference else {})
        roles = [next((r for r, names in patterns.items() if re.fullmatch(names, pin, re.I)), "") for pin in pins]
        if "" in roles:
            raise InputError(f"the name of pin {pins[roles.index('')]!r} does not say what it does; {cure}")
    else:
        roles = [role.strip().lower() for role in stated]
        if len(roles) != len(pins) or set(roles) - set(ROLES):
            raise InputError(f"`pins` = {','.join(stated)!r} does not fit; {cure}")
    for role in ("in", "ref", "outp", "outn"):
        if roles.count(role) > 1:
            raise InputError(f"{roles.count(role)} pins have the role {role}; {cure}")
    for needed in ({"in"}, {"ref"}, {"outp", "outn"}):
        if needed.isdisjoint(roles):
            raise InputError(f"no pin has the role {' or '.join(sorted(needed))}; {cure}")
    return tuple(roles)
