"""`stochadc board`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import JsonOption, SpecArgument, load_plan, progress, protect_inputs, report

if TYPE_CHECKING:
    from stochadc.boards.client import BoardClient

board = typer.Typer(help="Build for an FPGA board, and talk to it.", no_args_is_help=True, rich_markup_mode=None)
commands = typer.Typer()
commands.add_typer(board, name="board")

PortOption = Annotated[
    str, typer.Option("--port", "-p", metavar="PORT", help="A serial device or URL; sim:// is a simulated board.")
]
UploadOption = Annotated[
    Path | None, typer.Option("--calibration", metavar="FILE", help="Upload this calibration first.")
]
CsvOption = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The CSV file to write.")]


@contextmanager
def _connected(spec: str, port: str, calibration: Path | None) -> Iterator[BoardClient]:
    from stochadc.boards.client import connect
    from stochadc.boards.table_file import read_table_file

    calibrated = None
    if calibration is not None:
        calibrated = (read_table_file if calibration.suffix.lower() == ".csv" else load_plan)(spec, calibration)
    # A calibration file also tells the window of a spec that leaves it out.
    with connect(calibrated.spec if calibrated else spec, port) as client:
        if calibrated:
            client.upload(calibrated)
        yield client


@board.command()
def build(
    name: Annotated[str, typer.Argument(metavar="BOARD", help="icebreaker, hx8k, ulx3s or arty.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")],
    spec: Annotated[str | None, typer.Option(help="A spec file or preset. Default: the board's own preset.")] = None,
    device: Annotated[str | None, typer.Option(help="ulx3s: 12F (default), 25F, 45F, 85F. arty: 35T, 100T.")] = None,
    mhz: Annotated[float | None, typer.Option(help="The sample clock. Default: the board's own.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the chip that the built-in comparators stand for.")] = 0,
    program: Annotated[bool, typer.Option("--program", help="Then call the board's usual programmer.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Build a bitstream, or for arty a Vivado project."""
    from stochadc.boards.build import build_board

    result = build_board(name, output, spec, device=device, mhz=mhz, seed=seed, program=program)
    report(result.figures(), f"wrote    {output / result.product}\n{result.summary()}", as_json)


@board.command()
def test(spec: SpecArgument, port: PortOption, calibration: UploadOption = None, as_json: JsonOption = False) -> None:
    """Run the built-in comparators at full rate, and compare with the golden model bit for bit."""
    from stochadc.boards.self_test import self_test

    with _connected(spec, port, calibration) as client, progress("Testing") as advance:
        result = self_test(client, progress=advance)
    report(result.figures(), result.summary(), as_json)


@board.command()
def capture(
    spec: SpecArgument,
    port: PortOption,
    output: CsvOption,
    source: Annotated[
        str | None,
        typer.Option(metavar="ramp|sine|pins|rc|rc-shifted", help="Default: pins if the spec names any, else ramp."),
    ] = None,
    samples: Annotated[int | None, typer.Option(help="Default: one whole sweep, or a bufferful from pins.")] = None,
    every: Annotated[int, typer.Option(metavar="N", help="Keep one sample in N from pins, for slow inputs.")] = 1,
    bits: Annotated[bool, typer.Option("--bits", help="Record the pins' own bits, not the core's output.")] = False,
    calibration: UploadOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record samples into a file for `analyze` and `calibrate`."""
    from stochadc.boards.capture import capture

    protect_inputs([output], spec, calibration)
    with _connected(spec, port, calibration) as client, progress("Capturing") as advance:
        result = capture(client, source, samples=samples, every=every, bits=bits, progress=advance)
    result.save(output)
    report(result.figures(), f"wrote {output}: {result.summary()}", as_json)


@board.command()
def histogram(
    spec: SpecArgument,
    port: PortOption,
    output: CsvOption,
    samples: Annotated[int, typer.Option(help="How many to count: a multiple of 256.")],
    as_json: JsonOption = False,
) -> None:
    """Let an on-chip core count its input at full rate, and save the histogram for `calibrate --track`."""
    import numpy as np

    from stochadc.boards.capture import gather
    from stochadc.model.output_files import write_columns

    protect_inputs([output], spec)
    with _connected(spec, port, None) as client:
        counts = gather(client, samples)
    write_columns({"index": np.arange(len(counts)), "count": counts}, output)
    report(
        {"samples": samples, "bins": len(counts)}, f"wrote {output}: {samples} samples in {len(counts)} bins", as_json
    )


@board.command()
def upload(
    spec: SpecArgument,
    calibration: Annotated[
        Path,
        typer.Argument(
            metavar="CALIBRATION", help="A file from `stochadc calibrate`, or a .csv from `board download`."
        ),
    ],
    port: PortOption,
    as_json: JsonOption = False,
) -> None:
    """Put a calibration in force until the power goes, and check it by reading it back."""
    with _connected(spec, port, calibration) as client:
        entries = client.plan.comparators + client.plan.spec.backend.has_loadable_table
    report({"entries": entries}, f"uploaded {entries} entries, and read the same back", as_json)


@board.command()
def download(spec: SpecArgument, port: PortOption, output: CsvOption, as_json: JsonOption = False) -> None:
    """Read the table or mask in force into a CSV file, which `upload` takes back."""
    from stochadc.boards.table_file import download_table

    protect_inputs([output], spec)
    with _connected(spec, port, None) as client:
        figures = download_table(client, output)
    report(figures, f"wrote {output}: {figures['entries']} entries of the {figures['table']} table", as_json)
