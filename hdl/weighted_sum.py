"""The fixed-point weighted sum `S = Σ η′ₖ(x₀) T_k` (eq. 33)."""

import numpy as np
from amaranth import Signal

from stochadc.model.plan import Plan

from .logic.bits import gather, join
from .logic.compressor import add_up, combine, compress
from .logic.fabric import Fabric
from .logic.heap import Heap, Layout
from .logic.lookup import bit_columns, logic_lookup
from .logic.pipeline import Held, Pipeline, Stage, Time
from .logic.schedule import Leftover


def needs_order(plan: Plan) -> bool:
    """Unequal constant weights need the counts in window order. Equal or looked-up ones take them as they come."""
    return len(plan.weights) == 1 and len(set(plan.weights[0])) > 1


class WeightedSum(Stage):
    """Gives the table index: `S`, plus `first × r` when the index is absolute. There are no multipliers.

    The window comes in the form `window`. Its lowest level comes in the form `first`, at `first_time`.
    """

    i_window: Signal
    i_first: Signal
    o_index: Signal

    def __init__(
        self, fabric: Fabric, plan: Plan, window: Layout, first: Layout, *, start: float = 0, first_time: Time = (0, 0)
    ) -> None:
        pipeline, i_window, i_first = Pipeline(fabric, start), Signal(window.width), Signal(first.width)
        counts, lowest = pipeline.hold("window", i_window), Held("first", first_time[0], [i_first], first_time[1])
        if len(plan.weights) == 1:
            terms = _constant_terms(pipeline, plan, Heap(window, counts))
        else:
            terms = _looked_up_terms(pipeline, plan, Heap(window, counts), lowest)
        if plan.absolute:
            if lowest.cycle > pipeline.cycle:
                waiting = Leftover(luts=2, flip_flops=1, due=lowest.cycle - pipeline.cycle)
                early = combine(pipeline, "counts", terms)
                terms = [(compress(pipeline, "early", early, width=plan.max_sum.bit_length(), leftover=waiting), 1)]
            pipeline.time = max(pipeline.time, lowest.time)
            terms.append((Heap(first, lowest), plan.redundancy))
        width = max(1, plan.comparators if plan.absolute else plan.max_sum).bit_length()
        total = add_up(
            pipeline,
            "sum",
            combine(pipeline, "terms", terms),
            width=width,
            waiting_bits=0 if plan.absolute else len(i_first),
        )
        pipeline.end_box()
        super().__init__(pipeline, {"i_window": i_window, "i_first": i_first}, {"o_index": pipeline.fetch(total)})


def _constant_terms(pipeline: Pipeline, plan: Plan, window: Heap) -> list[tuple[Heap, int]]:
    """Counts of equal weight are added before they are scaled, which halves the work on a symmetric row."""
    row, layout, terms = plan.weights[0], window.layout, []
    start, ends = pipeline.time, []
    for weight in map(int, np.unique(row)):
        pipeline.time = start
        members = np.flatnonzero(row == weight).tolist()
        places = [plane * layout.channels + member for plane in range(len(layout.columns)) for member in members]
        group = Layout(tuple(np.repeat(layout.columns, len(members)).tolist()), offset=layout.offset * len(members))
        heap = Heap(group, pipeline.hold(f"weight{weight}", gather(pipeline.fetch(window.bits), places)))
        if weight.bit_count() > 1:
            width = (plan.redundancy * len(members) - group.offset).bit_length()
            heap = compress(pipeline, f"weight{weight}_", heap, width=width, leftover=Leftover(luts=4, flip_flops=3))
        terms.append((heap, weight))
        ends.append(pipeline.time)
    pipeline.time = max(ends)
    return terms


def _looked_up_terms(pipeline: Pipeline, plan: Plan, window: Heap, first: Held) -> list[tuple[Heap, int]]:
    """Each window position has its own row, stored in bank order so that the counts need no rotation."""
    layout, bits = window.layout, max(1, int(plan.weights.max()).bit_length())
    rows = np.array([np.roll(row, position) for position, row in enumerate(plan.weights)])
    table = bit_columns(rows.ravel(), bits).reshape(*rows.shape, bits).transpose(0, 2, 1).reshape(len(rows), -1)
    looked_up = logic_lookup(pipeline, "weights", first, table)
    pipeline.spend(1 + pipeline.fabric.fan_out(max(bits, len(layout.columns))), luts=layout.width * bits)
    weights, counts = pipeline.fetch(looked_up), pipeline.fetch(window.bits)
    shifts = np.repeat(np.arange(bits), plan.window)
    products = join(
        weights & counts.word_select(plane, plan.window).replicate(bits) for plane in range(len(layout.columns))
    )
    columns = tuple(np.add.outer(layout.columns, shifts).ravel().tolist())
    terms = [(Heap(Layout(columns), pipeline.hold("products", products)), 1)]
    if layout.offset:
        # -weight is its inverse less a constant.
        inverse = Layout(tuple(shifts.tolist()), offset=-int((1 << shifts).sum()))
        terms.append((Heap(inverse, pipeline.hold("inverse", ~weights)), -layout.offset))
    return terms
