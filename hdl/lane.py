# amaranth: UnusedElaboratable=no
"""One lane of the datapath, from comparator bits to the table index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from amaranth import Cat, Signal

from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.plan import Plan, PrunedCount

from .banking import Banking
from .banks import Banks
from .coarse import Coarse
from .counts import Counts
from .families import fabric_of
from .fold import Fold
from .input_stage import InputStage
from .logic.bits import gather, transpose
from .logic.fabric import Fabric
from .logic.heap import Heap, Layout
from .logic.lookup import bit_columns
from .logic.pipeline import Held, Pipeline, Stage, start_of
from .output_table import OutputTable
from .route import Route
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
        self._fabric = fabric = _with_spare_flip_flops(plan, fabric_of(backend, active_low=array.inverted))
        self._can_spare = fabric.depth == 2 and fabric.free_flip_flops >= 2 * fabric_of(backend).free_flip_flops > 0
        # Each bit of Q goes to many LUTs of the window, so flip-flops that are spare buy most clock there.
        self._window_fabric = fabric.shallowest if self._can_spare else fabric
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

    def _votes(self, bits: Held, levels: Sequence[int]) -> Held:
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
            self._fabric,
            levels=levels,
            redundancy=plan.redundancy,
            selected=plan.window,
            wait=wait,
            start=bits.ready,
            inverted=self._are_inverted(levels),
        )
        return Heap(counts.layout, self._add("counts", counts, i_bits=bits)[0])

    def _are_inverted(self, levels: int) -> bool:
        """Whether so many levels are all of them, as they come from inverting comparators, in cells."""
        return levels == self._plan.levels and bool(self._fabric.cells and self._fabric.cells.active_low)

    def _for_the_sum(self, bits: Held) -> Heap:
        """A window's bits, counted level by level unless one tree over all of them is better."""
        plan = self._plan
        whole = plan.positions == 1 and (not self._fabric.cells or self._are_inverted(plan.window))
        if whole or np.ptp(plan.weights) or len(plan.weights) > 1:
            return self._count(bits, plan.window)
        return Heap(Layout((0,) * plan.redundancy, plan.window), _transposed(bits, plan.window))

    def _banks(self, steps: Held, bits: Held) -> Banks:
        plan = self._plan
        size, start = len(bits.copies[0]) // plan.levels, start_of(steps, bits)
        return Banks(self._fabric, levels=plan.levels, window=plan.window, size=size, stride=plan.stride, start=start)

    def _select_by_steps(self, bits: Held) -> tuple[Heap, Heap]:
        """The window's lowest level and its bits, as `select = "vote"` finds them without `Q`."""
        plan = self._plan
        levels, moves = np.unique(plan.step_levels, return_counts=True)
        steps = self._votes(bits, levels.tolist())
        # A vote counts for as many levels as it moves the window.
        votes, columns = (axis.tolist() for axis in np.nonzero(bit_columns(moves, plan.stride.bit_length())))
        first = Heap(Layout(tuple(columns)), steps.rewired("moves", gather(steps.copies[0], votes)))
        # The steps join the sum just as they are, unless they have yet to be multiplied or looked up.
        if not plan.absolute or plan.redundancy.bit_count() > 1:
            adder = Coarse(self._fabric, levels=len(votes), columns=first.layout.columns, start=steps.ready)
            first = Heap.binary(self._add("coarse", adder, i_bits=first.bits)[0])
        [live] = self._add("banks", self._banks(steps, bits), i_steps=steps, i_bits=bits)
        return self._probe("first", first), self._probe("counts", self._for_the_sum(live))

    def _select_by_coarse(self, bits: Held) -> tuple[Heap, Heap]:
        """The window's lowest level and its counts, as `Q` selects them."""
        plan, fabric = self._plan, self._fabric
        counted = plan.window if plan.fold else plan.levels
        votes = self._votes(bits, range(plan.levels))
        # The counts wait for Q in registers, which matters unless those are spare.
        waiting_bits = 0 if self._can_spare else counted * plan.redundancy.bit_length()
        adder = Coarse(fabric, levels=plan.levels, waiting_bits=waiting_bits, start=votes.ready)
        coarse, rough = self._add("coarse", adder, i_bits=votes)
        self._probe("coarse", Heap.binary(coarse))
        banking = Banking(
            levels=plan.levels, window=plan.window, fold=plan.fold, in_order=needs_order(plan), rough=adder.rough_layout
        )
        if plan.fold:
            fold = Fold(fabric, levels=plan.levels, redundancy=plan.redundancy, window=counted, start=bits.ready)
            [bits] = self._add("fold", fold, i_bits=bits)
        if fabric.cells and not plan.fold:
            route = Route.cheapest(fabric, banking, plan.redundancy, votes=votes.time, coarse=adder)
            first, window = self._select_with_gates(route, votes, coarse, bits)
            if banking.in_order:
                first, window = self._window(replace(banking, banked=True), coarse, rough, window)
        else:
            wait = 0 if fabric.cells or self._can_spare else max(0, coarse.cycle + banking.lead(fabric) - bits.cycle)
            counts = self._probe("counts", self._count(bits, counted, wait=wait))
            first, window = self._window(banking, coarse, rough, counts)
        return self._probe("first", first), self._probe("window", window, bank_order=not banking.in_order)

    def _window(self, banking: Banking, coarse: Held, rough: Held, counts: Heap) -> tuple[Heap, Heap]:
        early = counts.bits.earlier(banking.lead(self._window_fabric))
        redundancy, start = self._plan.redundancy, start_of(coarse, early)
        box = Window(self._window_fabric, banking, counts.layout, redundancy=redundancy, start=start)
        first, window = self._add("window", box, i_coarse=coarse, i_rough=rough, i_counts=early)
        return Heap.binary(first), Heap(box.layout, window)

    def _select_with_gates(self, route: Route, votes: Held, coarse: Held, bits: Held) -> tuple[Heap, Heap]:
        """In cells, selecting a bit costs a fifth of counting it, but keeping it for a clock nearly as much.

        So the bits themselves are selected if the steps are ready within their clock. If not, every level is counted
        for as long as the steps take.
        """
        self._pipeline.cycle = route.decoding
        if route.decoding > coarse.cycle:
            coarse = Held("coarse", route.decoding, [self._pipeline.fetch(coarse)])
        first, steps = self._add("position", route.position, i_coarse=coarse)
        if route.sorter:
            [steps] = self._add("sorted_votes", route.sorter, i_votes=votes)
        due = route.selected[0] - bits.cycle
        if not due:
            banks = self._banks(steps, bits)
            return Heap.binary(first), self._for_the_sum(self._add("banks", banks, i_steps=steps, i_bits=bits)[0])
        counts = self._probe("counts", self._count(bits, self._plan.levels, wait=due))
        by_level = _transposed(counts.bits, len(counts.layout.columns))
        [live] = self._add("banks", self._banks(steps, by_level), i_steps=steps, i_bits=by_level)
        layout = replace(counts.layout, channels=self._plan.window)
        return Heap.binary(first), Heap(layout, _transposed(live, layout.channels))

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
