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
        placed, stepped, decoders = pipeline.time, (-1, 0.0), banking.decoders(fabric)
        self.layout = counts
        for step, decoder in enumerate(decoders):
            # Each step's controls are decoded beside the steps before it.
            address = Held("rough", -1, [gather(i_rough, decoder.rough_bits)]) if decoder.rough_bits else coarse
            decoded = _decode(pipeline, f"control{step}", decoder, address, start)
            turn = step - (len(decoders) - banking.turns)
            shares_lut = turn > 0 and turn % fabric.muxes_per_lut and pipeline.time < stepped
            pipeline.time = max(pipeline.time, stepped)
            if not shares_lut:
                pipeline.spend(1 + fabric.fan_out(2 * self.layout.width // decoder.rows.shape[1]))
            stepped, control = pipeline.time, gather(pipeline.fetch(decoded), decoder.distinct[1])
            bits, channels = pipeline.fetch(held), self.layout.channels
            planes = [bits[low : low + channels] for low in range(0, len(bits), channels)]
            if turn >= 0:
                planes = [choose(control, plane.rotate_right(1 << turn), plane) for plane in planes]
            elif banking.fold:
                planes = self._unfold(planes, control, redundancy)
            else:
                self.layout = replace(self.layout, channels=banking.sizes(fabric)[step])
                planes = _narrow(pipeline, f"upper{step}", planes, control, self.layout.channels)
            held = pipeline.hold(f"step{step}", join(planes))
            # A place that nothing else can fill takes no LUT.
            choosing = len(bits) - self.layout.width if self.layout.channels < channels else self.layout.width
            pipeline.luts += 0 if shares_lut else min(choosing, self.layout.width)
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
        parts.append(logic_lookup(pipeline, f"{name}_part{number}", address, rows))
        ends.append(pipeline.time)
    pipeline.time = max(ends)
    return pipeline.hold(name, Cat(map(pipeline.fetch, parts)))


def _narrow(pipeline: Pipeline, name: str, planes: list[Value], control: Value, size: int) -> list[Value]:
    """Each plane's `size` places take their bits from the part of it that `control` numbers."""
    number_bits = ((len(planes[0]) - 1) // size).bit_length()
    groups = len(control) // number_bits
    for number in range(number_bits):
        upper = join(bit.replicate(size // groups) for bit in control.word_select(number, groups))
        upper = pipeline.wire(f"{name}_{number}", upper)
        pairs = range(0, len(planes[0]), 2 * size)
        planes = [join(_halve(plane[low : low + 2 * size], upper) for low in pairs) for plane in planes]
    return planes


def _halve(plane: Value, upper: Value) -> Value:
    """Each place takes its bit from the upper half where `upper` says so and the upper half reaches that far."""
    size, paired = len(upper), len(plane) - len(upper)
    if paired <= 0:
        return plane
    mask = Cat(upper[:paired], Const(0, size - paired))
    return choose(mask, plane[size:], plane[:size])
