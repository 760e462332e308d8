"""Everything that differs between the technologies a core can be fitted to, in one record each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from stochadc.model.spec.backend import BackendSpec

from .logic.cells.costs import CellCosts
from .logic.fabric import Fabric
from .logic.liberty import read_liberty


@dataclass(frozen=True, kw_only=True)
class Family:
    fabric: Fabric
    device: str
    # Synthesis. Cell types are regular expressions.
    synthesis: str  # Yosys commands; the top module is `top`
    luts: Mapping[str, int]  # the LUTs in one cell of each type
    flip_flops: str
    block_rams: str
    cell_models: str
    cells: Callable[[int, int], int]  # the one figure of area, from the LUTs and the flip-flops
    placer: tuple[str, ...] = ()
    placed_cell: str = ""  # what the placer's report calls a LUT's site
    # Boards.
    product: str = ""  # the ending of a build's result
    build_options: Mapping[str, str] = field(default_factory=dict)  # for Amaranth's platform
    pll_mhz: tuple[int, int] | None = None


PLACER_REPORT = "report.json"
_PLACER_OPTIONS = f"--timing-allow-fail --report {PLACER_REPORT}"
_STOP_ON_MISSED_TIMING = (
    "phys_opt_design; set slack [get_property SLACK [get_timing_paths]]; "
    'if {$slack < 0} {error "timing is not met: the worst slack is $slack ns"}'
)

FAMILIES = {
    "generic": Family(
        fabric=Fabric(lut_inputs=4, free_flip_flops=0, chain_overhead=None, chain_speed=7, ram_from=None),
        device="two-input gates",
        synthesis="synth -flatten -top top; dfflegalize -cell $_DFF_P_ 01; abc -g gates; opt_clean",
        luts={r"\$_(?!DFF).*": 1},
        flip_flops=r"\$_DFF.*",
        block_rams="",
        cell_models="+/simcells.v",
        cells=lambda gates, flip_flops: gates + flip_flops,
    ),
    "ice40": Family(
        fabric=Fabric(
            lut_inputs=4, free_flip_flops=0, chain_overhead=2, chain_speed=7, ram_from=64, slow_carry_out=True
        ),
        device="iCE40 HX8K",
        synthesis="synth_ice40 -top top",
        luts={"SB_LUT4": 1},
        flip_flops="SB_DFF.*",
        block_rams="SB_RAM.*",
        cell_models="+/ice40/cells_sim.v",
        cells=max,
        placer=("nextpnr-ice40", "--hx8k", "--package", "ct256"),
        placed_cell="ICESTORM_LC",
        product=".bin",
        build_options={"nextpnr_opts": _PLACER_OPTIONS},
        pll_mhz=(16, 275),
    ),
    "ecp5": Family(
        # Yosys leaves the block RAM without its output register, and the clock-to-output delay halves the clock.
        fabric=Fabric(lut_inputs=4, free_flip_flops=1, chain_overhead=4, chain_speed=8, ram_from=None),
        device="ECP5 45F, speed grade 6",
        synthesis="synth_ecp5 -nowidelut -nodsp -top top",
        luts={"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
        flip_flops="TRELLIS_FF",
        block_rams="P?DPW?16KD",
        cell_models="+/ecp5/cells_sim.v",
        cells=max,
        placer=("nextpnr-ecp5", "--45k", "--package", "CABGA381", "--speed", "6"),
        placed_cell="TRELLIS_COMB",
        product=".bit",
        build_options={"nextpnr_opts": _PLACER_OPTIONS, "synth_opts": "-nowidelut"},
        pll_mhz=(10, 400),
    ),
    "xc7": Family(
        fabric=Fabric(lut_inputs=6, free_flip_flops=2, chain_overhead=0, chain_speed=12, ram_from=2048),
        device="Xilinx 7-series",
        synthesis="synth_xilinx -flatten -abc9 -nowidelut -nodsp -nosrl -noiopad -noclkbuf -top top",
        luts={r"LUT\d|INV": 1, "RAM(32|64)M|RAM128X1D": 4, "RAM(32|64)X1D": 2},
        flip_flops="FD.E",
        block_rams="RAMB.*",
        cell_models="+/xilinx/cells_sim.v",
        cells=lambda luts, flip_flops: max(luts, -(-flip_flops // 2)),
        product=".tcl",
        build_options={"script_after_route": _STOP_ON_MISSED_TIMING},
    ),
}


def fabric_of(backend: BackendSpec, *, active_low: bool = False) -> Fabric:
    fabric = FAMILIES[backend.family].fabric
    # The compiler rounds this table so that it takes less logic than its RAMs would stand for.
    straight = (backend.select, backend.estimator, backend.calibration) == ("vote", "ml", "none")
    ram_from = {None: None if straight else fabric.ram_from, "ram": 2, "logic": None}[backend.tables]
    if backend.liberty and backend.mhz:
        cells = CellCosts.of(read_liberty(backend.liberty), active_low=active_low)
        return replace(fabric, depth=cells.depth(backend.mhz), ram_from=ram_from, cells=cells)
    return replace(fabric, depth=backend.logic_depth, ram_from=ram_from)
