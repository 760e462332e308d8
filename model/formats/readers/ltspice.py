"""The log of a stepped LTspice run: a `.step` line for each run, then a table for each `Measurement:`."""

import re

from stochadc.model.formats.file import File
from stochadc.model.formats.stored import Result, runs_table
from stochadc.model.formats.table import Table

SIGNATURE = rb"^\.step \w+=|^Measurement: \S+\n+ +step\t"


def read(file: File) -> Table:
    entries: list[tuple[int, str, Result]] = []
    settings, steps, measurement = set(), 0, ""
    for number, line in file.lines():
        if line.startswith(".step "):
            steps += 1
            for name, text in re.findall(r"(\w+)=([^\s°]+)", line):
                settings.add(name)
                entries.append((steps, name, (number, text)))
        elif line.startswith("Measurement: "):
            measurement = line.removeprefix("Measurement: ").strip()
        elif measurement and (found := re.match(r" *(\d{1,9})\t([^\t]*)", line)):
            entries.append((int(found[1]), measurement, (number, found[2])))
    return runs_table(file.path, entries, settings)
