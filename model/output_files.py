"""Writing results so that a failure or an interrupt never damages an input or an earlier output."""

import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from .arrays import Ints
from .errors import InputError
from .words import Words, to_integers

PathName = str | PathLike[str]


def refuse_overwriting(output: PathName, *inputs: object) -> None:
    """Refuse an output that is read-only or is one of `inputs`: paths, specs, plans or lists of them.

    `replacing` checks this itself. Call it before long work too, so that the work is not lost.
    """
    if not (path := Path(output)).is_file():
        return
    if any(file.exists() and path.samefile(file) for file in _files(inputs)):
        raise InputError(f"{output}: the output would replace an input; choose another name")
    # Renaming over a file needs no permission on the file itself.
    if not path.stat().st_mode & stat.S_IWUSR:
        raise InputError(f"{output}: the file is read-only; choose another name, or make it writable")


def _files(source: object) -> Iterator[Path]:
    if isinstance(source, str | PathLike):
        yield Path(source)
    elif isinstance(source, list | tuple):
        yield from (file for part in source for file in _files(part))
    else:
        yield from getattr(getattr(source, "spec", source), "files", ())


@contextmanager
def replacing(output: PathName, *inputs: object) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `output` when the block succeeds."""
    refuse_overwriting(output, *inputs)
    path = Path(output).resolve()
    if path.exists() and not path.is_file():
        # Renaming over a device or a pipe would destroy it; a folder fails in the caller's open().
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".stochadc-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)


def write_files(folder: Path, texts: Mapping[str, str], *inputs: object) -> None:
    """Write every text under its name in `folder`; none replaces its old version until all are written."""
    with ExitStack() as stack:
        for name, text in texts.items():
            stack.enter_context(replacing(folder / name, *inputs)).write_text(text, encoding="utf-8", newline="\n")


def write_columns(columns: Mapping[str, Ints], output: PathName) -> None:
    """Whole numbers as CSV, under a row of their names."""
    rows = np.column_stack(list(columns.values()))
    with replacing(output) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        np.savetxt(file, rows, fmt="%d", delimiter=",", header=",".join(columns), comments="")


def write_words(words: Words, width: int, output: PathName, *inputs: object) -> None:
    """Comparator words as a capture, which states their width and their radix."""
    rows = [f"bits[{width - 1}:0]", *(f"0x{word:0{-(-width // 4)}x}" for word in to_integers(words))]
    with replacing(output, *inputs) as scratch:
        scratch.write_text("\n".join(rows) + "\n", encoding="ascii", newline="\n")
