"""CSV of the Vivado ILA: its own columns, then one for each probe. Newer versions add a row of radixes."""

from pathlib import Path

from stochadc.model.formats.plain import Top, headed
from stochadc.model.formats.table import Table

SIGNATURE = rb'(?i)^"?Sample in Buffer"?[,;\t|]'


def read(path: Path) -> Table:
    top = Top(path)
    line, names = top.find("Sample in Buffer")
    below, radixes = top.find(after=line)
    line, radixes = (below, radixes) if radixes[0].lower().startswith("radix") else (line, [])
    return top.table(headed(names, radixes), line)
