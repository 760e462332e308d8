"""Selecting the `n′` counts round the coarse estimate (§4.1)."""

from dataclasses import replace

from amaranth import Cat, Const, Signal, Value

from .banking import Banking, Decoder
from .logic.bits import choose, gather, join
from .logic.fabric import Fabric
from .logic.heap import Layout
from .logic.lookup import bit_columns, logic_lookup
from .logic.pipeline import Held, Pipeline, Stage


class Window(Stage):
    """Picks each bank's live count or, under fold, turns it the right way up; then rotates the counts if asked.

    Time is counted from `i_coarse`: `i_rough` comes a clock before it, and `i_counts` `banking.lead(fabric)` after.
    """

    i_coarse: Signal
    i_rough: Signal
    i_counts: Signal
    o_first: Signal
    o_window: Signal

    def __init__(self, fabric: Fabric, banking: Banking, counts: Layout, *, redundancy: int, start: float = 0) -> None:
        pipeline, i_coarse, i_counts = Pipeline(fabric, start), Signal(range(banking.levels + 1)), Signal(counts.width)
        coarse, held = pipeline.hold("coarse", i_coarse), Held("counts", banking.lead(fabric), [i_counts])
        i_rough = Signal(banking.rough.width if banking.rough else 0)
        first = logic_lookup(
            pipeline, "first", coarse, bit_columns(banking.first, (banking.positions - 1).bit_length())
        )
        placed, stepped = pipeline.time, (-1, 0.0)
        self.layout = counts
        for step, decoder in enumerate(decoders := banking.decoders(fabric)):
            # Each step's controls are decoded beside the steps before it.
            address = Held("rough", -1, [gather(i_rough, decoder.rough_bits)]) if decoder.rough_bits else coarse
            decoded = _decode(pipeline, f"control{step}_", decoder, address, start)
            shares_lut = step % fabric.muxes_per_lut and pipeline.time < stepped
            pipeline.time = max(pipeline.time, stepped)
            if not shares_lut:
                pipeline.spend(1 + fabric.fan_out(2 * self.layout.width // decoder.rows.shape[1]))
            stepped, control, width = (
                pipeline.time,
                gather(pipeline.fetch(decoded), decoder.distinct[1]),
                decoder.rows.shape[1],
            )
            bits, channels = pipeline.fetch(held), self.layout.channels
            planes = [bits[low : low + channels] for low in range(0, len(bits), channels)]
            if (turn := step - (len(decoders) - banking.turns)) >= 0:
                planes = [choose(control, plane.rotate_right(1 << turn), plane) for plane in planes]
            elif banking.fold:
                planes = self._unfold(planes, control, redundancy)
            else:
                size = banking.sizes[step]
                upper = pipeline.wire(f"upper{step}", join(bit.replicate(size // width) for bit in control))
                planes = [_halve(plane, upper) for plane in planes]
                self.layout = replace(self.layout, channels=size)
            held = pipeline.hold(f"step{step}", join(planes))
            moved = len(bits) - self.layout.width if self.layout.channels < channels else self.layout.width
            pipeline.luts += moved // (2 * fabric.muxes_per_lut - 1)
        pipeline.time = max(pipeline.time, placed)
        pipeline.end_box()
        outputs = {"o_first": pipeline.fetch(first), "o_window": pipeline.fetch(held)}
        super().__init__(pipeline, {"i_coarse": i_coarse, "i_rough": i_rough, "i_counts": i_counts}, outputs)

    def _unfold(self, planes: list[Value], inverted: Value, redundancy: int) -> list[Value]:
        """`r - count` where `inverted`. Flipping every bit gives that plus whatever the bits weigh beyond `r`."""
        excess = sum(1 << column for column in self.layout.columns) - redundancy
        extra = [column for column in range(excess.bit_length()) if excess >> column & 1]
        self.layout = replace(self.layout, columns=(*self.layout.columns, *extra), offset=-excess)
        return [plane ^ inverted for plane in planes] + [~inverted] * len(extra)


def _decode(pipeline: Pipeline, name: str, decoder: Decoder, address: Held, start: float) -> Held:
    parts, ends = [], []
    for number, rows in enumerate(decoder.parts):
        pipeline.time = (decoder.start[0], start)
        parts.append(logic_lookup(pipeline, f"{name}{number}_", address, rows))
        ends.append(pipeline.time)
    pipeline.time = max(ends)
    return pipeline.hold(name, Cat(map(pipeline.fetch, parts)))


def _halve(plane: Value, upper: Value) -> Value:
    """Each place takes its bit from the upper half where `upper` says so and the upper half reaches that far."""
    size, paired = len(upper), len(plane) - len(upper)
    mask = Cat(upper[:paired], Const(0, size - paired))
    return choose(mask, plane[size:], plane[:size])
