"""What the logic is fitted to: the size of a LUT and what carry chains, flip-flops and RAM cost, or a cell library."""

import math
from dataclasses import dataclass, replace

from .cells.costs import GATES_PER_LEVEL, CellCosts


@dataclass(frozen=True, kw_only=True)
class Fabric:
    lut_inputs: int
    free_flip_flops: float  # beside each LUT, usable for any signal
    chain_overhead: int | None  # LUTs spent on entering and leaving a carry chain; None where there are no chains
    chain_speed: int  # bits of an adder that take as long as one LUT level
    ram_from: int | None  # the table length from which block RAM measures better than logic
    slow_carry_out: bool = False  # a chain's last carry costs a cell and a nanosecond unless it leaves as a sum
    depth: float = 2  # levels of logic between registers
    cells: CellCosts | None = None  # when fitted to a cell library

    @property
    def has_luts(self) -> bool:
        """`generic` is scheduled as if for 4-input LUTs, but its synthesis is left free."""
        return self.chain_overhead is not None

    @property
    def shallowest(self) -> "Fabric":
        """The same, with registers as close together as its logic can be cut."""
        return replace(self, depth=self.cells.depth(math.inf) if self.cells else 1)

    @property
    def chain_levels(self) -> int:
        """The LUT levels set aside for one carry chain."""
        return min(2, int(self.depth))

    @property
    def chain_bits(self) -> int:
        """The longest carry chain that fits in one clock."""
        return self.chain_speed * int(self.depth)

    @property
    def muxes_per_lut(self) -> int:
        """Layers of two-way selection in one LUT."""
        return 2 if self.lut_inputs >= 6 else 1

    def fan_out(self, loads: int) -> float:
        """The levels that buffers take to drive so many gates. An FPGA's routing has its own."""
        return math.log(max(1, loads), 4) / GATES_PER_LEVEL if self.cells else 0

    def in_ram(self, entries: int) -> bool:
        return self.ram_from is not None and entries >= self.ram_from

    def area(self, luts: float, flip_flops: float) -> float:
        """What the search minimizes, in LUTs."""
        if self.free_flip_flops:
            return max(luts, flip_flops / self.free_flip_flops) + (luts + flip_flops) / 20
        # About half of the flip-flops share a cell with the LUT that feeds them.
        return luts + flip_flops / 2
