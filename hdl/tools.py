"""Running outside programs so that none outlives us or runs for ever, and saying why one failed."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from stochadc.model.errors import CheckError, InputError, MissingToolError

Command = Sequence[str | Path]
Process = subprocess.Popen[bytes]

TIME_LIMIT = "STOCHADC_TOOL_SECONDS"
_DEFAULT_SECONDS = 1800
_INSTALL = {
    "iverilog": "sudo apt-get install iverilog (or: conda install -c conda-forge iverilog)",
    "vvp": "sudo apt-get install iverilog (or: conda install -c conda-forge iverilog)",
    "verilator": "conda install -c conda-forge verilator",
    "make": "sudo apt-get install make g++",
    "ngspice": "sudo apt-get install ngspice",
    "sta": "sudo apt-get install opensta",
}


def not_installed(name: str) -> MissingToolError:
    """The error for any part of the `synth` extra."""
    return MissingToolError(f'{name} is not installed: in the stochadc checkout, run pip install ".[synth]"')


def require(tool: str) -> str:
    """The path of a program that does not come as a Python package."""
    if os.name != "posix":
        raise MissingToolError(f"stochadc runs {tool} on Linux and macOS only: on Windows, use WSL")
    if path := shutil.which(tool):
        return path
    raise MissingToolError(f"{tool} is not on PATH; to install it, run: {_INSTALL[tool]}")


def tool_path(name: str) -> str:
    """The YoWASP program of this name, such as `yosys`. The one installed beside this Python comes first."""
    program = f"yowasp-{name}"
    path = shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(program)
    if path is None:
        raise not_installed(program)
    return path


@contextmanager
def started(command: Command, folder: Path | None = None, **options: Any) -> Iterator[Process]:
    """A process that ends with the block, as does whatever it started. `options` are those of `Popen`."""
    options.setdefault("stdin", subprocess.DEVNULL)
    process: Process = subprocess.Popen(command, cwd=folder, process_group=0, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        # Leaving this block closes the pipes, which flushes any input that the process never read.
        with suppress(BrokenPipeError), process:
            pass


@contextmanager
def logged(command: Command, log: Path, **options: Any) -> Iterator[Process]:
    """`started` in the log's folder, with everything that it prints going to the log."""
    with log.open("wb") as stream, started(command, log.parent, stdout=stream, stderr=stream, **options) as process:
        yield process


def finished(process: Process, text: str | None = None) -> subprocess.CompletedProcess[str]:
    """Give a started process `text` as its input, and wait for its end or for the time limit."""
    seconds, command = _time_limit(), cast(Command, process.args)
    try:
        printed = process.communicate(text.encode() if text else None, timeout=seconds)
    except subprocess.TimeoutExpired:
        name = Path(command[0]).name.removeprefix("yowasp-")
        raise CheckError(f"{name} was stopped after {seconds} s; set {TIME_LIMIT} to allow it longer") from None
    output, errors = ((stream or b"").decode(errors="replace").replace("\r\n", "\n") for stream in printed)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def run(
    command: Command, folder: Path | None = None, *, text: str = "", **options: Any
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end with `text` as its input. By default its errors are mixed into `stdout`."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with started(command, folder, **streams | options) as process:
        return finished(process, text)


def cores() -> int:
    """How many processors this process may use."""
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1


def succeeds(command: Command, log: Path, *, env: Mapping[str, str] | None = None) -> bool:
    """`run` in the log's folder, with everything that it prints going to the log."""
    with log.open("wb") as stream:
        return run(command, log.parent, env=env, stdout=stream).returncode == 0


def run_tool(name: str, *arguments: str, folder: Path) -> str:
    """Run a YoWASP tool and return what it printed. Paths must be relative to `folder`: it hides the temporary one."""
    # A tool that is interrupted leaves its own scratch files, so they go where ours are.
    result = run([tool_path(name), *arguments], folder, env=os.environ | {"TMPDIR": str(folder.absolute())})
    if result.returncode:
        lines = result.stdout.splitlines()
        raise CheckError(f"{name} failed: {' '.join([line for line in lines if 'ERROR' in line] or lines[-1:])}")
    return result.stdout


def read_log(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace")


def cause(log: Path | str) -> str:
    """The line of a log, or of its text, that best says what went wrong."""
    text = read_log(log) if isinstance(log, Path) else log
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)error\b|fatal\b|\$finish|\$stop|not found|no such file", line)]
    return (errors or lines[-1:] or ["it printed nothing"])[0][:400]


def _time_limit() -> int:
    text = os.environ.get(TIME_LIMIT, str(_DEFAULT_SECONDS))
    if not re.fullmatch(r"[1-9]\d{0,5}", text):
        raise InputError(f"{TIME_LIMIT} = {text!r}: must be a whole number of seconds, from 1 to 999999")
    return int(text)
