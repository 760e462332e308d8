from dataclasses import replace

import numpy as np
from amaranth import Signal
from hypothesis import given, settings
from hypothesis import strategies as st
from support import OSU_CELLS, make_spec, stream_through

from stochadc.hdl.counts import Counts
from stochadc.hdl.families import FAMILIES, fabric_of
from stochadc.hdl.logic.compressor import add_up, combine
from stochadc.hdl.logic.heap import Heap, Layout
from stochadc.hdl.logic.lookup import bit_columns, lookup
from stochadc.hdl.logic.pipeline import Pipeline, Stage
from stochadc.hdl.logic.straight_lookup import table_terms

fabrics = st.builds(
    replace,
    st.sampled_from([family.fabric for family in FAMILIES.values()]),
    depth=st.integers(1, 5),
    ram_from=st.sampled_from([None, 2]),
) | st.sampled_from([30, 250, 500, 2000]).map(
    lambda mhz: fabric_of(make_spec(2, 2, liberty=OSU_CELLS, mhz=mhz).backend)
)


def outputs_of(fabric, width, build, inputs):
    pipeline, i_word = Pipeline(fabric), Signal(width)
    result = build(pipeline, pipeline.hold("word", i_word))
    pipeline.wait_until(1)
    stage = Stage(pipeline, {"i_word": i_word}, {"o_word": pipeline.fetch(result)})
    return stream_through(stage, i_word, stage.o_word, inputs)


@settings(max_examples=40)
@given(fabrics, st.lists(st.integers(0, 22), min_size=1, max_size=70), st.integers(1, 300), st.randoms())
def test_any_heap_adds_up(fabric, columns, factor, random):
    words = [0, (1 << len(columns)) - 1] + [random.getrandbits(len(columns)) for _ in range(6)]

    def build(pipeline, word):
        heap = combine(pipeline, "scaled", [(Heap(Layout(tuple(columns), offset=-5), word), factor)])
        return add_up(pipeline, "sum", heap, width=26)

    sums = [sum((word >> k & 1) << column for k, column in enumerate(columns)) for word in words]
    assert outputs_of(fabric, len(columns), build, words) == [(total - 5) * factor % (1 << 26) for total in sums]


@settings(max_examples=30)
@given(fabrics, st.integers(1, 5), st.integers(1, 90), st.integers(0, 5), st.randoms())
def test_counts_are_each_levels_ones(fabric, levels, redundancy, wait, random):
    counts = Counts(fabric, levels=levels, redundancy=redundancy, selected=1, wait=wait)
    words = [0, (1 << levels * redundancy) - 1] + [random.getrandbits(levels * redundancy) for _ in range(4)]
    seen = [counts.layout.numbers(word) for word in stream_through(counts, counts.i_bits, counts.o_counts, words)]
    assert seen == [
        [(word >> i * redundancy & (1 << redundancy) - 1).bit_count() for i in range(levels)] for word in words
    ]
    assert counts.latency >= wait


@settings(max_examples=30)
@given(fabrics, st.lists(st.integers(-200, 200), min_size=1, max_size=70), st.sampled_from([0, 2, 33]), st.booleans())
def test_every_table_entry_is_looked_up(fabric, wiggles, slope, as_terms):
    values = np.array(wiggles) // (1 + 3 * slope) + slope * np.arange(len(wiggles))

    def build(pipeline, address):
        if as_terms:
            return add_up(
                pipeline, "sum", combine(pipeline, "terms", table_terms(pipeline, "t", address, values, 18)), width=18
            )
        return lookup(pipeline, "table", address, bit_columns(values, 18))

    assert outputs_of(fabric, 7, build, range(len(values))) == (values % (1 << 18)).tolist()
