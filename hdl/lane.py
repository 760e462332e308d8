# amaranth: UnusedElaboratable=no
"""One lane of the datapath, from comparator bits to the table index."""

from dataclasses import dataclass, replace

from amaranth import Cat, Signal, Value

from stochadc.model.plan import Plan

from .banking import Banking
from .coarse import Coarse
from .counts import Counts
from .families import fabric_of
from .fold import Fold
from .input_stage import InputStage
from .logic.bits import gather
from .logic.compressor import Layout
from .logic.pipeline import Held, Pipeline, Stage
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
    """Input stage, counts, coarse estimator, window and weighted sum, with their latencies matched."""

    i_bits: Signal
    o_index: Signal
    o_first: Signal

    def __init__(self, plan: Plan) -> None:
        array, backend = plan.spec.array, plan.spec.backend
        fabric = fabric_of(backend)
        levels, redundancy, moves = plan.levels, plan.redundancy, plan.positions > 1
        if plan.fold and levels >= 12 * plan.window:
            # So deep a fold is most of the LUTs and has few flip-flops, which leaves those to the other stages.
            fabric = replace(fabric, free_flip_flops=3 * fabric.free_flip_flops)
        self._pipeline, i_bits = Pipeline(fabric), Signal(plan.comparators)
        self.probes: list[Probe] = []
        self.stages: dict[str, Stage] = {}
        banking = Banking(levels=levels, window=plan.window, fold=plan.fold, in_order=needs_order(plan))
        counted = plan.window if plan.fold else levels

        entry = InputStage(
            fabric, width=len(i_bits), stages=backend.input_stages, inverted=array.inverted, reversed=array.reversed
        )
        [bits] = self._add("input_stage", entry, i_bits=self._held(i_bits, 0))
        first, due = self._held(Cat(), 0), 0
        if moves:
            coarse = Coarse(fabric, levels=levels, waiting_bits=counted * redundancy.bit_length())
            leaders = gather(bits.copies[0], range(0, plan.comparators, redundancy))
            estimate, rough = self._add("coarse", coarse, i_bits=self._held(leaders, bits.cycle))
            banking = replace(banking, rough=coarse.rough_layout)
            due = estimate.cycle + banking.lead(fabric)
        if moves and plan.fold:
            [bits] = self._add("fold", Fold(fabric, levels=levels, redundancy=redundancy, window=counted), i_bits=bits)
        wait = max(0, due - bits.cycle)
        counts = Counts(fabric, levels=counted, redundancy=redundancy, selected=plan.window, wait=wait)
        [selected] = self._add("counts", counts, i_bits=bits)
        layout = counts.layout
        self._probe("counts", selected, layout)
        if moves:
            self._probe("coarse", estimate)
            window = Window(fabric, banking, layout, redundancy=redundancy)
            # The window keeps time by Q and wants the counts `lead` clocks after it.
            retimed = self._held(selected.copies[0], selected.cycle - banking.lead(fabric))
            first, selected = self._add("window", window, i_coarse=estimate, i_rough=rough, i_counts=retimed)
            self._probe("first", first)
            layout = window.layout
            self._probe("window", selected, layout, bank_order=not banking.in_order)
        [index] = self._add("weighted_sum", WeightedSum(fabric, plan, layout), i_window=selected, i_first=first)
        self._probe("index", index)

        pipeline = self._pipeline
        pipeline.cycle = index.cycle
        super().__init__(pipeline, {"i_bits": i_bits}, {"o_index": index.copies[0], "o_first": pipeline.fetch(first)})

    @staticmethod
    def _held(value: Value, cycle: int) -> Held:
        return Held("bits", cycle, [value])

    def _add(self, name: str, stage: Stage, **inputs: Held) -> list[Held]:
        """Start a stage as soon as its last input is ready, and return its outputs."""
        pipeline = self._pipeline
        pipeline.m.submodules[name] = self.stages[name] = stage
        pipeline.cycle = max(held.cycle for held in inputs.values())
        pipeline.m.d.comb += [getattr(stage, port).eq(pipeline.fetch(held)) for port, held in inputs.items()]
        outputs = [port for port in stage.signature.members if port not in inputs]
        return [Held(port[2:], pipeline.cycle + stage.latency, [getattr(stage, port)]) for port in outputs]

    def _probe(self, stage: str, held: Held, layout: Layout | None = None, *, bank_order: bool = False) -> None:
        signal = self._pipeline.wire(f"probe_{stage}", held.copies[0])
        self.probes.append(Probe(stage, signal, held.cycle, layout or Layout.binary(len(signal)), bank_order))
