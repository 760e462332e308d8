"""Selecting the `n′` counts round the coarse estimate (§4.1)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from amaranth import Cat, Const, Signal, Value

from stochadc.model.arrays import Bools, Ints

from .bits import choose, join
from .compressor import Layout
from .diagram import diagram_of
from .fabric import Fabric
from .lookup import bit_columns, logic_lookup
from .pipeline import Held, Pipeline, Stage


@dataclass(frozen=True, kw_only=True)
class Banking:
    """How a window is drawn from its banks. Level `i` is in bank `i mod n′`, so a window has one level of each."""

    levels: int
    window: int
    fold: bool
    in_order: bool  # whether the counts must leave lowest level first; if not, they stay in bank order

    @property
    def positions(self) -> int:
        return self.levels - self.window + 1

    @cached_property
    def first(self) -> Ints:
        """The window's lowest level for each value of `Q`, clamped at both ends."""
        return np.array([min(max(q - self.window // 2, 0), self.positions - 1) for q in range(self.levels + 1)])

    @property
    def sizes(self) -> list[int]:
        """Selection halves the levels again and again. These are the numbers left after each step."""
        groups = -(-self.levels // self.window)
        return [] if self.fold else [self.window << k for k in reversed(range((groups - 1).bit_length()))]

    @property
    def turns(self) -> int:
        """The steps of the rotation from bank order to window order."""
        return (min(self.window, self.positions) - 1).bit_length() if self.in_order else 0

    def lead(self, fabric: Fabric) -> int:
        """The clocks spent decoding `Q` before the first step."""
        clock = Pipeline(fabric)
        for level in diagram_of(self.controls()[0], fabric.lut_inputs).levels:
            clock.spend(level.delay)
        clock.spend()
        return clock.cycle

    def controls(self) -> list[Bools]:
        """The control bits of each step, for each value of `Q`."""
        first, steps = self.first[:, None], []
        for size in [self.window] if self.fold else self.sizes:
            # Until the last step, whole groups of n′ levels move together and share one control bit.
            stride = 1 if size == self.window else self.window
            start = first // stride * stride
            level = start + (np.arange(0, size, stride) - start) % size
            steps.append(level // size % 2 == 1)
        return steps + [first % self.window >> turn & 1 == 1 for turn in range(self.turns)]


class Window(Stage):
    """Picks each bank's live count or, under fold, turns it the right way up; then rotates the counts if asked.

    `i_counts` is due `banking.lead(fabric)` clocks after `i_coarse`, and `latency` is counted from `i_coarse`.
    """

    i_coarse: Signal
    i_counts: Signal
    o_first: Signal
    o_window: Signal

    def __init__(self, fabric: Fabric, banking: Banking, counts: Layout, *, redundancy: int) -> None:
        pipeline, i_coarse, i_counts = Pipeline(fabric), Signal(range(banking.levels + 1)), Signal(counts.width)
        coarse, held = pipeline.hold("coarse", i_coarse), Held("counts", banking.lead(fabric), [i_counts])
        first = logic_lookup(
            pipeline, "first", coarse, bit_columns(banking.first, (banking.positions - 1).bit_length())
        )
        placed, stepped = pipeline.time, (0, 0)
        self.layout = counts
        for step, rows in enumerate(banking.controls()):
            # Each step's controls are decoded beside the steps before it.
            pipeline.time = (0, 0)
            decoded = logic_lookup(pipeline, f"control{step}_", coarse, rows)
            shares_lut = step % fabric.muxes_per_lut and pipeline.time < stepped
            pipeline.time = max(pipeline.time, stepped)
            if not shares_lut:
                pipeline.spend()
            stepped, control, width = pipeline.time, pipeline.fetch(decoded), rows.shape[1]
            bits, channels = pipeline.fetch(held), self.layout.channels
            planes = [bits[low : low + channels] for low in range(0, len(bits), channels)]
            if (turn := step - max(1, len(banking.sizes))) >= 0:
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
        pipeline.close_cycle()
        outputs = {"o_first": pipeline.fetch(first), "o_window": pipeline.fetch(held)}
        super().__init__(pipeline, {"i_coarse": i_coarse, "i_counts": i_counts}, outputs)

    def _unfold(self, planes: list[Value], inverted: Value, redundancy: int) -> list[Value]:
        """`r - count` where `inverted`. Flipping every bit gives that plus whatever the bits weigh beyond `r`."""
        excess = sum(1 << column for column in self.layout.columns) - redundancy
        extra = [column for column in range(excess.bit_length()) if excess >> column & 1]
        self.layout = replace(self.layout, columns=(*self.layout.columns, *extra), offset=-excess)
        return [plane ^ inverted for plane in planes] + [~inverted] * len(extra)


def _halve(plane: Value, upper: Value) -> Value:
    """Each place takes its bit from the upper half where `upper` says so and the upper half reaches that far."""
    size, paired = len(upper), len(plane) - len(upper)
    mask = Cat(upper[:paired], Const(0, size - paired))
    return choose(mask, plane[size:], plane[:size])
