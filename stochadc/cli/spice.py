"""`stochadc spice`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stochadc.model.errors import InputError

from .common import JsonOption, SeedOption, SpecArgument, progress, protect_inputs, report

if TYPE_CHECKING:
    from stochadc.sim.spice.comparator import Comparator

spice = typer.Typer(
    help="Simulate your comparator's transistors in ngspice.", no_args_is_help=True, rich_markup_mode=None
)
commands = typer.Typer()
commands.add_typer(spice, name="spice")

NetlistArgument = Annotated[
    Path, typer.Argument(metavar="NETLIST", help="A SPICE file with the comparator's .subckt and its models.")
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv", help="The file to write.")]
SubcircuitOption = Annotated[str | None, typer.Option(metavar="NAME", help="Default: the outermost one.")]
PinsOption = Annotated[
    str | None,
    typer.Option(
        metavar="ROLE,...",
        help="Each pin's role, in order: in, ref, clk, clkb, outp, outn, vdd, gnd or open. Default: by their names.",
    ),
]
VddOption = Annotated[float, typer.Option(help="The supply, in volts.")]
MhzOption = Annotated[float, typer.Option(help="The clock. A decision gets half its period.")]
WorkersOption = Annotated[int | None, typer.Option(help="ngspice processes.  [default: one a core]")]


def _comparator(netlist: Path, subcircuit: str | None, pins: str | None, vdd: float, mhz: float) -> "Comparator":
    from stochadc.sim.spice.comparator import Comparator

    roles = None if pins is None else pins.replace(",", " ").split()
    return Comparator.read(netlist, subcircuit=subcircuit, pins=roles, vdd=vdd, mhz=mhz)


def _numbers(name: str, text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"`{name}` = {text!r}: must be numbers with commas between them, as in 0.7,0.9") from None


@spice.command()
def offsets(
    netlist: NetlistArgument,
    output: OutputOption,
    references: Annotated[
        str | None, typer.Option(metavar="V,V,...", help="The reference voltages.  [default: half the supply]")
    ] = None,
    temperatures: Annotated[str, typer.Option(metavar="C,C,...", help="Two or more give the drift.")] = "27",
    runs: Annotated[int, typer.Option(help="Mismatched comparators at each reference.")] = 200,
    reach: Annotated[
        float | None, typer.Option(help="The largest offset to look for.  [default: a sixth of the supply]")
    ] = None,
    subcircuit: SubcircuitOption = None,
    pins: PinsOption = None,
    vdd: VddOption = 1.8,
    mhz: MhzOption = 100.0,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a mismatch Monte Carlo, and write the file that a spec's [offsets] reads."""
    from stochadc.sim.spice.offsets import spice_offsets

    protect_inputs([output], None, netlist)
    with progress("Simulating") as advance:
        result = spice_offsets(
            _comparator(netlist, subcircuit, pins, vdd, mhz),
            references=None if references is None else _numbers("references", references),
            temperatures=_numbers("temperatures", temperatures),
            runs=runs,
            reach=reach,
            seed=seed,
            workers=workers,
            progress=advance,
        )
    result.save(output)
    report(result.figures(), f"{result.summary()}\nwrote {output} (simulated)", as_json)


@spice.command()
def array(
    netlist: NetlistArgument,
    spec: SpecArgument,
    output: OutputOption,
    signal: Annotated[str, typer.Option(metavar="ramp|sine", help="The input.")] = "ramp",
    ends: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LO HI", help="Its volts.  [default: the spec's range]")
    ] = None,
    samples: Annotated[int, typer.Option(help="Clocks to simulate.")] = 256,
    temperature: Annotated[float, typer.Option(help="In degrees Celsius.")] = 27.0,
    ladder_ohms: Annotated[float, typer.Option(help="The reference ladder, from end to end.")] = 1000.0,
    tap_farads: Annotated[float, typer.Option(help="Decoupling on each of its taps.")] = 1e-12,
    source_ohms: Annotated[float, typer.Option(help="Between the source and the comparators.")] = 50.0,
    subcircuit: SubcircuitOption = None,
    pins: PinsOption = None,
    vdd: VddOption = 1.8,
    mhz: MhzOption = 100.0,
    seed: Annotated[int, typer.Option(min=0, help="Picks the chip: the same seed gives the same mismatch.")] = 0,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Simulate one chip's ladder and comparators, and write their bits as a capture."""
    from stochadc.sim.spice.array import spice_array

    protect_inputs([output], spec, netlist)
    with progress("Simulating") as advance:
        result = spice_array(
            _comparator(netlist, subcircuit, pins, vdd, mhz),
            spec,
            signal=signal,
            ends=ends,
            samples=samples,
            temperature=temperature,
            ladder_ohms=ladder_ohms,
            tap_farads=tap_farads,
            source_ohms=source_ohms,
            seed=seed,
            workers=workers,
            progress=advance,
        )
    result.save(output)
    report(result.figures(), f"wrote {output}: {result.summary()}", as_json)
