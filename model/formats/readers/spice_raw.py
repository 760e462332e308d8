"""ngspice's raw file, ASCII or binary. Plots of the same vectors, as a loop of runs appends them, are joined."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.stored import ArrayTable
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb"\ATitle:[\s\S]*?^No\. Variables:"
_HEADER = re.compile(
    rb"Flags: *(.*?)\s*\n(?:.*\n)*?No\. Points: *(\d+)\s*\n(?:.*\n)*?"
    rb"Variables:\s*\n((?:.*\n)*?)(Binary|Values):[ \t\r]*\n"
)
_UNITS = {"voltage": "V", "current": "A", "time": "s"}


def read(path: Path) -> Table:
    vectors: dict[Column, list[Floats]] = defaultdict(list)
    data, start = path.read_bytes(), 0
    try:
        if not _HEADER.search(data):
            raise ValueError
        while header := _HEADER.search(data, start):
            if b"complex" in header[1]:
                raise InputError(f"{path}: holds complex values, as of an AC analysis; write real vectors")
            variables, points = [line.split() for line in header[3].decode().splitlines()], int(header[2])
            start = len(data) if (following := data.find(b"Title:", header.end())) < 0 else following
            if header[4] == b"Binary":
                values = np.frombuffer(data, "<f8", points * len(variables), header.end()).reshape(points, -1)
            else:  # each point starts with its number
                values = np.fromstring(data[header.end() : start], sep=" ").reshape(points, -1)[:, 1:]
            for (_, name, kind, *more), vector in zip(variables, values.T, strict=True):
                # A vector shorter than its plot is filled out with zeros.
                length = next((int(word[5:]) for word in more if word.startswith("dims=")), points)
                vectors[Column(name, unit=_UNITS.get(kind, ""))].append(vector[:length])
    except (ValueError, OverflowError) as error:
        raise error if isinstance(error, InputError) else InputError(f"{path}: a cut off or damaged raw file") from None
    joined = {column: vector for column, parts in vectors.items() if len(vector := np.concatenate(parts)) > 1}
    return ArrayTable(path, list(joined), list(joined.values()).__getitem__)
