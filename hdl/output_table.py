"""From the table index to the code (eq. 20 and 31), saturating at both ends."""

import numpy as np
from amaranth import Cat, Const, Signal, Value

from stochadc.model.plan import AbsoluteTable, Linear, Plan, PrunedCount, RelativeTable

from .logic.bits import choose
from .logic.cells.costs import GATES_PER_LEVEL
from .logic.compressor import add_up, combine
from .logic.fabric import Fabric
from .logic.heap import Heap
from .logic.lookup import bit_columns, logic_lookup, lookup
from .logic.pipeline import Held, Pipeline, Stage
from .logic.straight_lookup import straight_lookup, table_terms, trailing_zeros


class OutputTable(Stage):
    """Looks the index up and, unless it is absolute, adds the window's place on the ladder.

    The outputs are not registered: the core's output register ends their cycle.
    """

    i_index: Signal
    i_first: Signal
    o_code: Signal
    o_clipped: Signal

    def __init__(self, fabric: Fabric, plan: Plan, *, index_bits: int, start: float = 0) -> None:
        i_index, i_first = Signal(index_bits), Signal(0 if plan.absolute else range(plan.positions))

        def laid_out(clocks_first: int) -> tuple[Pipeline, Value, Value]:
            pipeline = Pipeline(fabric, start)
            index, first = pipeline.hold("index", i_index), pipeline.hold("first", i_first)
            pipeline.time = max(pipeline.time, (clocks_first, 0))
            if isinstance(plan.output, AbsoluteTable):
                return pipeline, *_absolute(pipeline, plan, plan.output, index)
            return pipeline, *_relative(pipeline, plan, plan.output, index, first)

        pipeline, code, clipped = laid_out(0)
        if start and pipeline.cycle:
            # A register is needed somewhere, and there may be fewer bits before the table than inside it.
            pipeline, code, clipped = min((pipeline, code, clipped), laid_out(1), key=lambda way: way[0].flip_flops)
        super().__init__(pipeline, {"i_index": i_index, "i_first": i_first}, {"o_code": code, "o_clipped": clipped})


def _absolute(pipeline: Pipeline, plan: Plan, output: AbsoluteTable, index: Held) -> tuple[Value, Value]:
    table, width = output.table, plan.code_bits
    if plan.spec.backend.output == "index":
        clips = logic_lookup(pipeline, "clipped", index, output.clips[:, None])
        if pipeline.fabric.cells:
            pipeline.spend(luts=width + 1)
        return pipeline.fetch(index), pipeline.fetch(clips)
    if pipeline.fabric.in_ram(len(table)) and not isinstance(output, PrunedCount):
        rows = np.column_stack([bit_columns(table, width), output.clips])
        entry = pipeline.fetch(lookup(pipeline, "table", index, rows))
        return entry[:-1], entry[-1]

    # The clipped runs at the ends hold one code each, so the line need not bend for them.
    below = np.logical_and.accumulate(output.clips & (table == table[0]))
    above = np.logical_and.accumulate((output.clips & (table == table[-1]) & ~below)[::-1])[::-1]
    if (below | above).all():
        below[:] = above[:] = False
    start = pipeline.time
    flags = logic_lookup(pipeline, "ends", index, np.column_stack([below, above, output.clips & ~below & ~above]))
    flagged, pipeline.time = pipeline.time, start
    between = straight_lookup(pipeline, "code", index, table, slice(below.sum(), len(table) - above.sum()), width)
    pipeline.time = max(pipeline.time, flagged)
    # This level also holds the core's blanking. In cells it is two gates.
    pipeline.spend(2 / GATES_PER_LEVEL if pipeline.fabric.cells else 1, luts=width + 1)
    at_bottom, at_top, clipped = pipeline.fetch(flags)
    code = pipeline.fetch(between)
    # Zero comes last, where synthesis can join it to the blanking.
    for at_end, entry in ((at_top, int(table[-1])), (at_bottom, int(table[0]))):
        code = choose(at_end, Const(entry, width), code)
    return code, at_bottom | at_top | clipped


def _relative(
    pipeline: Pipeline, plan: Plan, output: RelativeTable | Linear, index: Held, first: Held
) -> tuple[Value, Value]:
    entries = np.array([0, plan.max_sum]) if isinstance(output, Linear) else output.table
    lowest, highest = int(output.base.min() + entries.min()), int(output.base.max() + entries.max())
    top = output.fraction_bits + plan.code_bits
    width = 1 + max(top, highest.bit_length(), (~min(lowest, -1)).bit_length())
    ends = _ends(pipeline, plan, index, first) if output.force_ends else None

    start = pipeline.time
    terms = (
        [(Heap.binary(index), 1)]
        if isinstance(output, Linear)
        else table_terms(pipeline, "table", index, output.table, width)
    )
    looked_up, pipeline.time = pipeline.time, start
    # Fraction bits that only the base has can carry into nothing.
    unused = 0 if isinstance(output, Linear) else min(output.fraction_bits, trailing_zeros(output.table))
    terms += table_terms(pipeline, "base", first, output.base, width, ignored_bits=unused)
    pipeline.time = max(pipeline.time, looked_up)
    total = add_up(pipeline, "estimate", combine(pipeline, "terms", terms), width=width)

    pipeline.spend(2 if ends or width - top > 3 else 1, luts=plan.code_bits + 1)
    estimate = pipeline.fetch(total)
    at_bottom, at_top = pipeline.fetch(ends) if ends else (Const(0), Const(0))
    below = pipeline.wire("below", (estimate[-1] | at_bottom) & ~at_top)
    above = pipeline.wire("above", estimate[top:-1].any() | at_top)
    code = (estimate[output.fraction_bits : top] | above.replicate(plan.code_bits)) & ~below.replicate(plan.code_bits)
    return code, below | above


def _ends(pipeline: Pipeline, plan: Plan, index: Held, first: Held) -> Held:
    """Whether the lowest window is empty, and whether the highest is full."""
    pipeline.spend(2)
    total, position = pipeline.fetch(index), pipeline.fetch(first)
    full = int(plan.weights[-1].sum()) * plan.redundancy
    return pipeline.hold(
        "ends", Cat((position == 0) & (total == 0), (position == plan.positions - 1) & (total == full))
    )
