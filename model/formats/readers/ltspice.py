"""The log of a stepped LTspice run: a `.step` line for each run, then a table for each `Measurement:`."""

import re
from collections.abc import Iterator
from pathlib import Path

from stochadc.model.formats.delimited import numbered_lines
from stochadc.model.formats.stored import Result, runs_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"^\.step \w+=|^Measurement: \S+\n+ +step\t"


def read(path: Path) -> Table:
    settings: set[str] = set()

    def entries() -> Iterator[tuple[str, str, Result]]:
        steps, measurement = 0, ""
        for number, line in numbered_lines(path):
            if line.startswith(".step "):
                steps += 1
                for name, text in re.findall(r"(\w+)=([^\s°]+)", line):
                    settings.add(name)
                    yield str(steps), name, (number, text)
            elif line.startswith("Measurement: "):
                measurement = line.removeprefix("Measurement: ").strip()
            elif measurement and (found := re.match(r" *(\d+)\t([^\t]*)", line)):
                yield found[1], measurement, (number, found[2])

    return runs_table(path, entries(), settings)
