"""CSV of sigrok and PulseView. A comment names the channels; the header, if any, gives only their kinds."""

import re
from pathlib import Path

from stochadc.model.formats.plain import Top
from stochadc.model.formats.table import Column, Table

SIGNATURE = rb"^; Channels \(\d+/\d+\): "


def read(path: Path) -> Table:
    top = Top(path)
    listing = next((found[1] for line in top.lines.values() if (found := re.match(r"; Channels .*?: (.*)", line))), "")
    line, first = top.find(r"[-+.\d]+(e[-+]?\d+)?$")
    channels = [Column(name.strip()) for name in listing.split(",") if name.strip()]
    return top.table([Column("time", "time")] * (len(first) > len(channels)) + channels, line - 1)
