"""`Q` as a thermometer code, which gates find in about half the time that adding and decoding take."""

from collections.abc import Iterator

from amaranth import Signal

from .logic.bits import gather, join
from .logic.fabric import Fabric
from .logic.pipeline import Pipeline, Stage

# Two bits are put in order by a NAND and a NOR, each of which drives two more. Some pairs need inverters.
_PAIR_LEVELS, _PAIR_NANDS = 0.37, 2.05


class SortedVotes(Stage):
    """Sorts the votes, high ones first. Those from half a window up are then the steps that `Banks` takes."""

    i_votes: Signal
    o_steps: Signal

    def __init__(self, fabric: Fabric, *, levels: int, window: int, start: float = 0) -> None:
        pipeline, i_votes = Pipeline(fabric, start), Signal(levels)
        held = pipeline.hold("votes", i_votes)
        for number, (lower, upper) in enumerate(_layers(levels)):
            pipeline.spend(_PAIR_LEVELS)
            bits, idle = pipeline.fetch(held), sorted(set(range(levels)) - {*lower, *upper})
            first, second = gather(bits, lower), gather(bits, upper)
            compared = pipeline.wire(f"layer{number}", join([first | second, first & second, gather(bits, idle)]))
            places = sorted(range(levels), key=[*lower, *upper, *idle].__getitem__)
            held = pipeline.hold(f"order{number}", gather(compared, places))
        pipeline.gate_area = sorting_nands(levels) * fabric.cells.nand if fabric.cells else 0
        o_steps = pipeline.fetch(held)[window // 2 :][: levels - window]
        super().__init__(pipeline, {"i_votes": i_votes}, {"o_steps": o_steps})


def sorting_nands(levels: int) -> float:
    """The network's area, in NAND gates."""
    return _PAIR_NANDS * sum(len(lower) for lower, _ in _layers(levels))


def _layers(count: int) -> Iterator[tuple[list[int], list[int]]]:
    """The places that each layer of Batcher's odd-even merge sort compares."""
    for merge in range((count - 1).bit_length()):
        run = 1 << merge  # the length of the sorted runs that are merged in pairs
        for gap in (run >> shift for shift in range(merge + 1)):
            lower = [
                low
                for low in range(count - gap)
                if low // gap % 2 == (gap < run) and low // (2 * run) == (low + gap) // (2 * run)
            ]
            if lower:
                yield lower, [low + gap for low in lower]
