"""From a spec to a board's bitstream, or to its Vivado project."""

import json
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from stochadc.hdl.families import FAMILIES
from stochadc.hdl.synthesis.placer import Placement, explaining_misfit, listed
from stochadc.hdl.tools import run_tool
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import CheckError, InputError
from stochadc.model.output_files import replacing
from stochadc.model.spec.file import load_spec

from .catalog import Board, find_board
from .emulation import Emulation
from .gateware.design import BoardDesign
from .pins import wiring_of
from .pll import design_pll
from .programmer import find_programmer, run_programmer
from .protocol import BAUD, REQUEST, recorded_bits
from .top import BoardTop, used_resources

NAME = "top"


@dataclass(frozen=True, kw_only=True, repr=False)
class Build:
    """What `build_board` made."""

    board: str
    device: str
    product: str  # the file name of the bitstream, or of Vivado's script
    fingerprint: str
    seed: int
    buffer_samples: int
    mhz: float
    max_mhz: float | None = None  # by nextpnr's timing analysis; None for a Vivado project
    usage: dict[str, tuple[int, int]] | None = None  # used and available

    def __repr__(self) -> str:
        return f"<Build for {self.board}: {self.product}, {self.mhz:g} MHz>"

    def figures(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> str:
        timing = f"met, up to {self.max_mhz:.1f} MHz" if self.max_mhz else "not checked until Vivado runs"
        area = listed(self.usage) if self.usage else "not known until Vivado runs"
        return (
            f"device   {self.device}\nclock    {self.mhz:g} MHz; timing {timing}\n"
            f"area     {area}\nbuffer   {self.buffer_samples} samples"
        )


def build_board(
    board_name: str,
    folder: str | PathLike[str],
    source: PlanLike | None = None,
    *,
    device: str | None = None,
    mhz: float | None = None,
    seed: int = 0,
    program: bool = False,
) -> Build:
    """Build a spec, by default the board's preset, into `folder`. `seed` picks the chip of the built-in comparators.

    A design that does not fit or misses timing raises `CheckError`, and leaves the folder as it was.
    """
    board = find_board(board_name)
    programmer = find_programmer(board) if program else None
    plan = compile_plan(board.name if source is None else source)
    emulation = Emulation(replace(plan, spec=load_spec(plan.spec, {"backend.family": board.family})), seed)
    with ExitStack() as stack:
        # Claiming an output first finds an unwritable folder before the minutes of work.
        manifest = stack.enter_context(replacing(Path(folder, "board.json"), plan))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        build, sources = _write_sources(board, emulation, scratch, device, board.mhz if mhz is None else mhz)
        if FAMILIES[board.family].placer:
            build = _run_toolchain(build, scratch)
        manifest.write_text(json.dumps(build.figures(), indent=2) + "\n", encoding="utf-8")
        for name in {*sources, build.product, *(log.name for log in scratch.glob("*.tim"))}:
            shutil.copyfile(scratch / name, stack.enter_context(replacing(Path(folder, name), plan)))
    if programmer:
        run_programmer(programmer, Path(folder, build.product))
    return build


def _write_sources(
    board: Board, emulation: Emulation, folder: Path, device: str | None, mhz: float
) -> tuple[Build, list[str]]:
    plan, platform, family = emulation.plan, board.platform(device), FAMILIES[board.family]
    wiring = wiring_of(board, platform, plan.spec.board, used_resources(platform))
    oscillator_mhz = platform.default_clk_frequency / 1e6
    if not family.pll_mhz and mhz != oscillator_mhz:
        raise InputError(f"mhz = {mhz:g}: {board.name} runs from its {oscillator_mhz:g} MHz oscillator, with no PLL")
    pll = None if mhz == oscillator_mhz else design_pll(board, oscillator_mhz, mhz, folder)
    mhz = pll.mhz if pll else mhz
    address_bits = (board.buffer_bits // recorded_bits(plan)).bit_length() - 1
    buffer_samples = 1 << min(address_bits, REQUEST["last"].width)
    design = BoardDesign(emulation, hertz=round(mhz * 1e6), baud=BAUD, buffer_samples=buffer_samples)
    top = BoardTop(board, design, pll=pll, wiring=wiring)
    files = platform.prepare(top, NAME, emit_src=False, **family.build_options).files
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    build = Build(
        board=board.name,
        device=platform.device,
        product=NAME + family.product,
        fingerprint=plan.fingerprint,
        seed=emulation.seed,
        buffer_samples=buffer_samples,
        mhz=mhz,
    )
    return build, [name for name in files if not name.endswith(".debug.v")]


def _run_toolchain(build: Build, folder: Path) -> Build:
    script = json.loads((folder / f"build_{NAME}.json").read_text(encoding="utf-8"))
    with explaining_misfit(folder, build.device):
        for tool, *arguments in script["commands"]:
            run_tool(tool, *arguments, folder=folder)
    placement = Placement.read(folder)
    max_mhz = min(clock.mhz for clock in placement.clocks.values())
    if max_mhz < build.mhz:
        raise CheckError(
            f"timing is not met on the {build.device}: the design reaches {max_mhz:.1f} MHz and its clock is "
            f"{build.mhz:g} MHz; lower `mhz` or backend.logic_depth"
        )
    return replace(build, max_mhz=max_mhz, usage=placement.resources)
