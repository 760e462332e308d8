"""Calling a board's usual programmer."""

import shutil
from pathlib import Path

from stochadc.hdl.tools import run
from stochadc.model.errors import CheckError, InputError, MissingToolError

from .catalog import Board

_STANDARD_ERROR = 2


def find_programmer(board: Board) -> list[str]:
    """The command that takes a bitstream's path as its last argument."""
    if not board.programmer:
        raise InputError(f"{board.name} has no bitstream to program until Vivado has run; leave out `program`")
    name, *options = board.programmer
    if (path := shutil.which(name)) is None:
        raise MissingToolError(f"{name} is not installed, and `program` needs it for {board.name}")
    return [path, *options]


def run_programmer(command: list[str], bitstream: Path) -> None:
    """Its progress goes to standard error, which keeps standard output for the report."""
    status = run([*command, bitstream.absolute()], stdout=_STANDARD_ERROR).returncode
    if status:
        name = Path(command[0]).name
        raise CheckError(f"{name} failed with status {status}; is the board plugged in? {bitstream} was built")
