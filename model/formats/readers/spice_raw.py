"""ngspice's raw file, ASCII or binary. Plots of the same vectors, as a loop of runs appends them, are joined."""

import re
from collections import defaultdict

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.formats.file import File
from stochadc.model.formats.stored import ArrayTable
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb"\ATitle:[\s\S]*?^No\. Variables:"
_HEADER = re.compile(
    rb"Flags: *(.*?)\s*\n(?:.*\n)*?No\. Points: *(\d+)\s*\n(?:.*\n)*?"
    rb"Variables:\s*\n((?:.*\n)*?)(Binary|Values):[ \t\r]*\n"
)
_UNITS = {"voltage": "V", "current": "A", "time": "s"}


def read(file: File) -> Table:
    vectors: dict[tuple[str, str], list[Floats]] = defaultdict(list)
    data, start = file.path.read_bytes(), 0
    if b"Binary:" not in data:
        data = re.sub(rb"\r\n?", b"\n", data)
    if re.search(rb"(?m)^Flags:.*complex", data):
        file.refuse("holds complex values, as of an AC analysis; write real vectors")
    try:
        while header := _HEADER.search(data, start):
            variables, points = [line.split() for line in header[3].decode().splitlines()], int(header[2])
            start = len(data) if (following := data.find(b"Title:", header.end())) < 0 else following
            if header[4] == b"Binary":
                values = np.frombuffer(data, "<f8", points * len(variables), header.end()).reshape(points, -1)
            else:  # each point starts with its number
                values = np.array(data[header.end() : start].split(), float).reshape(points, -1)[:, 1:]
            for (_, name, kind, *more), vector in zip(variables, values.T, strict=True):
                # A vector shorter than its plot is filled out with zeros.
                length = next((int(word[5:]) for word in more if word.startswith("dims=")), points)
                vectors[name, _UNITS.get(kind, "")].append(vector[:length])
    except (ValueError, OverflowError):
        vectors.clear()
    if not vectors:
        file.refuse("a cut off or damaged raw file")
    columns = [(Column(name, unit=unit), np.concatenate(parts)) for (name, unit), parts in vectors.items()]
    return ArrayTable(file.path, [(column, vector) for column, vector in columns if len(vector) > 1])
