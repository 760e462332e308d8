import numpy as np
import pytest

from stochadc.model.words import fields, from_integers, join_lanes, pack, reorient, to_integers, unpack

WIDTHS = [1, 7, 8, 9, 63, 64, 65, 1023]


def random_bits(width):
    return np.random.default_rng(width).random((6, width)) < 0.5


def test_bit_zero_is_the_first_comparator_of_the_lowest_level():
    assert to_integers(pack([[[1, 0, 0], [0, 1, 0], [0, 0, 1]]])) == [0b100_010_001]


@pytest.mark.parametrize("width", WIDTHS)
def test_round_trips(width):
    bits = random_bits(width)
    assert np.array_equal(unpack(from_integers(to_integers(pack(bits)), width), width), bits)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("reversed", [False, True])
def test_reorient(width, inverted, reversed):
    bits = random_bits(width)
    expected = pack((bits[:, ::-1] if reversed else bits) ^ inverted)
    assert np.array_equal(reorient(pack(bits), width, inverted=inverted, reversed=reversed), expected)


@pytest.mark.parametrize("width", WIDTHS)
def test_the_earliest_lane_is_lowest(width):
    words = pack(random_bits(width))
    a, b, c, *_ = to_integers(words)
    assert to_integers(join_lanes(words, width, 3))[0] == a | b << width | c << 2 * width


def test_fields_start_at_any_bit():
    words, starts = pack(random_bits(130)), np.array([0, 7, 61, 74, 129])
    expected = [[word >> start & (1 << 56) - 1 for start in starts.tolist()] for word in to_integers(words)]
    assert fields(words, starts, 56).tolist() == expected
