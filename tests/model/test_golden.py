from dataclasses import fields
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from support import make_plan, specs

from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import InputError
from stochadc.model.plan import Linear
from stochadc.model.words import pack, unpack


def reference(plan, word):
    """One sample through the datapath, in plain Python integers."""
    n, r, size = plan.levels, plan.redundancy, plan.window
    bits = [int(bit) ^ plan.spec.array.inverted for bit in (word[::-1] if plan.spec.array.reversed else word)]
    levels = [bits[level * r : (level + 1) * r] for level in range(n)]
    votes = [2 * sum(level[: plan.voters]) > plan.voters for level in levels]
    coarse = sum(votes)
    first = min(max(coarse - size // 2, 0), n - size)
    if plan.selects_by_steps:
        stops = [*range(0, n - size, plan.stride), n - size]
        # Each move is decided by the level that lies midway between the window's centres before and after it.
        moves = [votes[(start + end + size - 1) // 2] for start, end in pairwise(stops) for _ in range(start, end)]
        above = [True] * size + moves + [False] * size
        live = [above[i] and not above[i + size] for i in range(n)]
        counts = [sum(any(live[i] and levels[i][j] for i in range(b, n, size)) for j in range(r)) for b in range(size)]
        first = sum(above) - size
        coarse, window = first + size // 2, [counts[i % size] for i in range(first, first + size)]
    elif plan.fold:
        counts = [sum(sum(column) % 2 for column in zip(*levels[bank::size], strict=True)) for bank in range(size)]
        window = [r - counts[i % size] if i // size % 2 else counts[i % size] for i in range(first, first + size)]
    else:
        counts = [sum(level) for level in levels]
        window = counts[first : first + size]
    weights = plan.weights[first if len(plan.weights) > 1 else 0].tolist()
    total = sum(weight * count for weight, count in zip(weights, window, strict=True))
    if plan.absolute:
        index = first * r + total
        code, clipped = plan.output.table[index], plan.output.clips[index]
    else:
        index = total
        value = (
            int(plan.output.base[first] + (total if isinstance(plan.output, Linear) else plan.output.table[total]))
            >> plan.output.fraction_bits
        )
        if plan.output.force_ends and first == 0 and total == 0:
            value = -1
        if plan.output.force_ends and first == n - size and total == r * sum(weights):
            value = plan.max_code + 1
        code, clipped = min(max(value, 0), plan.max_code), not 0 <= value <= plan.max_code
    stages = {"counts": counts, "coarse": coarse, "first": first, "window": window, "weighted_sum": total}
    return stages | {"index": index, "code": code, "clipped": clipped}


def assert_equals_reference(plan, samples):
    rng = np.random.default_rng(1)
    volts = np.linspace(plan.ladder.low - 3, plan.ladder.high + 3, samples)
    arbitrary = rng.random((samples, plan.comparators)) < np.linspace(0, 1, samples)[:, None]
    words = np.concatenate([Chip.draw(plan).sample(volts), pack(arbitrary)])
    expected = [reference(plan, word.tolist()) for word in unpack(words, plan.comparators)]
    for result in (golden.trace(plan, words), golden.estimate(plan, words)):
        for stage in fields(result):
            assert getattr(result, stage.name).tolist() == [sample[stage.name] for sample in expected], stage.name
    codes, clips = golden.convert(plan, words)
    assert list(zip(codes, clips, strict=True)) == [(sample["code"], sample["clipped"]) for sample in expected]


@settings(max_examples=60)
@given(specs(max_levels=40, max_redundancy=70))
def test_random_specs_equal_the_reference(spec):
    assert_equals_reference(compile_plan(spec), 12)


@pytest.mark.parametrize("select", ["exact", "fold", "vote"])
@pytest.mark.parametrize(
    ("levels", "redundancy", "window"),
    [(32, 32, 8), (1, 2047, 1), (1023, 1, 6), (9, 64, 3), (5, 129, 5), (19, 8, 8), (130, 16, 4), (256, 256, 8)],
)
def test_shapes_that_straddle_machine_words_equal_the_reference(levels, redundancy, window, select):
    assert_equals_reference(make_plan(levels, redundancy, window=window, select=select), 6)


@pytest.mark.parametrize("backend", [{"voters": 5}, {"weight_bits": 4}, {"estimator": "linear"}, {"weights": "unit"}])
def test_votes_equal_the_reference_under_each_output_stage(backend):
    assert_equals_reference(make_plan(19, 7, select="vote", window=5, **backend), 40)


@pytest.mark.parametrize(("window", "stride"), [(5, 2), (5, 4), (8, 3), (17, 8)])
def test_a_window_that_moves_in_strides_equals_the_reference(window, stride):
    assert_equals_reference(make_plan(20, 7, select="vote", window=window, stride=stride), 40)


def test_votes_that_disagree_still_count_every_one():
    # Level 2 votes low and level 3 high, so the live levels are 0, 2, 3 and 5..
    bits = np.array([[[1, 1, 1], [1, 1, 1], [1, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]], bool)
    assert golden.trace(make_plan(8, 3, window=4, weights="unit", select="vote"), bits).index[0] == bits.sum()


def test_a_preset_stands_in_for_its_plan():
    words = Chip.draw("16x8", seed=1).sample([0.2, 0.3])
    assert golden.convert("16x8", words)[0].tolist() == golden.trace(compile_plan("16x8"), words).code.tolist()


def test_a_worked_example():
    plan = make_plan(5, 3, window=2, weights="unit")
    result = golden.trace(plan, np.array([[[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1]]], bool))
    assert result.counts.tolist() == [[3, 2, 1, 2, 1]]
    assert (result.coarse[0], result.first[0], result.window[0].tolist(), result.index[0]) == (3, 2, [1, 2], 9)


@pytest.mark.parametrize("select", ["exact", "fold", "vote"])
def test_chunks_and_memory_layout_change_nothing(select):
    plan = make_plan(32, 32, select=select)
    words = Chip.draw(plan).sample(np.random.default_rng(0).uniform(-2, 33, 20001))
    whole = golden.trace(plan, words).code
    assert np.array_equal(golden.convert(plan, words)[0], whole)
    assert np.array_equal(golden.convert(plan, np.asfortranarray(words)[::-3])[0], whole[::-3])
    assert np.array_equal(golden.convert(plan, unpack(words[:99], 1024).reshape(-1, 32, 32))[0], whole[:99])
    assert golden.convert(plan, words[:0])[0].shape == golden.estimate(plan, words[:0]).code.shape == (0,)


def test_unused_bits_of_the_last_byte_are_ignored():
    plan = make_plan(7, 3, window=4, select="fold")
    words = Chip.draw(plan).sample(np.linspace(0, 6, 20))
    assert np.array_equal(golden.convert(plan, words | np.uint8([0, 0, 0xE0]))[0], golden.convert(plan, words)[0])


def test_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match=r"booleans \[samples, 4, 3\].*not bool \[2, 3, 4\]"):
        golden.convert(make_plan(4, 3), np.zeros((2, 3, 4), bool))
