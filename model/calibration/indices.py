"""The absolute index of every sample of a capture: from comparator bits, a core's raw index, or its codes."""

from collections.abc import Iterator

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Ints, chunks
from stochadc.model.capture import Capture
from stochadc.model.compiler import calibrated_plan, compile_plan
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan, PrunedCount
from stochadc.model.spec import Spec
from stochadc.model.spec.file import load_spec
from stochadc.model.words import Words

_USE_INDEX = 'capture the raw index from a core built with backend.output = "index", and give that spec'


def index_plan(spec: Spec) -> Plan:
    """The plan that turns this spec's comparator words into absolute indices."""
    return calibrated_plan(load_spec(spec, {"backend.output": None}))


def word_indices(plan: Plan, words: Words) -> Ints:
    pieces = chunks(len(words), max(plan.comparators // 8, 4 * plan.levels), 1 << 19)
    return np.concatenate([golden.estimate(plan, words[rows]).index for rows in pieces])


def read_indices(capture: Capture, spec: Spec, plan: Plan) -> Iterator[Ints]:
    """`plan` is the spec's `index_plan`."""
    if capture.holds_words(plan):
        return (word_indices(plan, words) for words in capture.words(plan))
    if capture.holds_index(spec):
        return capture.outputs(plan.comparators, "an index")
    return _from_codes(capture, compile_plan(spec))


def read_histogram(capture: Capture, spec: Spec, plan: Plan) -> Ints:
    """How often each index came: from a table of `index` and `count`, or from samples in any order."""
    if (counts := capture.histogram(plan.comparators)) is not None:
        return counts
    pieces = (np.bincount(indices, minlength=plan.comparators + 1) for indices in read_indices(capture, spec, plan))
    return sum(pieces, np.zeros(plan.comparators + 1, np.int64))


def _from_codes(capture: Capture, core: Plan) -> Iterator[Ints]:
    """Undo the uncalibrated table, which can be done where it gives each index a code of its own."""
    table = core.absolute_table.table if core.absolute and not isinstance(core.output, PrunedCount) else None
    if table is None or (np.diff(table[(table > 0) & (table < core.max_code)]) < 1).any():
        raise InputError(f"{capture.path}: this core's codes do not tell its index; {_USE_INDEX}")
    capture.notes.append("took the codes as those of the uncalibrated table; the raw index resolves the ends better")
    for codes in capture.outputs(core.max_code, "a code"):
        indices = np.maximum(np.searchsorted(table, codes), np.count_nonzero(table == 0) - 1)
        if (foreign := table[indices] != codes).any():
            problem = f"code {codes[foreign][0]} is not in this spec's uncalibrated table"
            raise InputError(f"{capture.path}: {problem}; {_USE_INDEX}")
        yield indices
