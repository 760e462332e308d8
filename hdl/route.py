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

# The full adders that one order has and the other has not.
_COUNTING_FIRST = 0.6  # for each comparator, which is counted although it may not be selected
_SELECTING_FIRST = 0.6  # for each bit of the window, of which little would be left to add if it were counted before


@dataclass(frozen=True)
class Route:
    position: Position
    decoding: int  # the cycle in which `position` starts
    selected: Time  # when the bits or their counts have been selected
    sorter: SortedVotes | None = None  # if there is one, it gives the steps

    @classmethod
    def cheapest(cls, fabric: Fabric, banking: Banking, redundancy: int, *, votes: Time, coarse: Coarse) -> "Route":
        """A sorting network is larger than the decoder, but the sooner the steps come, the less waits for them."""
        assert fabric.cells
        levels, window, cells, counted = banking.levels, banking.window, fabric.cells, votes[0] + coarse.latency
        selecting = selection_levels(fabric, size=redundancy, ways=-(-levels // window))

        def selected(cycle: int, stage: Stage) -> Time:
            fits = stage.end + selecting <= fabric.depth
            return cycle + stage.latency + (not fits), stage.end * fits + selecting

        def decoded(*, with_steps: bool) -> Route:
            # Q has fewer bits to keep than anything that is decoded from it, so of equals the later start is better.
            starts = (counted + 1, [0.0] * len(coarse.ready)), (counted, coarse.ready)
            ways = [(Position(fabric, banking, with_steps=with_steps, ready=ready), cycle) for cycle, ready in starts]
            return min((cls(way, cycle, selected(cycle, way)) for way, cycle in ways), key=lambda way: way.selected[0])

        def area(time: Time) -> float:
            """Of the adders and the registers that depend on when the selection is done."""
            adder = cells.full_adder
            if clocks := time[0] - votes[0]:
                waiting = clocks * redundancy.bit_length() * cells.flip_flop
                return levels * (_COUNTING_FIRST * redundancy * adder.area + waiting)
            # Each layer of adders that still fits in the clock leaves two bits of three.
            left = (2 / 3) ** ((fabric.depth - time[1]) // adder.sum)
            return window * redundancy * (_SELECTING_FIRST * adder.area + left * cells.flip_flop)

        route, sorting = decoded(with_steps=True), sorting_nands(levels) * cells.nand
        if sorting < area(route.selected):
            sorter = SortedVotes(fabric, levels=levels, window=window, start=votes[1])
            time = selected(votes[0], sorter)
            if sorting + sorter.flip_flops * cells.flip_flop + area(time) < area(route.selected):
                return replace(decoded(with_steps=False), selected=time, sorter=sorter)
        return route
