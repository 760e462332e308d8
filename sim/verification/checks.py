"""The checks of one `verify`, in order: the core, the core from other power-up states, and the AXI wrapper."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from stochadc.hdl.core import Core
from stochadc.model.errors import InputError, MissingToolError
from stochadc.model.formats.table import Progress
from stochadc.sim.axi.host import BusFault, Host, harnessed_wrapper
from stochadc.sim.axi.script import exercise
from stochadc.sim.clocks import POWER_UPS, Inputs, power_up
from stochadc.sim.coverage import Coverage
from stochadc.sim.scoreboard import Scoreboard
from stochadc.sim.simulators.amaranth_simulator import AmaranthSimulator
from stochadc.sim.simulators.dut import WAVES, harnessed_core
from stochadc.sim.simulators.handover import hand_over
from stochadc.sim.simulators.verilog_simulators import VerilogSimulator, build
from stochadc.sim.stimulus import expected_clocks, stimulus

from .bench import Bench, Span
from .choice import default_samples
from .verdict import Failure

_POWER_UP_SHARE = 20  # a run from another power-up state is this many times shorter than the default


class Checks:
    """Builds in `folder` on the first of `simulators` that can. `command` words the way to repeat a failure."""

    def __init__(
        self,
        core: Core,
        simulators: Sequence[str],
        files: Sequence[Path],
        folder: Path,
        command: Callable[..., str],
        *,
        traced: bool,
    ) -> None:
        self._core, self._command = core, command
        self.samples = self.clocks = self.mismatches = 0
        self.coverage, self.unchecked = Coverage(core.plan), list[str]()
        self.failure: Failure | None = None
        self.wrapper_summary: str | None = None
        errors = []
        for self.simulator in simulators:
            try:
                self._build(files, folder / self.simulator, traced)
                return
            except (MissingToolError, InputError) as error:
                errors.append(error)
        # What is wrong with the Verilog says more than that another simulator is missing.
        raise min(errors, key=lambda error: isinstance(error, MissingToolError))

    def _build(self, files: Sequence[Path], folder: Path, traced: bool) -> None:
        core = self._core
        (outer := folder / "wrapper").mkdir(parents=True)
        self._inner: AmaranthSimulator | VerilogSimulator | None = None
        self._outer: VerilogSimulator | None = None
        self.waves, self._wrapper_waves, self._remark = folder / WAVES, outer / WAVES, None
        if self.simulator == "amaranth":
            self._inner = AmaranthSimulator(core, self.waves if traced else None)
            return
        given = hand_over(core, files, folder)
        if given.core:
            design = harnessed_core(core, given.core, given.sources, folder, traced=traced)
            self._inner = build(design, self.simulator, core.plan, folder, traced=traced)
        if given.wrapper:
            design = harnessed_wrapper(core, given.wrapper, given.sources, outer, traced=traced)
            self._outer = build(design, self.simulator, core.plan, outer, traced=traced)
            self._wrapper_ports = list(given.wrapper.ports)
        self._remark, self.unchecked = given.remark, given.unchecked

    def run(self, samples: int | None, seed: int, span: Span | None, progress: Progress | None) -> None:
        volume = default_samples(self._core.plan, self.simulator)
        if self._inner or span:
            blocks = partial(stimulus, self._core, samples or volume, seed, ports=True, complete=samples is None)
            total = expected_clocks(self._core, samples or volume, complete=samples is None)
            report = progress and (lambda clocks: progress(min(1, clocks / total)))
            self._record(self._compare(blocks(), blocks, samples, seed, span, report), span)
        # A run that is partial anyway stays as short as was asked.
        if self._inner and not (self._inner.sees_unknowns or self.failure or span or self.coverage.gaps()):
            self._power_up_otherwise(max(1, volume // _POWER_UP_SHARE), seed)
        if self._outer and not (span or self.failure):
            self._check_wrapper(self._outer, samples, seed)

    def _power_up_otherwise(self, samples: int, seed: int) -> None:
        """On a simulator with no X, a register that lacks its reset shows only if it powers up wrong."""
        first_waves = self.waves.replace(self.waves.with_stem("first")) if self.waves.exists() else self.waves
        for other in range(seed + 1, seed + len(POWER_UPS)):
            blocks = partial(stimulus, self._core, samples, other, ports=True)
            if self._compare(blocks(), blocks, samples, other, None).mismatches:
                return
        self.waves = first_waves

    def replay(
        self, first: Iterator[Inputs], again: Callable[[], Iterator[Inputs]], seed: int, span: Span | None
    ) -> None:
        self._record(self._compare(first, again, None, seed, span), True)

    def _record(self, board: Scoreboard, core_only: object) -> None:
        self.samples, self.clocks, self.coverage = board.samples, board.clocks, board.coverage
        self.unchecked += board.coverage.gaps() + ["the AXI wrapper"] * bool(self._outer and core_only)

    def _compare(
        self,
        first: Iterator[Inputs],
        again: Callable[[], Iterator[Inputs]],
        samples: int | None,
        seed: int,
        span: Span | None,
        progress: Callable[[int], None] | None = None,
    ) -> Scoreboard:
        if not self._inner:
            raise InputError("`capture` and `clocks` apply to a core, and this Verilog holds only the AXI wrapper")
        bench = Bench(self._core, self._inner, seed)
        board = bench.compare(first, span, progress)
        if mismatch := board.first_mismatch:
            span, departure, stage = bench.diagnose(again, mismatch, board.mismatch_plan, span[0] if span else 0)
            remark = self._remark
            if self.samples and not remark:
                remark = f"it fails only when registers power up as {power_up(seed)}: one may be missing its reset"
            command = self._command(simulator=self.simulator, samples=samples, seed=seed, clocks=span)
            self.mismatches = board.mismatches
            self.failure = Failure(
                mismatch=mismatch, stage=stage, departure=departure, reproduce=command, remark=remark
            )
        return board

    def _check_wrapper(self, simulator: VerilogSimulator, samples: int | None, seed: int) -> None:
        """The whole script runs last, so that its waveform is the one that is left."""
        for other in reversed(range(seed, seed + (1 if simulator.sees_unknowns else len(POWER_UPS)))):
            with simulator.powered_up(other) as link:
                host = Host(self._core, link, other)
                try:
                    unchecked = exercise(host, self._wrapper_ports, whole=other == seed)
                except BusFault as fault:
                    command = self._command(simulator=self.simulator, samples=samples or 1, seed=other)
                    self.mismatches, stage = 1, f"the AXI wrapper, while {host.doing}"
                    self.failure = Failure(
                        mismatch=fault.mismatch, stage=stage, departure=None, reproduce=command, remark=self._remark
                    )
            if self.failure:
                self.waves = self._wrapper_waves
                return
        self.wrapper_summary = f"{host.beats:,} beats and {host.accesses:,} register accesses"
        self.unchecked += unchecked
        if not self._inner:
            self.samples, self.clocks, self.waves = host.beats * self._core.plan.lanes, host.clock, self._wrapper_waves
            self.coverage = host.coverage
            self.unchecked += host.coverage.gaps()
            self.unchecked += ["the core's own calibration ports, which this Verilog hides"] * bool(
                self._core.calibration
            )
