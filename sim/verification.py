"""`verify`: one stimulus and one scoreboard, on any of the simulators."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from stochadc.hdl.core import Core
from stochadc.model.capture import read_words
from stochadc.model.compiler import PlanLike
from stochadc.model.errors import CheckError, InputError
from stochadc.model.output_files import replacing
from stochadc.model.plan import Plan

from .bench import Bench
from .clocks import Inputs
from .design import WAVES
from .reproduction import reproduction, spec_arguments
from .stimulus import replay, stimulus
from .verdict import Failure, Verification

PathName = str | PathLike[str]
Progress = Callable[[float], None]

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
    column: str | None = None,
    radix: str | None = None,
    clock: str | None = None,
    waves: PathName | None = None,
    from_clock: int = 0,
    progress: Progress | None = None,
    named: Sequence[str] | None = None,
) -> Verification:
    """Compare the RTL with the golden model on every clock. A mismatch is returned; a crash raises `CheckError`.

    - `simulator` is one of `SIMULATORS`; by default `amaranth`, or `icarus` when there is `verilog` to check.
    - `verilog` replaces the freshly generated core: one file, or a netlist with its cell models.
    - `capture` replaces the stimulus. `column`, `radix` and `clock` say how to read it.
    - `waves` names a VCD file to write, and `from_clock` leaves out the stimulus before that clock.
    - `named` is how the command line names `source`, when that is a plan, for the command that repeats a failure.
    """
    files = [Path(file) for file in ([verilog] if isinstance(verilog, str | PathLike) else verilog or [])]
    simulator = _simulator_name(simulator, files)
    if capture is None and (column, radix, clock) != (None, None, None):
        raise InputError("column, radix and clock say how to read a capture, and none is given")
    if capture is not None and samples is not None:
        raise InputError("a capture is replayed whole: leave samples out")
    if from_clock < 0:
        raise InputError(f"from_clock = {from_clock}: must be 0 or more")
    core = Core(source)
    if capture is None and samples is None:
        samples = _default_samples(core.plan, simulator, waves is not None)
    notes: list[str] = []

    def blocks(progress: Progress | None = None) -> Iterator[Inputs]:
        if capture is None:
            return stimulus(core, samples or 0, seed)
        notes.clear()
        reading = read_words(
            capture, core.plan, column=column, radix=radix, clock=clock, notes=notes, progress=progress
        )
        return replay(core, reading)

    with ExitStack() as stack:
        # A bad capture or an unwritable folder should not have to wait for the build.
        first_blocks = blocks(progress)
        waves_file = None if waves is None else stack.enter_context(replacing(Path(waves)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bench = Bench(core, simulator, files, folder, traced=waves is not None)
        start = time.perf_counter()
        board = bench.compare(
            first_blocks, from_clock, (lambda done: progress(done / samples)) if progress and samples else None
        )
        seconds, failure, read_notes = time.perf_counter() - start, None, tuple(notes)
        if not board.samples and not board.mismatches:
            raise CheckError("no sample was compared" + (f" from clock {from_clock} on" if from_clock else ""))
        if waves_file:
            with (folder / WAVES).open("rb") as written, waves_file.open("wb") as kept:
                shutil.copyfileobj(written, kept)
        if mismatch := board.first_mismatch:
            rerun_from, departure, stage = bench.diagnose(blocks, mismatch, from_clock)
            options = {
                "simulator": simulator,
                "verilog": [str(file.absolute()) for file in files],
                **(
                    {"samples": samples, "seed": seed}
                    if capture is None
                    else {"capture": str(Path(capture).absolute())}
                ),
                **{"column": column, "radix": radix, "clock": clock, "from_clock": rerun_from or None},
            }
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
        notes=read_notes,
    )


def _simulator_name(name: str | None, files: Sequence[Path]) -> str:
    chosen = ("icarus" if files else "amaranth") if name is None else name.lower()
    if chosen not in SIMULATORS:
        raise InputError(f"simulator = {name!r}: must be one of {', '.join(SIMULATORS)}")
    if chosen == "amaranth" and files:
        raise InputError("Amaranth's simulator cannot run a Verilog file: choose icarus or verilator")
    return chosen


def _default_samples(plan: Plan, simulator: str, traced: bool) -> int:
    samples = max(_FEWEST_SAMPLES, SIMULATORS[simulator] * 1024 // max(1024, plan.comparators))
    return min(samples, _SAMPLES_WITH_WAVES) if traced else samples
