"""CSV of sigrok and PulseView. A comment names the channels; the header, if any, gives only their kinds."""

import re

from stochadc.model.formats.delimited import TextTable
from stochadc.model.formats.file import File
from stochadc.model.formats.table import Column

SIGNATURE = rb'(?i)^"?; Channels \((\d{1,4})/\d+\): (.*)'


def read(file: File) -> TextTable:
    above, count, listing, _ = re.split(SIGNATURE, file.start, maxsplit=1, flags=re.MULTILINE)
    names = re.findall(r'[^,;\s"][^,;\t"]*', listing.decode(errors="replace"))[: int(count)]
    line, first = file.find(r"^[-+.\de]+$", after=above.count(b"\n") + 1)
    if len(first) < len(names):
        file.refuse(f"{len(first)} values for the {len(names)} channels named above", line)
    # The time is optional, and comes first. Columns beyond the channels were added afterwards.
    leading = [row[0] for number, row in file.rows.items() if number >= line]
    timed = len(first) > len(names) and not set(leading) <= {"0", "1"}
    columns = [Column("time")] * timed + [Column(name.strip()) for name in names]
    return TextTable(file, columns + [Column("", "other") for _ in first[len(columns) :]], line - 1)
