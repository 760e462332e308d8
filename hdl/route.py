# amaranth: UnusedElaboratable=no
"""In cells, the way from the votes to the steps that select by `Q`: through `Q`'s decoder, or a sorting network."""

from dataclasses import dataclass, replace

from .banking import Banking
from .banks import selection_levels
from .coarse import Coarse
from .logic.fabric import Fabric
from .logic.pipeline import Stage, Time
from .position import Position
from .sorted_votes import SortedVotes, sorting_nands

# What each order costs beyond the other, in full adders.
_COUNTING_FIRST = 0.85  # for each comparator, which is counted although it may not be selected
_SELECTING_FIRST = 1.6  # for each bit of the window, which is registered before it is counted


@dataclass(frozen=True)
class Route:
    position: Position
    decoding: int  # the cycle in which `position` starts
    selecting: int  # the first cycle with time to select by the steps
    sorter: SortedVotes | None = None  # if there is one, it gives the steps

    @classmethod
    def cheapest(cls, fabric: Fabric, banking: Banking, redundancy: int, *, votes: Time, coarse: Coarse) -> "Route":
        """A sorting network is larger than the decoder, but the comparator bits or their counts wait for the steps."""
        assert fabric.cells
        levels, window, cells, counted = banking.levels, banking.window, fabric.cells, votes[0] + coarse.latency

        def selecting(cycle: int, stage: Stage) -> int:
            selected = stage.end + selection_levels(fabric, size=redundancy, ways=-(-levels // window))
            return cycle + stage.latency + (selected > fabric.depth)

        def decoded(*, with_steps: bool) -> Route:
            # Q has fewer bits to keep than anything that is decoded from it, so of equals the later start is better.
            starts = (counted + 1, [0.0] * len(coarse.ready)), (counted, coarse.ready)
            ways = [(Position(fabric, banking, with_steps=with_steps, ready=ready), cycle) for cycle, ready in starts]
            return min((cls(way, cycle, selecting(cycle, way)) for way, cycle in ways), key=lambda way: way.selecting)

        def saving(route: Route, cycle: int) -> float:
            counts = (route.selecting - cycle) * levels * redundancy.bit_length() * cells.flip_flop
            adders = redundancy * (_COUNTING_FIRST * levels - _SELECTING_FIRST * window) * (cycle == votes[0])
            return counts + adders * cells.full_adder.area if cycle < route.selecting else 0

        route, area = decoded(with_steps=True), sorting_nands(levels) * cells.nand
        if area < saving(route, votes[0]):
            sorter = SortedVotes(fabric, levels=levels, window=window, start=votes[1])
            cycle = selecting(votes[0], sorter)
            if area + sorter.flip_flops * cells.flip_flop < saving(route, cycle):
                return replace(decoded(with_steps=False), selecting=cycle, sorter=sorter)
        return route
