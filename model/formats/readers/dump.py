"""Waveform dumps (VCD, FST and GHW), through pywellen. They list each signal's changes, and have no rows."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pywellen

from stochadc.model.arrays import chunks
from stochadc.model.formats.file import File
from stochadc.model.formats.names import shown
from stochadc.model.formats.table import Block, Column, Role, Table

SIGNATURE = rb"\A(?:\s*\$(?:date|version|timescale|comment|scope|var)\s|GHDLwave|\x00{7}\x01\x49|\xfe\x00{3})"
# Vivado's ILA adds the first two and writes one sample a tick. LiteScope adds the third.
_ROLES: dict[str, Role] = {"_TRIGGER": "trigger", "_WINDOW": "other", "scope_clk": "falling clock"}
_MOST_TICKS = 1 << 24  # far more than an ILA can hold
_BLOCK_ROWS = 1 << 13
_FLOAT_BITS = 53
_LEVELS = (0, "l"), (1, "h")  # each with the weak level of VHDL


@contextmanager
def _parsing(file: File) -> Iterator[None]:
    """The library prints a backtrace for some faults, and for others prints a warning and drops values."""
    cause = ""
    with tempfile.TemporaryFile() as printed:
        streams = {number: os.dup(number) for number in (1, 2)}
        try:
            for number in streams:
                os.dup2(printed.fileno(), number)
            yield
        except BaseException as error:  # a Rust panic is no Exception
            if isinstance(error, KeyboardInterrupt):
                raise
            cause = str(error).strip().rpartition("\n")[2] or "unknown cause"
        finally:
            for number, saved in streams.items():
                os.dup2(saved, number)
                os.close(saved)
        printed.seek(0)
        cause = cause or printed.read(1024).decode(errors="replace").partition("WARN: ")[2].partition("\n")[0]
    if cause:
        file.refuse(f"cut off or not a valid dump: {shown(cause.removeprefix('[vcd] '))}")


def _prepared(file: File, folder: str) -> Path:
    """The file to give to the library."""
    if not file.start.lstrip().startswith(b"$"):
        # A damaged size in a binary dump makes it abort, so it has a trial first.
        file.run_apart("import pywellen, sys; pywellen.Waveform(sys.argv[1])", "cut off or not a valid dump")
        return file.path
    # In a VCD it loses values unless a line feed follows the definitions and the last value.
    with (path := Path(folder, "copy.vcd")).open("w", encoding="utf-8") as stream:
        stream.writelines(re.sub(r"\$enddefinitions\s+\$end", "\\g<0>\n", text) for text, _ in file.pieces())
        stream.write("\n")
    return path


class Dump(Table):
    position = "time {}"

    def __init__(self, file: File) -> None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = _prepared(file, folder)
            with _parsing(file):
                waves = pywellen.Waveform(str(path), multi_threaded=False)
                variables = [variable for variable in waves.all_vars() if not variable.is_string]
        if not variables:
            file.refuse("the dump has no signals")
        # Verilator lists the top module's ports a second time under `$rootio`.
        variables = [variable for variable in variables if not variable.full_name.startswith("$rootio.")] or variables
        self._file, self._variables = file, sorted(variables, key=lambda variable: variable.full_name.count("."))
        columns, nets = [], dict[str, Any]()
        for variable in self._variables:
            # A bus has a name in each module that it passes through; the outermost stands for them all.
            alias = nets.setdefault(str(variable.signal_id), variable) is not variable and variable.bitwidth != 1
            role = _ROLES.get(variable.name, "other" if alias else "data")
            columns.append(Column(variable.full_name, role, variable.bitwidth))
        super().__init__(file.path, columns)
        self.changes_only = not self.places("trigger")

    def _signals(self, places: Sequence[int]) -> dict[int, Any]:
        with _parsing(self._file):
            return {place: self._variables[place].signal for place in places}

    def blocks(self, places: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Block]:
        """A row for each tick, up to the last change of any signal."""
        signals = self._signals(range(len(self.columns)))
        ticks = 1 + max((signal[-1][0] for signal in signals.values() if len(signal)), default=0)
        if ticks > _MOST_TICKS:
            self._file.refuse(f"{ticks} ticks are too many to be one sample each")
        for rows in chunks(ticks, 1, _BLOCK_ROWS):
            yield self._at(range(rows.start, rows.stop), {place: signals[place] for place in places}, rows.stop / ticks)

    def before_edges(self, places: Sequence[int], numeric: Collection[int], clock: int, level: int) -> Iterator[Block]:
        signals, edges = self._signals(places), self._signals([clock])[clock]
        before, after = _LEVELS[1 - level], _LEVELS[level]
        for rows in chunks(len(edges), 1, 2 * _BLOCK_ROWS):
            changes = pairwise(edges[max(rows.start - 1, 0) : rows.stop])
            times = [time - 1 for (_, old), (time, new) in changes if new in after and old in before and time]
            yield self._at(times, signals, rows.stop / len(edges))

    def _at(self, times: Sequence[int], signals: dict[int, Any], share: float) -> Block:
        columns = {}
        for place, signal in signals.items():
            values = list(map(signal.value_at, times))
            if not set(map(type, values)) <= {int, float}:
                values = [_defined(value) for value in values]
            columns[place] = np.array(values, object if (self.columns[place].width or 0) > _FLOAT_BITS else float)
        return Block(self, np.array(times, np.uint64), columns, share)


def _defined(value: float | str | None) -> float:
    """A value with an X or Z comes as text, and one before the first change as None."""
    if isinstance(value, str):
        digits = value.replace("l", "0").replace("h", "1")
        return np.nan if digits.strip("01") or not digits else int(digits, 2)
    return np.nan if value is None else value


read = Dump
