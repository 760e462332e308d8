# amaranth: UnusedElaboratable=no
"""One lane of the datapath, from comparator bits to the table index."""

from dataclasses import dataclass, replace

import numpy as np
from amaranth import Cat, Signal

from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.plan import Plan, PrunedCount

from .banking import Banking
from .banks import Banks, selection_levels
from .coarse import Coarse
from .counts import Counts
from .families import fabric_of
from .fold import Fold
from .input_stage import InputStage
from .logic.bits import gather, transpose
from .logic.fabric import Fabric
from .logic.heap import Heap, Layout
from .logic.pipeline import Held, Pipeline, Stage, start_of
from .output_table import OutputTable
from .position import Position
from .votes import Votes
from .weighted_sum import WeightedSum, needs_order
from .window import Window


@dataclass(frozen=True)
class Probe:
    """A stage's output, for finding where the RTL first departs from the golden model."""

    stage: str  # the field of `golden.Trace` that it must equal
    signal: Signal  # named `probe_<stage>` in the lane's module
    latency: int
    layout: Layout
    bank_order: bool = False  # a window whose entry `b` is its level in bank `b`, not its `b`-th level


class Lane(Stage):
    """Turns one sample's comparator bits into its table index: the boxes of the datapath, with matched latencies.

    `o_first` is the window's lowest level, and has no bits if the index is absolute. `i_mask` has bits only under
    `calibration = "prune"`.
    """

    i_bits: Signal
    i_mask: Signal
    o_index: Signal
    o_first: Signal

    def __init__(self, source: PlanLike) -> None:
        self._plan = plan = compile_plan(source)
        array, backend = plan.spec.array, plan.spec.backend
        self._fabric = fabric = _with_spare_flip_flops(plan, fabric_of(backend))
        # Q's bits come from all over the chip and go to many LUTs, so flip-flops that are spare buy most clock there.
        can_halve = fabric.depth == 2 and fabric.free_flip_flops >= 2 * fabric_of(backend).free_flip_flops > 0
        self._coarse_fabric = replace(fabric, depth=1) if can_halve else fabric
        self._pipeline = pipeline = Pipeline(fabric)
        self.probes: list[Probe] = []
        self.stages: dict[str, Stage] = {}

        i_bits, pruned = Signal(plan.comparators), isinstance(plan.output, PrunedCount)
        entry = InputStage(
            fabric,
            width=len(i_bits),
            stages=backend.input_stages,
            inverted=array.inverted,
            reversed=array.reversed,
            masked=pruned,
        )
        i_mask = Signal(len(entry.i_mask))
        [bits] = self._add("input_stage", entry, i_bits=Held("bits", 0, [i_bits]), i_mask=Held("mask", 0, [i_mask]))
        if plan.positions == 1:
            first = Heap.binary(Held("first", 0, [Cat()]))
            window = self._probe("counts", self._for_the_sum(bits))
        elif plan.selects_by_steps:
            first, window = self._select_by_steps(bits)
        else:
            first, window = self._select_by_coarse(bits)
        index = self._sum(window, first)

        pipeline.time = max(index.time, first.bits.time)
        if backend.has_loadable_table:
            pipeline.close_cycle()
        o_first = Cat() if plan.absolute else pipeline.fetch(first.bits)
        super().__init__(
            pipeline, {"i_bits": i_bits, "i_mask": i_mask}, {"o_index": pipeline.fetch(index), "o_first": o_first}
        )

    def output_table(self) -> OutputTable:
        """A table that takes this lane's outputs, in their form and at their time."""
        fabric = fabric_of(self._plan.spec.backend)
        return OutputTable(fabric, self._plan, index_bits=len(self.o_index), start=self.end)

    def _votes(self, bits: Held, levels: range) -> Held:
        size, voters = self._plan.redundancy, self._plan.voters
        places = [level * size + voter for level in levels for voter in range(voters)]
        leaders = bits.rewired("voters", gather(bits.copies[0], places))
        if voters == 1:
            return leaders
        votes = Votes(self._fabric, levels=len(levels), voters=voters, start=bits.ready)
        return self._add("votes", votes, i_bits=leaders)[0]

    def _count(self, bits: Held, levels: int, *, wait: int = 0) -> Heap:
        plan = self._plan
        counts = Counts(
            self._fabric, levels=levels, redundancy=plan.redundancy, selected=plan.window, wait=wait, start=bits.ready
        )
        return Heap(counts.layout, self._add("counts", counts, i_bits=bits)[0])

    def _for_the_sum(self, bits: Held) -> Heap:
        """A window's bits, counted level by level unless one tree over all of them is better."""
        plan = self._plan
        if np.ptp(plan.weights) or len(plan.weights) > 1 or (plan.positions == 1 and not self._fabric.cells):
            return self._count(bits, plan.window)
        return Heap(Layout((0,) * plan.redundancy, plan.window), _transposed(bits, plan.window))

    def _banks(self, steps: Held, bits: Held) -> Banks:
        plan = self._plan
        size, start = len(bits.copies[0]) // plan.levels, start_of(steps, bits)
        return Banks(self._fabric, levels=plan.levels, window=plan.window, size=size, start=start)

    def _select_by_steps(self, bits: Held) -> tuple[Heap, Heap]:
        """The window's lowest level and its bits, as `select = "vote"` finds them without `Q`."""
        plan, lowest = self._plan, self._plan.window // 2
        steps = self._votes(bits, range(lowest, lowest + plan.positions - 1))
        first = Heap(Layout((0,) * (plan.positions - 1)), steps)
        # The steps join the sum just as they are, unless they have yet to be multiplied or looked up.
        if not plan.absolute or plan.redundancy.bit_count() > 1:
            adder = Coarse(self._fabric, levels=plan.positions - 1, start=steps.ready)
            first = Heap.binary(self._add("coarse", adder, i_bits=steps)[0])
        [live] = self._add("banks", self._banks(steps, bits), i_steps=steps, i_bits=bits)
        return self._probe("first", first), self._probe("counts", self._for_the_sum(live))

    def _select_by_coarse(self, bits: Held) -> tuple[Heap, Heap]:
        """The window's lowest level and its counts, as `Q` selects them."""
        plan, fabric = self._plan, self._fabric
        counted = plan.window if plan.fold else plan.levels
        votes = self._votes(bits, range(plan.levels))
        # The counts wait for Q in registers, which matters unless those are spare.
        waiting_bits = counted * plan.redundancy.bit_length() if self._coarse_fabric is fabric else 0
        adder = Coarse(self._coarse_fabric, levels=plan.levels, waiting_bits=waiting_bits, start=votes.ready)
        coarse, rough = self._add("coarse", adder, i_bits=votes)
        self._probe("coarse", Heap.binary(coarse))
        banking = Banking(
            levels=plan.levels, window=plan.window, fold=plan.fold, in_order=needs_order(plan), rough=adder.rough_layout
        )
        if plan.fold:
            fold = Fold(fabric, levels=plan.levels, redundancy=plan.redundancy, window=counted, start=bits.ready)
            [bits] = self._add("fold", fold, i_bits=bits)
        if fabric.cells and not plan.fold:
            first, window = self._select_with_gates(banking, coarse, bits)
            if banking.in_order:
                first, window = self._window(replace(banking, banked=True), coarse, rough, window)
        else:
            wait = 0 if fabric.cells else max(0, coarse.cycle + banking.lead(self._coarse_fabric) - bits.cycle)
            counts = self._probe("counts", self._count(bits, counted, wait=wait))
            first, window = self._window(banking, coarse, rough, counts)
        return self._probe("first", first), self._probe("window", window, bank_order=not banking.in_order)

    def _window(self, banking: Banking, coarse: Held, rough: Held, counts: Heap) -> tuple[Heap, Heap]:
        early = counts.bits.earlier(banking.lead(self._coarse_fabric))
        redundancy, start = self._plan.redundancy, start_of(coarse, early)
        box = Window(self._coarse_fabric, banking, counts.layout, redundancy=redundancy, start=start)
        first, window = self._add("window", box, i_coarse=coarse, i_rough=rough, i_counts=early)
        return Heap.binary(first), Heap(box.layout, window)

    def _select_with_gates(self, banking: Banking, coarse: Held, bits: Held) -> tuple[Heap, Heap]:
        """In cells, selecting a bit costs a fifth of counting it, but keeping it for a clock nearly as much.

        So the bits themselves are selected if `Q` is ready within their clock, and else their counts.
        """
        now, afresh = (Position(self._fabric, banking, start=start) for start in (coarse.ready, 0))
        if self._crosses_a_clock(now) and not self._crosses_a_clock(afresh):
            # Q has fewer bits to keep than anything that is decoded from it.
            self._pipeline.cycle = coarse.cycle + 1
            now, coarse = afresh, Held("coarse", coarse.cycle + 1, [self._pipeline.fetch(coarse)])
        first, steps = self._add("position", now, i_coarse=coarse)
        if steps.cycle == bits.cycle and not self._crosses_a_clock(now):
            banks = self._banks(steps, bits)
            return Heap.binary(first), self._for_the_sum(self._add("banks", banks, i_steps=steps, i_bits=bits)[0])
        counts = self._probe("counts", self._count(bits, banking.levels))
        by_level = _transposed(counts.bits, len(counts.layout.columns))
        [live] = self._add("banks", self._banks(steps, by_level), i_steps=steps, i_bits=by_level)
        layout = replace(counts.layout, channels=banking.window)
        return Heap.binary(first), Heap(layout, _transposed(live, banking.window))

    def _crosses_a_clock(self, position: Position) -> bool:
        """Whether a register would come between `Q` and the first gates that select by it."""
        selected = position.end + selection_levels(self._fabric, self._plan.redundancy)
        return position.latency > 0 or selected > self._fabric.depth

    def _sum(self, window: Heap, first: Heap) -> Held:
        lag = max(0, first.bits.cycle - window.bits.cycle)
        first_time = (lag, first.bits.ready if first.bits.cycle >= window.bits.cycle else 0)
        box = WeightedSum(
            self._fabric, self._plan, window.layout, first.layout, start=window.bits.ready, first_time=first_time
        )
        [index] = self._add("weighted_sum", box, i_window=window.bits, i_first=first.bits.earlier(lag))
        return self._probe("index", Heap.binary(index)).bits

    def _add(self, name: str, stage: Stage, **inputs: Held) -> list[Held]:
        """Start a stage as soon as its last input is ready, and return its outputs."""
        pipeline = self._pipeline
        pipeline.m.submodules[name] = self.stages[name] = stage
        pipeline.cycle = max(held.cycle for held in inputs.values())
        pipeline.m.d.comb += [getattr(stage, port).eq(pipeline.fetch(held)) for port, held in inputs.items()]
        outputs = [port for port in stage.signature.members if port not in inputs]
        return [Held(port[2:], pipeline.cycle + stage.latency, [getattr(stage, port)], stage.end) for port in outputs]

    def _probe(self, stage: str, heap: Heap, *, bank_order: bool = False) -> Heap:
        signal = self._pipeline.wire(f"probe_{stage}", heap.bits.copies[0])
        self.probes.append(Probe(stage, signal, heap.bits.cycle, heap.layout, bank_order))
        return heap


def _with_spare_flip_flops(plan: Plan, fabric: Fabric) -> Fabric:
    """A fold's LUTs leave most of their flip-flops unused, so each LUT of the other boxes has that many more."""
    if not plan.fold:
        return fabric
    folded = plan.window * plan.redundancy
    fold_luts = (plan.comparators - folded) / (fabric.lut_inputs - 1)
    # The other boxes are mostly full adders, of two LUTs, one for each vote and each folded bit.
    other_luts = 2 * (plan.levels + folded)
    spare = max(0.0, fabric.free_flip_flops * fold_luts - folded)
    return replace(fabric, free_flip_flops=fabric.free_flip_flops + spare / other_luts)


def _transposed(bits: Held, rows: int) -> Held:
    return bits.rewired(bits.name, transpose(bits.copies[0], rows))
