# amaranth: UnusedElaboratable=no
"""Placing registers by logic depth."""

from dataclasses import dataclass, replace

from amaranth import Module, Signal, Value
from amaranth.lib import wiring

from .bits import join, pieces
from .fabric import Fabric

LUT_LEVEL_SUFFIX = "_luts"
Time = tuple[int, float]  # a cycle, and the levels of logic used up in it


@dataclass
class Held:
    """A value that was computed in some cycle, followed by its copies in the later ones."""

    name: str
    cycle: int
    copies: list[Value]
    ready: float = 0  # the levels of logic between the cycle's start and the first copy
    # Bits that are always one. Synthesis removes their registers only if those start as one, too.
    ones: int = 0

    @property
    def time(self) -> Time:
        return self.cycle, self.ready

    def ready_in(self, cycle: int) -> float:
        return self.ready if cycle == self.cycle else 0

    def rewired(self, name: str, value: Value) -> "Held":
        """A value that takes no logic to make from this one."""
        return Held(name, self.cycle, [value], self.ready)

    def earlier(self, clocks: int) -> "Held":
        """This value for a stage that wants it `clocks` after its other inputs."""
        return replace(self, cycle=self.cycle - clocks)


def start_of(*inputs: Held) -> float:
    """The levels of logic that are used up when the last of these is ready."""
    return max(held.time for held in inputs)[1]


class Pipeline:
    """Logic is added in order. `spend` moves time on, and `fetch` registers a value as often as that needs."""

    def __init__(self, fabric: Fabric, start: float = 0) -> None:
        self.m, self.fabric = Module(), fabric
        self.cycle = 0
        self.levels_used = start
        self.luts = self.flip_flops = 0  # as planned, for the area estimate
        self.adder_area = self.gate_area = 0.0  # µm² of the logic whose cells are known, and so not among the LUTs

    @property
    def time(self) -> Time:
        """Set it back to lay out logic that runs beside what was added since."""
        return self.cycle, self.levels_used

    @time.setter
    def time(self, value: Time) -> None:
        self.cycle, self.levels_used = value

    def has_room(self, levels: float) -> bool:
        return self.levels_used + levels <= self.fabric.depth

    def spend(self, levels: float = 1, *, luts: int = 0) -> None:
        """Make room for logic this many LUTs deep, in a new cycle if the present one is too full."""
        if not self.has_room(levels):
            self.close_cycle()
        self.levels_used += levels
        self.luts += luts

    def close_cycle(self) -> None:
        if self.levels_used:
            self.cycle, self.levels_used = self.cycle + 1, 0

    def end_box(self) -> None:
        """In an FPGA the flip-flops for a box's outputs come with its LUTs. In standard cells each would cost area."""
        if not self.fabric.cells:
            self.close_cycle()

    def wait_until(self, cycle: int) -> None:
        self.close_cycle()
        self.cycle = max(self.cycle, cycle)

    def lut_level(self, name: str) -> "Pipeline":
        """Where to put the level that was just spent, so that it is mapped to LUTs as it is written.

        Given two levels at once, synthesis rearranges them into three. A module boundary between them stops that.
        """
        return self.kept(name) if self.fabric.has_luts and self.levels_used < self.fabric.depth else self

    def kept(self, name: str) -> "Pipeline":
        """A module for one level of LUTs, whose boundary synthesis keeps."""
        level = Pipeline(self.fabric)
        self.m.submodules[name + LUT_LEVEL_SUFFIX] = level.m
        return level

    def wire(self, name: str, value: Value) -> Signal:
        """Name a value, so that its logic exists once however often it is used."""
        signal = Signal(len(value), name=name)
        self.m.d.comb += signal.eq(value)
        return signal

    def hold(self, name: str, value: Value, *, ones: int = 0) -> Held:
        signal = value if isinstance(value, Signal) else self.wire(name, value)
        return Held(name, self.cycle, [signal], self.levels_used, ones)

    def fetch(self, held: Held) -> Value:
        while held.cycle + len(held.copies) <= self.cycle:
            value, name, registers = held.copies[-1], f"{held.name}_q{len(held.copies)}", []
            for piece in pieces(len(value)):
                width = len(value[piece])
                registers.append(
                    Signal(width, name=name, init=(held.ones >> piece.start) % (1 << width), reset_less=True)
                )
                self.m.d.sync += registers[-1].eq(value[piece])
            held.copies.append(join(registers))
            self.flip_flops += len(held.copies[-1])
        return held.copies[self.cycle - held.cycle]


class Stage(wiring.Component):
    """A box of the datapath. It takes one sample every clock and answers `latency` clocks later.

    Its logic is laid out when it is constructed, since the latency and the port widths come out of that. Where
    a stage takes `start`, its inputs come that many levels of logic into their clock; its outputs come `end` levels in.
    """

    def __init__(self, pipeline: Pipeline, inputs: dict[str, Signal], outputs: dict[str, Value]) -> None:
        members = {name: wiring.In(len(signal)) for name, signal in inputs.items()}
        super().__init__(members | {name: wiring.Out(len(value)) for name, value in outputs.items()})
        for name, signal in inputs.items():
            setattr(self, name, signal)
        pipeline.m.d.comb += [getattr(self, name).eq(value) for name, value in outputs.items()]
        self._module, self.latency, self.end = pipeline.m, pipeline.cycle, pipeline.levels_used
        self.luts, self.flip_flops = pipeline.luts, pipeline.flip_flops
        self.adder_area, self.gate_area = pipeline.adder_area, pipeline.gate_area

    def elaborate(self, platform: object) -> Module:
        return self._module
