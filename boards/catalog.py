"""The boards. Their pins come from amaranth-boards; each has a preset of the same name."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

from amaranth.build import Platform

from stochadc.hdl.tools import not_installed
from stochadc.model.errors import InputError
from stochadc.model.spec.backend import FamilyName


@dataclass(frozen=True, kw_only=True)
class Board:
    name: str
    family: FamilyName
    module: str
    platforms: Mapping[str, str]  # the FPGAs that it is sold with, the default first → the class in `module`
    mhz: float
    buffer_bits: int  # block RAM left for the capture buffer, beside the preset's tables
    pin_attributes: Mapping[str, str]
    pairs: Mapping[str, str]  # the header pins that form a differential input: positive → negative
    pair_attributes: Mapping[str, str]
    analog_headers: tuple[str, ...] = ()
    held_high: tuple[str, ...] = ()  # package pins
    # The iCEBreaker's clock pin belongs to the PLL's own tile, and can reach it only directly.
    pll_takes_pad: bool = False
    programmer: tuple[str, ...] = ()

    def platform(self, device: str | None = None) -> Platform:
        device = (device or next(iter(self.platforms))).upper()
        if device not in self.platforms:
            raise InputError(f"device = {device!r}: {self.name} comes with {', '.join(self.platforms)}")
        try:
            module = import_module(f"amaranth_boards.{self.module}")
        except ModuleNotFoundError:
            raise not_installed("amaranth-boards") from None
        return getattr(module, self.platforms[device])()


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("/") for pair in text.split())


_ALL = (
    Board(
        name="icebreaker",
        family="ice40",
        module="icebreaker",
        platforms={"UP5K": "ICEBreakerPlatform"},
        mhz=48,
        buffer_bits=80 << 10,
        pin_attributes={"IO_STANDARD": "SB_LVCMOS"},
        pairs=_pairs("4/3 47/44 48/45 43/36 42/38 32/31 26/27 23/25"),
        pair_attributes={"IO_STANDARD": "SB_LVDS_INPUT"},
        pll_takes_pad=True,
        programmer=("iceprog",),
    ),
    Board(
        name="hx8k",
        family="ice40",
        module="ice40_hx8k_b_evn",
        platforms={"HX8K": "ICE40HX8KBEVNPlatform"},
        mhz=96,
        buffer_bits=48 << 10,
        pin_attributes={"IO_STANDARD": "SB_LVCMOS"},
        # Only bank 3 has differential inputs, and few of its pairs reach a header whole.
        pairs=_pairs("K3/K1 J1/J2 C2/C1"),
        pair_attributes={"IO_STANDARD": "SB_LVDS_INPUT"},
        programmer=("iceprog", "-S"),
    ),
    Board(
        name="ulx3s",
        family="ecp5",
        module="ulx3s",
        platforms={size: f"ULX3S_{size}_Platform" for size in ("12F", "25F", "45F", "85F")},
        mhz=100,
        buffer_bits=216 << 10,
        pin_attributes={"IO_TYPE": "LVCMOS33"},
        # GP and GN 8 to 21. The others are on the top banks, which have no differential inputs.
        pairs=_pairs(
            "A4/A5 A2/B1 C4/B4 F4/E3 G3/F3 H4/G5 U18/U17 N17/P16 N16/M17 L16/L17 H18/H17 F17/G18 D18/E17 C18/D17"
        ),
        pair_attributes={"IO_TYPE": "LVCMOS33D", "PULLMODE": "NONE"},
        # The ESP32's GPIO0. Left low, its stock firmware loads another bitstream.
        held_high=("L2",),
        programmer=("openFPGALoader", "-b", "ulx3s", "-m"),
    ),
    Board(
        name="arty",
        family="xc7",
        module="arty_a7",
        platforms={"35T": "ArtyA7_35Platform", "100T": "ArtyA7_100Platform"},
        mhz=100,
        buffer_bits=432 << 10,
        pin_attributes={"IOSTANDARD": "LVCMOS33"},
        # JB and JC. A 3.3 V bank takes LVDS inputs as long as they are not terminated on the chip.
        pairs=_pairs("E15/E16 D15/C15 J17/J18 K15/J15 U12/V12 V10/V11 U14/V14 T13/U13"),
        pair_attributes={"IOSTANDARD": "LVDS_25", "DIFF_TERM": "FALSE"},
        analog_headers=("xadc",),
    ),
)
BOARDS = {board.name: board for board in _ALL}


def find_board(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise InputError(f"board = {name!r}: must be one of {', '.join(BOARDS)}")
    return BOARDS[name.lower()]
