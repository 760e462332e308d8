"""Writing results so that a failure or an interrupt never damages an earlier output."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from .errors import InputError


def refuse_overwriting(output: str | PathLike[str], *inputs: object) -> None:
    files = [Path(source) for source in inputs if isinstance(source, str | Path) and Path(source).exists()]
    if Path(output).exists() and any(map(Path(output).samefile, files)):
        raise InputError(f"{output}: the output would replace an input; choose another name")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `path` when the block succeeds."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        # Renaming over a device or a pipe would destroy it; a folder fails in the caller's open().
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".stochadc-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Write every text under its name in `folder`; none replaces its old version until all are written."""
    with ExitStack() as stack:
        for name, text in texts.items():
            stack.enter_context(replacing(folder / name)).write_text(text, encoding="utf-8", newline="\n")
