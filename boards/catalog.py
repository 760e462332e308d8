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


_ALL = (
    Board(
        name="icebreaker",
        family="ice40",
        module="icebreaker",
        platforms={"UP5K": "ICEBreakerPlatform"},
        mhz=48,
        buffer_bits=80 << 10,
        pin_attributes={"IO_STANDARD": "SB_LVCMOS"},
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
    ),
)
BOARDS = {board.name: board for board in _ALL}


def find_board(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise InputError(f"board = {name!r}: must be one of {', '.join(BOARDS)}")
    return BOARDS[name.lower()]
