"""Building any Verilog and running any cocotb bench on it, with a failure for everything short of a pass."""

import importlib.util
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from stochadc.hdl.tools import Command, cause, logged, read_log, require, succeeds
from stochadc.model.errors import CheckError, InputError, MissingToolError
from stochadc.model.output_files import PathName

from . import verilator

# cocotb's runner exits on some failures, behaves otherwise under pytest and cannot be interrupted cleanly.
# In a process of its own it does none of that to the caller.
_LAUNCH = """
import json, sys
from cocotb_tools.runner import get_runner
try:
    getattr(get_runner(sys.argv[1]), sys.argv[2])(**json.loads(sys.argv[3]))
except RuntimeError:
    sys.exit(1)
"""
# Settings left in the shell could select tests, or move the results.
_NOT_INHERITED = ("PYTEST_", "COCOTB_TEST", "COCOTB_RESULTS", "WAVES", "GUI")
REWRITTEN_FILES = "COCOTB_REWRITE_ASSERTION_FILES"
# Through Verilator, cocotb otherwise sees only the lowest 2048 bits of a signal.
_WIDE_SIGNALS = "-DVL_VALUE_STRING_MAX_WORDS=16384"


@dataclass(frozen=True)
class BenchResult:
    tests: tuple[str, ...]  # the names of those that ran; all passed
    log: str


def run_bench(
    sources: Sequence[PathName],
    top: str,
    bench: PathName,
    *,
    simulator: str = "icarus",
    env: Mapping[str, str] | None = None,
    tests: str | None = None,
) -> BenchResult:
    """Run the cocotb tests of `bench`, a module's name or a `.py` file, on `top`.

    `env` adds environment variables, and `tests` is a regular expression that picks tests by name. A failed or skipped
    test, no test at all or a crash raises `CheckError`, with the simulator's log as a note.
    """
    with tempfile.TemporaryDirectory() as scratch:
        build = CocotbBuild(sources, top, simulator, Path(scratch))
        with build.start(bench, env=env, tests=tests) as process:
            return build.result(process.wait())


class CocotbBuild:
    """Verilog compiled in `folder` for cocotb. With `traced`, its `$dumpvars` write a VCD.

    Without `all_signals`, Verilator shows the bench only those marked public, and builds and runs much faster.
    """

    def __init__(
        self,
        sources: Sequence[PathName],
        top: str,
        simulator: str,
        folder: Path,
        *,
        traced: bool = False,
        all_signals: bool = True,
    ) -> None:
        if simulator not in ("icarus", "verilator"):
            raise InputError(f"simulator = {simulator!r}: cocotb benches run on icarus or verilator")
        if not importlib.util.find_spec("cocotb"):
            raise MissingToolError(
                "this needs cocotb, which is not installed (it has no release for Python 3.15): "
                'run pip install cocotb on an older Python, or verify with `simulator` "verilator" or "amaranth"'
            )
        self._top, self._simulator, self._folder, self._traced = top, simulator, folder, traced
        self.log, self._results = folder / "simulation.log", folder / "results.xml"
        files = [Path(source).resolve(strict=True) for source in sources]
        if simulator == "icarus":
            self._build_icarus(files)
        else:
            self._build_verilator(files, all_signals)

    def _build_icarus(self, files: list[Path]) -> None:
        require("iverilog")
        # As plain arguments the files need no particular ending.
        command = self._launch(
            "build",
            build_args=[str(file) for file in files],
            includes=[str(file.parent) for file in files],
            timescale=("1ns", "1ps"),
            always=True,
        )
        if not succeeds(command, self.log, env=_environment()):
            raise InputError(f"Icarus cannot compile the Verilog: {cause(self.log)}")

    def _build_verilator(self, files: list[Path], all_signals: bool) -> None:
        from cocotb_tools import config

        libraries = shlex.quote(str(config.libs_dir))
        options = ["--vpi", "-CFLAGS", _WIDE_SIGNALS, *["--public-flat-rw"] * all_signals, *["--trace"] * self._traced]
        options += ["-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"]
        main = (config.share_dir / "lib" / "verilator" / "verilator.cpp").read_text(encoding="utf-8")
        program = self._folder / self._top
        verilator.compile_program(files, self._top, main, program, options, oldest=verilator.OLDEST_FOR_COCOTB)

    @contextmanager
    def start(
        self,
        bench: PathName,
        *,
        env: Mapping[str, str] | None = None,
        tests: str | None = None,
        stdin: int = subprocess.DEVNULL,
        plusargs: Sequence[str] = (),
    ) -> Iterator[subprocess.Popen[bytes]]:
        """The running simulation, which ends with the block at the latest."""
        module, folders = str(bench), list(sys.path)
        if module.endswith(".py"):
            file = Path(bench).resolve(strict=True)
            module, folders = file.stem, [str(file.parent), *folders]
        variables = _environment() | {"PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in folders)}
        # By default cocotb has pytest rewrite the asserts of every module imported, NumPy included, at each start.
        variables.setdefault(REWRITTEN_FILES, f"{module.rpartition('.')[2]}.py")
        icarus = self._simulator == "icarus"
        if icarus and self._traced:
            variables["SIM_CMD_SUFFIX"] = "-vcd"
        command = self._launch(
            "test",
            test_module=module,
            hdl_toplevel_lang="verilog",
            test_filter=tests,
            seed=0,
            plusargs=list(plusargs),
            results_xml=str(self._results),
            test_args=["-n"] * icarus,  # or $stop would wait for a person
        )
        with logged(command, self.log, env=variables | dict(env or {}), stdin=stdin) as process:
            yield process

    def result(self, exit_status: int) -> BenchResult:
        """Judge a finished simulation. The exit status alone says nothing: it is 0 when tests fail or none ran."""
        try:
            cases = list(ElementTree.parse(self._results).iter("testcase"))
        except (OSError, ElementTree.ParseError):
            raise self._failure(f"{self._simulator} stopped before the bench ended: {cause(self.log)}") from None
        for case in cases:
            for outcome in (child for child in case if child.tag in ("failure", "error", "skipped")):
                reason = " ".join(outcome.get("message", "").split()) or cause(self.log)
                verb = "was skipped" if outcome.tag == "skipped" else f"failed: {reason}"
                raise self._failure(f"cocotb test {case.get('name')} {verb}")
        if exit_status:
            raise self._failure(f"{self._simulator} crashed: {cause(self.log)}")
        if not cases:
            raise self._failure("the bench ran no cocotb test")
        return BenchResult(tuple(case.get("name", "") for case in cases), read_log(self.log))

    def _failure(self, message: str) -> CheckError:
        error = CheckError(message)
        error.add_note(read_log(self.log)[-20000:])
        return error

    def _launch(self, step: str, **arguments: Any) -> Command:
        arguments |= {"hdl_toplevel": self._top, "build_dir": str(self._folder)}
        return [sys.executable, "-c", _LAUNCH, self._simulator, step, json.dumps(arguments)]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
