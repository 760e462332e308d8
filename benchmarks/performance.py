"""Measures every figure of docs/performance.md and writes it there, between the page's markers.

python benchmarks/performance.py [hardware] [simulation] [commands]
"""

import sys

import commands
import hardware
import simulation
from pages import write_sections

PARTS = {
    "hardware": hardware.measure,
    "simulation": lambda: {"simulation": simulation.measure()},
    "commands": commands.measure,
}


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"no part is named {', '.join(unknown)}; there are {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        write_sections("docs/performance.md", PARTS[part]())
