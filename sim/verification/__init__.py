"""`verify`: one stimulus and one scoreboard, on any of the simulators."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Unpack

from stochadc.hdl.core import Core
from stochadc.model.capture import Choices, read_words
from stochadc.model.compiler import PlanLike
from stochadc.model.errors import CheckError, InputError
from stochadc.model.formats.delimited import Progress
from stochadc.model.output_files import PathName, replacing
from stochadc.model.plan import Plan
from stochadc.sim.clocks import Inputs
from stochadc.sim.simulators.dut import WAVES
from stochadc.sim.stimulus import replay, stimulus

from .bench import Bench, Span
from .reproduction import reproduction, spec_arguments
from .verdict import Failure, Verification

# The default number of samples on each simulator, up to 1024 comparators: a few seconds' worth.
SIMULATORS = {"amaranth": 600, "icarus": 3000, "verilator": 1_000_000, "verilator-cocotb": 20_000}
_FEWEST_SAMPLES = 250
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

    - `simulator` is one of `SIMULATORS`; by default `amaranth`, or `icarus` when there is `verilog` to check.
    - `verilog` replaces the freshly generated core: one file, or a netlist with its cell models.
    - `capture` replaces the stimulus. `column`, `radix` and `clock` say how to read it.
    - `waves` names a VCD file to write, and `clocks` are the first and the last to simulate.
    - `named` is how the command line names `source`, when that is a plan, for the command that repeats a failure.
    """
    files = [Path(file) for file in ([verilog] if isinstance(verilog, str | PathLike) else verilog or [])]
    simulator = _simulator_name(simulator, files)
    _check_options(capture, choices, samples, clocks)
    core, notes = Core(source), list[str]()
    total = _default_samples(core.plan, simulator, waves is not None) if samples is None else samples

    def blocks(notes: list[str], progress: Progress | None = None) -> Iterator[Inputs]:
        if capture is None:
            return stimulus(core, total, seed)
        return replay(core, read_words(capture, core.plan, notes=notes, progress=progress, **choices))

    def advance(compared: int) -> None:
        if progress and capture is None:
            progress(compared / total)

    with ExitStack() as stack:
        # A bad capture or an unwritable folder should not have to wait for the build.
        inputs = blocks(notes, progress)
        waves_file = (
            None
            if waves is None
            else stack.enter_context(stack.enter_context(replacing(waves, core.plan, files, capture)).open("wb"))
        )
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bench = Bench(core, simulator, files, folder, traced=waves is not None)
        start = time.perf_counter()
        board = bench.compare(inputs, clocks, advance)
        seconds, failure = time.perf_counter() - start, None
        if not board.samples and not board.mismatches:
            raise CheckError("no sample was compared" + (f" in clocks {clocks[0]} to {clocks[1]}" if clocks else ""))
        if waves_file:
            with (folder / WAVES).open("rb") as written:
                shutil.copyfileobj(written, waves_file)
        if mismatch := board.first_mismatch:
            span, departure, stage = bench.diagnose(lambda: blocks([]), mismatch, clocks[0] if clocks else 0)
            origin = {"samples": total, "seed": seed} if capture is None else {"capture": Path(capture), **choices}
            options = {"simulator": simulator, "verilog": files, **origin, "clocks": span}
            command = reproduction(named or spec_arguments(source), options)
            failure = Failure(
                mismatch=mismatch, stage=stage, departure=departure, reproduce=command, remark=bench.remark
            )
    generated = "the Amaranth design" if simulator == "amaranth" else "the generated Verilog"
    return Verification(
        simulator=simulator,
        subject=str(files[0]) if files else generated,
        samples=board.samples,
        clocks=board.clocks,
        mismatches=board.mismatches,
        latency=core.latency,
        seed=seed,
        coverage=board.coverage,
        seconds=seconds,
        failure=failure,
        notes=tuple(notes),
    )


def _simulator_name(name: str | None, files: Sequence[Path]) -> str:
    chosen = ("icarus" if files else "amaranth") if name is None else name.lower()
    if chosen not in SIMULATORS:
        raise InputError(f"simulator = {name!r}: must be one of {', '.join(SIMULATORS)}")
    if chosen == "amaranth" and files:
        raise InputError("Amaranth's simulator cannot run a Verilog file: choose icarus or verilator")
    return chosen


def _check_options(
    capture: PathName | None,
    choices: Choices,
    samples: int | None,
    clocks: Span | None,
) -> None:
    if capture is None and (given := [name for name, value in choices.items() if value]):
        raise InputError(f"`{given[0]}` says how to read a capture, and none is given")
    if capture is not None and samples is not None:
        raise InputError("a capture is replayed whole: leave samples out")
    if clocks and not 0 <= clocks[0] < clocks[1]:
        raise InputError(f"clocks = {list(clocks)}: must be the first and the last, from 0 and rising")


def _default_samples(plan: Plan, simulator: str, traced: bool) -> int:
    samples = max(_FEWEST_SAMPLES, SIMULATORS[simulator] * 1024 // max(1024, plan.comparators))
    return min(samples, _SAMPLES_WITH_WAVES) if traced else samples
