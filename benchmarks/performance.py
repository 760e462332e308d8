"""Measures the figures of docs/chip.md, docs/performance.md and the README, and writes them between the markers."""

import argparse
from pathlib import Path

import cells
import commands
import hardware
import simulation
from pages import write_sections

PAGE = "docs/performance.md"


def main() -> None:
    parts = {
        "cells": lambda: cells.measure(options.sky130),
        "hardware": hardware.measure,
        "simulation": lambda: {PAGE: {"simulation": simulation.measure()}},
        "commands": lambda: {PAGE: commands.measure()},
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument(
        "--sky130", type=Path, metavar="FILE", help="the Liberty file of sky130_fd_sc_hd at tt_025C_1v80"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {', '.join(unknown)}; there are {', '.join(parts)}")
    for part in options.parts or parts:
        for page, sections in parts[part]().items():
            write_sections(page, sections)


if __name__ == "__main__":
    main()
