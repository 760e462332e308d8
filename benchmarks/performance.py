"""Measures every figure of docs/performance.md and writes it there, between the page's markers.

python benchmarks/performance.py [hardware] [simulation] [commands]
"""

import re
import sys
from pathlib import Path

import commands
import hardware
import simulation

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
PARTS = {
    "hardware": hardware.measure,
    "simulation": lambda: {"simulation": simulation.measure()},
    "commands": commands.measure,
}


def write(sections: dict[str, str]) -> None:
    text = PAGE.read_text(encoding="utf-8")
    for name, figures in sections.items():
        print(f"{figures}\n", flush=True)
        before, _, after = re.split(rf"<!-- /?{name} -->", text)
        text = f"{before}<!-- {name} -->\n\n{figures.strip()}\n\n<!-- /{name} -->{after}"
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"no part is named {', '.join(unknown)}; there are {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        write(PARTS[part]())
