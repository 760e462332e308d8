"""`stochadc verify` and `stochadc vectors`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stochadc.model.errors import CheckError

from .common import (
    CalibrationOption,
    JsonOption,
    SeedOption,
    SpecArgument,
    load_plan,
    progress,
    report,
)
from .reading import with_choices

if TYPE_CHECKING:
    from stochadc.model.capture import Choices

commands = typer.Typer()


@commands.command()
@with_choices
def verify(
    spec: SpecArgument,
    simulator: Annotated[
        str | None,
        typer.Option("--sim", help="amaranth, icarus, verilator or verilator-cocotb. Default: the fastest installed."),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="Samples to compare. Default: until every table entry and port is reached.")
    ] = None,
    seed: SeedOption = 0,
    verilog: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Check this core, AXI wrapper or netlist. Repeat it for more files."),
    ] = None,
    capture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay these comparator bits instead of the stimulus.")
    ] = None,
    calibration: CalibrationOption = None,
    waves: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a VCD waveform.")] = None,
    clocks: Annotated[
        tuple[int, int] | None, typer.Option(metavar="FIRST LAST", help="Simulate only these clocks of the stimulus.")
    ] = None,
    as_json: JsonOption = False,
    *,
    choices: "Choices",
) -> None:
    """Compare the RTL with the golden model, bit for bit, on every clock."""
    from stochadc.sim import verification
    from stochadc.sim.verification.reproduction import spec_arguments

    with progress("verifying") as advance:
        result = verification.verify(
            load_plan(spec, calibration),
            simulator=simulator,
            samples=samples,
            seed=seed,
            verilog=verilog,
            capture=capture,
            waves=waves,
            clocks=clocks,
            progress=advance,
            named=spec_arguments(spec, calibration),
            **choices,
        )
    report(result.figures(), result.summary(), as_json)
    if not result.passed:
        raise typer.Exit(CheckError.exit_status)


@commands.command()
def vectors(
    spec: SpecArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")],
    top: Annotated[str, typer.Option(help="The name of the core's top module.")] = "stochadc_core",
    samples: Annotated[
        int | None, typer.Option(help="Samples to write. Default: 10,000, or more to reach every table entry.")
    ] = None,
    seed: SeedOption = 0,
    calibration: CalibrationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write test vectors and a self-checking Verilog bench, for any simulator."""
    from stochadc.sim.vectors import export_vectors

    with progress("writing vectors") as advance:
        plan = load_plan(spec, calibration)
        facts = export_vectors(plan, output, top=top, samples=samples, seed=seed, progress=advance)
    lines = [f"wrote {output / facts['bench']} and {output / facts['vectors']}: {facts['samples']:,} samples"]
    lines += [f"they are a partial check, which leaves out {gap}" for gap in facts["unchecked"]]
    report(facts, "\n".join(lines), as_json)
