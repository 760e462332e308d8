"""Writing measured figures into the docs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def write_sections(page: str, sections: Mapping[str, str]) -> None:
    """Print each text, and put it between `<!-- name -->` and `<!-- /name -->` in a page such as `docs/theory.md`."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, figures in sections.items():
        print(f"{figures}\n", flush=True)
        before, _, after = re.split(rf"<!-- /?{name} -->", text)
        text = f"{before}<!-- {name} -->\n\n{figures.strip()}\n\n<!-- /{name} -->{after}"
    (ROOT / page).write_text(text, encoding="utf-8")
