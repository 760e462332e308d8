"""CSV of sigrok and PulseView. A comment names the channels; the header, if any, gives only their kinds."""

import re
from pathlib import Path

from stochadc.model.errors import InputError
from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb'(?i)^"?; Channels \(\d+/\d+\): '


def read(path: Path) -> Table:
    top = Top(path)
    listing = "".join(re.findall(r"(?i); Channels .*?: (.*)", "\n".join(top.lines.values()))[:1])
    channels = [Column(name) for part in re.split('[,;\t"]', listing) if (name := part.strip())]
    line, first = top.find(r"\A[-+.\de\n]+\Z")
    if len(first) - len(channels) not in (0, 1):
        raise InputError(f"{path}, line {line + 1}: {len(first)} values for the {len(channels)} channels named above")
    return top.table([Column("time", "time")] * (len(first) - len(channels)) + channels, line - 1)
