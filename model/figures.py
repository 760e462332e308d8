"""Saving a Matplotlib figure. Matplotlib is slow to import, so only the code that draws imports it."""

from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError
from .output_files import PathName, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")


def plot_format(path: PathName) -> str:
    """The picture format that a file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    return suffix[1:]


def save_figure(figure: "Figure", path: PathName, *inputs: object) -> None:
    """Write the figure, unless that would replace one of `inputs`."""
    kind = plot_format(path)
    with replacing(path, *inputs) as scratch:
        figure.savefig(scratch, format=kind, dpi=120)
