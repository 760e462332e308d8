"""`verify`: one stimulus and one scoreboard, on any of the simulators."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from stochadc.hdl.core import Core
from stochadc.model.capture import Choices, read_words
from stochadc.model.compiler import PlanLike
from stochadc.model.errors import CheckError, InputError
from stochadc.model.formats.table import Progress
from stochadc.model.output_files import PathName, replacing
from stochadc.sim.clocks import Inputs
from stochadc.sim.stimulus import check_run, replay

from .bench import Span
from .checks import Checks
from .choice import candidates
from .reproduction import reproduction, spec_arguments
from .verdict import Verification

_SAMPLES_WITH_WAVES = 1000


def verify(
    source: PlanLike,
    *,
    simulator: str | None = None,
    samples: int | None = None,
    seed: int = 0,
    verilog: PathName | Sequence[PathName] | None = None,
    capture: PathName | None = None,
    waves: PathName | None = None,
    clocks: Span | None = None,
    progress: Progress | None = None,
    named: Sequence[str] | None = None,
    **choices: Unpack[Choices],
) -> Verification:
    """Compare the RTL with the golden model on every clock. A mismatch is returned; a crash raises `CheckError`.

    - `simulator` is "amaranth", "icarus", "verilator" or "verilator-cocotb"; by default the fastest that is installed.
    - Without `samples`, the run reaches every table entry, window position and port. The result's `complete` says
      whether it did.
    - `verilog` replaces the freshly generated core: a core, its AXI wrapper, or a netlist with its cell models.
    - `capture` replaces the stimulus. `column`, `radix` and `clock` say how to read it.
    - `waves` names a VCD file to write, and `clocks` are the first and the last to simulate.
    - `named` is how the command line names `source`, when that is a plan, for the command that repeats a failure.
    """
    files = [Path(file) for file in ([verilog] if isinstance(verilog, str | PathLike) else verilog or [])]
    _check_options(capture, choices, samples, seed, clocks)
    if waves is not None and samples is None and capture is None and clocks is None:
        samples = _SAMPLES_WITH_WAVES
    simulators, core, notes = candidates(simulator, bool(files), samples), Core(source), list[str]()

    def command(**options: Any) -> str:
        origin = {"capture": Path(capture), **choices, "samples": None} if capture else {}
        return reproduction(named or spec_arguments(source), {"verilog": files, **options, **origin})

    def recorded(notes: list[str], progress: Progress | None = None) -> Iterator[Inputs]:
        assert capture is not None
        return replay(core, read_words(capture, core.plan, notes=notes, progress=progress, **choices))

    with ExitStack() as stack:
        # A bad capture or an unwritable folder should not have to wait for the build.
        captured = None if capture is None else recorded(notes, progress)
        waves_file = waves and stack.enter_context(
            stack.enter_context(replacing(waves, core.plan, files, capture)).open("wb")
        )
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        checks = Checks(core, simulators, files, folder, command, traced=waves is not None)
        start = time.perf_counter()
        if captured is None:
            checks.run(samples, seed, clocks, progress)
        else:
            checks.replay(captured, lambda: recorded([]), seed, clocks)
        if not checks.samples and not checks.failure:
            raise CheckError("no sample was compared" + (f" in clocks {clocks[0]} to {clocks[1]}" if clocks else ""))
        if waves_file:
            with checks.waves.open("rb") as written:
                shutil.copyfileobj(written, waves_file)
    generated = "the Amaranth design" if checks.simulator == "amaranth" else "the generated Verilog"
    return Verification(
        simulator=checks.simulator,
        subject=str(files[0]) if files else generated,
        samples=checks.samples,
        clocks=checks.clocks,
        mismatches=checks.mismatches,
        latency=core.latency,
        seed=seed,
        coverage=checks.coverage,
        seconds=time.perf_counter() - start,
        failure=checks.failure,
        notes=tuple(notes),
        unchecked=tuple(checks.unchecked),
        wrapper=checks.wrapper_summary,
    )


def _check_options(
    capture: PathName | None, choices: Choices, samples: int | None, seed: int, clocks: Span | None
) -> None:
    if capture is None and (given := [name for name, value in choices.items() if value]):
        raise InputError(f"`{given[0]}` says how to read a capture, and none is given")
    if capture is not None and samples is not None:
        raise InputError("a capture is replayed whole: leave `samples` out")
    check_run(samples, seed)
    if clocks and not 0 <= clocks[0] < clocks[1]:
        raise InputError(f"clocks = {list(clocks)}: must be the first and the last, from 0 and rising")
