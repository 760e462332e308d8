"""Each level's vote, under `select = "vote"`."""

from amaranth import Const, Signal, Value

from .logic.bits import gather
from .logic.fabric import Fabric
from .logic.pipeline import Pipeline, Stage


class Votes(Stage):
    """Takes the majority of each level's `voters` bits, which lie side by side.

    The votes are not registered, since the comparator bits would have to wait a clock with them.
    """

    i_bits: Signal
    o_votes: Signal

    def __init__(self, fabric: Fabric, *, levels: int, voters: int, start: float = 0) -> None:
        pipeline, i_bits = Pipeline(fabric, start), Signal(levels * voters)
        held, spare_inputs = pipeline.hold("voters", i_bits), max(0, voters - fabric.lut_inputs)
        # Each input that a LUT lacks doubles the LUTs, and one more LUT chooses between each two of them.
        pipeline.spend(1 + (spare_inputs + 1) // 2, luts=levels * (2 * spare_inputs + 1))
        bits, place = pipeline.fetch(held), pipeline.lut_level("votes")
        majority = voters // 2 + 1
        at_least: dict[int, Value] = {0: ~Const(0, levels)}
        for voter in range(voters):
            high = place.wire(f"voter{voter}", gather(bits, range(voter, len(bits), voters)))
            still_to_vote = voters - 1 - voter
            for count in reversed(range(max(1, majority - still_to_vote), min(majority, voter + 1) + 1)):
                reached = at_least[count - 1] & high if count > 1 else high
                value = at_least[count] | reached if count in at_least else reached
                at_least[count] = place.wire(f"at_least_{count}_of_{voter + 1}", value)
        super().__init__(pipeline, {"i_bits": i_bits}, {"o_votes": at_least[majority]})
