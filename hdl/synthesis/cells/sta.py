"""Timing a netlist with OpenSTA."""

import re
from dataclasses import dataclass
from pathlib import Path

from stochadc.hdl.logic.liberty.cells import INPUT_DELAY
from stochadc.hdl.tools import cause, require, run
from stochadc.model.errors import CheckError

from .netlist import Netlist, render


@dataclass(frozen=True)
class WorstPath:
    slack: float  # ns
    steps: tuple[str, ...]  # each pin along it, with the time at which the signal gets there


def worst_paths(netlist: Netlist, period: float, folder: Path) -> dict[str, WorstPath]:
    """The path of least slack into each clock's flip-flops. `folder` holds the library as `cells.lib`."""
    library, clocks = netlist.library, netlist.clocks
    script = render(
        "timing.tcl",
        clocks=clocks,
        period=period,
        inputs=[port for port in netlist.inputs if port not in clocks],
        input_delay=INPUT_DELAY,
        slew=library.typical_slew,
        load=library.typical_load,
    )
    (folder / "netlist.v").write_text(netlist.verilog("top"), encoding="utf-8")
    (folder / "timing.tcl").write_text(script, encoding="utf-8")
    printed = run([require("sta"), "-no_init", "-no_splash", "-exit", "timing.tcl"], folder).stdout
    reports = re.split(r"^== \w+$", printed, flags=re.M)[1:]
    found = [re.findall(r"Startpoint(.*?)data arrival time.*?(-?[\d.]+) +slack", report, re.S) for report in reports]
    # OpenSTA carries on after an error, and times a cell that it does not know as a black box.
    if len(found) != len(clocks) or not all(found) or re.search(r"^Error|black box", printed, re.M):
        raise CheckError(f"OpenSTA could not time the netlist: {cause(printed)}")
    paths = {}
    for clock, groups in zip(clocks, found, strict=True):
        slack, text = min((float(slack), text) for text, slack in groups)
        steps = re.findall(r"([\d.]+) [v^] (\S+ \(\w+\))", text)
        paths[clock] = WorstPath(slack, tuple(f"{float(time):.2f} ns {pin}" for time, pin in steps))
    return paths
