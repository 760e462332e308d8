"""What the logic is fitted to: the size of a LUT, and what carry chains, flip-flops and RAM cost."""

from dataclasses import dataclass, replace

from stochadc.model.spec import BackendSpec


@dataclass(frozen=True, kw_only=True)
class Fabric:
    lut_inputs: int
    flip_flop_cost: float  # in LUTs
    chain_overhead: int | None  # LUTs spent on entering and leaving a carry chain; None where there are no chains
    ram_from: int | None  # the table length from which block RAM measures better than logic
    depth: int = 2  # LUT levels between registers

    @property
    def chain_levels(self) -> int:
        """The LUT levels that one carry chain takes as long as."""
        return min(2, self.depth)

    @property
    def chain_bits(self) -> int:
        """The longest carry chain that fits in that time."""
        return 7 * self.depth

    @property
    def muxes_per_lut(self) -> int:
        """Layers of two-way selection in one LUT."""
        return 2 if self.lut_inputs >= 6 else 1

    def in_ram(self, entries: int) -> bool:
        return self.ram_from is not None and entries >= self.ram_from


FABRICS = {
    "generic": Fabric(lut_inputs=4, flip_flop_cost=0.5, chain_overhead=None, ram_from=None),
    "ice40": Fabric(lut_inputs=4, flip_flop_cost=0.5, chain_overhead=2, ram_from=64),
    "ecp5": Fabric(lut_inputs=4, flip_flop_cost=0.3, chain_overhead=4, ram_from=None),
    "xc7": Fabric(lut_inputs=6, flip_flop_cost=0.15, chain_overhead=0, ram_from=2048),
}


def fabric_of(backend: BackendSpec) -> Fabric:
    fabric = replace(FABRICS[backend.family], depth=backend.logic_depth)
    if backend.tables:
        return replace(fabric, ram_from=2 if backend.tables == "ram" else None)
    return fabric
