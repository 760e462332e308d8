"""Running simulators and compilers so that none outlives us, and saying why one failed."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from stochadc.model.errors import MissingToolError

Command = Sequence[str | Path]

_INSTALL = {
    "iverilog": "sudo apt-get install iverilog (or: conda install -c conda-forge iverilog)",
    "verilator": "conda install -c conda-forge verilator",
    "make": "sudo apt-get install make g++",
}


def require(tool: str) -> str:
    if os.name != "posix":
        raise MissingToolError(f"stochadc runs {tool} on Linux and macOS only: on Windows, use WSL or --sim amaranth")
    if path := shutil.which(tool):
        return path
    raise MissingToolError(f"{tool} is not on PATH; to install it, run: {_INSTALL[tool]}")


@contextmanager
def started(
    command: Command, log: Path, *, env: Mapping[str, str] | None = None, stdin: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that works in the log's folder. It ends with the block, and so does whatever it started."""
    with log.open("wb") as stream:
        process = subprocess.Popen(
            command, cwd=log.parent, env=env, stdin=stdin, stdout=stream, stderr=stream, process_group=0
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def succeeds(command: Command, log: Path, *, env: Mapping[str, str] | None = None) -> bool:
    with started(command, log, env=env) as process:
        return process.wait() == 0


def read_log(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace")


def cause(log: Path) -> str:
    """The line of a log that best says what went wrong."""
    lines = [" ".join(line.split()) for line in read_log(log).splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)error\b|fatal\b|\$finish|\$stop|not found|no such file", line)]
    return (errors or lines[-1:] or ["it printed nothing"])[0][:400]
