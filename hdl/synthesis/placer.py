"""What nextpnr says of a design: its clocks, its size, and why it did not fit."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from stochadc.hdl.families import PLACER_REPORT
from stochadc.hdl.tools import read_log
from stochadc.model.errors import CheckError

PLACER_LOG = "top.tim"  # as Amaranth's platforms name it
_RESOURCES = {
    "ICESTORM_LC": "logic cells",
    "ICESTORM_RAM": "block RAMs",
    "TRELLIS_COMB": "LUTs",
    "TRELLIS_FF": "flip-flops",
    "DP16KD": "block RAMs",
}
_PINS = {"SB_IO": "pins", "TRELLIS_IO": "pins"}

Usage = Mapping[str, tuple[int, int]]  # how many of each kind of site are used, and how many there are


class RoutedClock(NamedTuple):
    mhz: float
    path: tuple[str, ...]  # the nets along the slowest path from register to register


@dataclass(frozen=True)
class Placement:
    clocks: Mapping[str, RoutedClock]  # by the placer's name for the net
    usage: Usage  # by the placer's name for the site

    @classmethod
    def read(cls, folder: Path) -> Self:
        report = json.loads((folder / PLACER_REPORT).read_text(encoding="utf-8"))
        within = {
            path["to"].split()[-1]: path["path"] for path in report["critical_paths"] if path["from"] == path["to"]
        }
        clocks = {}
        for net, clock in report["fmax"].items():
            steps = (f"{step['delay']:.2f} ns {step['net']}" for step in within.get(net, ()) if "net" in step)
            clocks[net] = RoutedClock(clock["achieved"], tuple(steps))
        return cls(clocks, _usage(folder))

    @property
    def resources(self) -> dict[str, tuple[int, int]]:
        """The usage that matters to a user, in plain words."""
        return {_RESOURCES[site]: counts for site, counts in self.usage.items() if site in _RESOURCES}


def listed(usage: Usage) -> str:
    return ", ".join(f"{used} of {total} {kind}" for kind, (used, total) in usage.items())


@contextmanager
def explaining_misfit(folder: Path, device: str, *, advice: str = "") -> Iterator[None]:
    """Turn the failure of a placer that was short of sites into a message that says which."""
    try:
        yield
    except CheckError:
        names = _RESOURCES | _PINS
        if over := {names.get(site, site): counts for site, counts in _usage(folder).items() if counts[0] > counts[1]}:
            raise CheckError(f"the design does not fit the {device}: it needs {listed(over)}{advice}") from None
        raise


def _usage(folder: Path) -> Usage:
    """From the placer's log, which unlike its report is written even when the design does not fit."""
    log = read_log(folder / PLACER_LOG) if (folder / PLACER_LOG).exists() else ""
    return {site: (int(used), int(total)) for site, used, total in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", log)}
