"""The stimulus and the expected outputs as a file, with a plain Verilog bench that checks them on any simulator."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from stochadc.hdl.core import Core
from stochadc.hdl.export.manifest import port_list
from stochadc.hdl.export.verilog import DEFAULT_TOP, check_top
from stochadc.hdl.rendering import templates_of
from stochadc.model.compiler import PlanLike
from stochadc.model.output_files import replacing
from stochadc.model.words import to_integers

from .clocks import DATA_PORTS, Inputs, Outputs
from .scoreboard import Scoreboard
from .stimulus import stimulus

DEFAULT_SAMPLES = 10_000


def export_vectors(
    source: PlanLike,
    folder: str | PathLike[str],
    *,
    top: str = DEFAULT_TOP,
    samples: int | None = None,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Write `<top>_bench.v` and `<top>_vectors.hex` for the core named `top`, and return what they hold.

    Without `samples`, they reach every table entry and window position. They leave calibration ports idle.
    """
    names = {"bench": f"{check_top(top)}_bench.v", "vectors": f"{top}_vectors.hex"}
    core, wanted = Core(source), DEFAULT_SAMPLES if samples is None else samples
    board, widths, blocks = (
        Scoreboard(core),
        {port["name"]: port["width"] for port in port_list(core) if port["name"] in DATA_PORTS},
        stimulus(core, wanted, seed, complete=samples is None),
    )
    with (
        replacing(Path(folder, names["bench"]), core.plan) as bench,
        replacing(Path(folder, names["vectors"]), core.plan) as vectors,
    ):
        with vectors.open("w", encoding="ascii", newline="\n") as lines:
            for inputs in blocks:
                lines.writelines(_lines(core, inputs, board.expect(inputs)))
                if progress:
                    progress(min(1, board.samples / wanted))
        facts: dict[str, Any] = names | {
            "top": top,
            "samples": board.samples,
            "clocks": board.clocks,
            "latency": core.latency,
        }
        facts["unchecked"] = board.coverage.gaps()
        others = {name: member for name, member in core.signature.members.items() if name not in widths}
        text = templates_of("stochadc.sim")(
            "bench.v",
            **facts,
            widths=widths,
            digits={name: _digits(width) for name, width in widths.items()},
            idle={name: len(getattr(core, name)) for name, member in others.items() if member.flow.name == "In"},
            unused=[name for name, member in others.items() if member.flow.name == "Out"],
        )
        bench.write_text(text, encoding="ascii", newline="\n")
    return facts | {"coverage": board.coverage.figures()}


def _digits(width: int) -> int:
    return (width + 3) // 4


def _lines(core: Core, inputs: Inputs, expected: Outputs) -> list[str]:
    plan = core.plan

    def column(values: list[int], width: int) -> list[str]:
        return [f"{value:0{_digits(width)}x}" for value in values]

    def joined(lanes: list[list[int]], width: int) -> list[str]:
        values = [sum(value << lane * width for lane, value in enumerate(row)) for row in lanes]
        return column(values, plan.lanes * width)

    columns = [
        column(inputs.reset.tolist(), 1),
        column(inputs.valid.tolist(), 1),
        column(to_integers(inputs.bus(plan.comparators)), plan.lanes * plan.comparators),
        column(expected.valid.tolist(), 1),
        joined(expected.code.tolist(), plan.code_bits),
        joined(expected.clipped.tolist(), 1),
    ]
    return ["_".join(row) + "\n" for row in zip(*columns, strict=True)]
