"""Damaged files must give samples or a one-line `InputError`. FUZZ_EXAMPLES in the environment runs more of them."""

import io
import os
import warnings
from functools import partial

import numpy as np
import pytest
from capture_support import INPUTS
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_plan

from stochadc.model.capture import Capture
from stochadc.model.errors import InputError
from stochadc.model.formats.samples import read_sample_file

PLAN = make_plan(4, 4)
VCD = b"""$scope module tb $end $var wire 1 ! clk $end $var wire 16 " bits [15:0] $end $var real 1 % code $end
$upscope $end $enddefinitions $end
#0 0! b101 " r0.5 %
#1 1!
#2 0! b1111 "
#3 1!
"""


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


SEEDS = [
    *((INPUTS / name).read_bytes() for name in ("words.hex", "ila.csv", "ila_unsigned.csv", "signaltap.csv")),
    *((INPUTS / name).read_bytes() for name in ("ila_no_radix.csv", "changes_only.csv")),
    b"clk valid d0 d1\n0 1 0 1\n1 1 0 1\n0 0 1 1\n1 1 1 1\n",
    b"left;right\n0,5;0x1f\n1,5;0x20\n2;\n",
    *(
        file.read_bytes()[:900]
        for pattern in ("cap-*.csv", "cap-*.vcd", "off-*", "*.raw")
        for file in sorted(INPUTS.glob(pattern))
    ),
    b"x-axis,1\nsecond,Volt\n0,1.5\n1e-6,2.5\n2e-6,2\n",
    b" time v(a)\n 0.0e+00  1.0e+00 \n 1.0e+00 -2.0e+00 \n",
    b"Title: t\nFlags: real\nNo. Variables: 1\nNo. Points: 2\nVariables:\n\t0\tv\tvoltage\nValues:\n 0\t1\n 1\t2\n",
    VCD,
    npy(np.zeros((3, 4, 4), bool)),
    npy(np.arange(6).reshape(3, 2)),
]
PIECES = [*(bytes([letter]) for letter in b",;\t \n\r\"#-.0129fxXZ[]:'_$\0\x1f\xff"), b"0x", b"0b", b"1e999", b"9" * 30]
PIECES += [b"sep=", b"//", "µ\u00a0²".encode(), b"[999999:0]", b"[0:0]", b"$end", b"\n\n", b"nan"]


@st.composite
def damaged(draw):
    data = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(data)))
        stop = start + draw(st.sampled_from([0, 0, 1, 1, 2, 5, 20, len(data)]))
        data = data[:start] + draw(st.sampled_from([b"", *PIECES]) | st.binary(max_size=3)) + data[stop:]
    return data


def outcomes(path):
    """What each reader makes of the file: its number of samples, or its message."""

    def words():
        capture = Capture(path, PLAN)
        capture.holds_words(PLAN)
        pieces = list(capture.words(PLAN))
        assert all(piece.dtype == np.uint8 and piece.shape[1:] == (2,) for piece in pieces)
        return pieces

    def codes(**options):
        pieces = [piece for records in Capture(path, **options).codes() for piece in records]
        assert all(np.isfinite(piece).all() for piece in pieces)
        return pieces

    def samples():
        volts = read_sample_file(path).volts
        assert np.isfinite(volts).all()
        return [volts]

    options = [
        {"all_columns": True},
        {"column": "2", "radix": "octal"},
        {"column": "2:1", "clock": "3", "valid": "none"},
        {"column": "1", "clock": "1", "valid": "1", "radix": "hex"},
    ]
    for reader in (words, codes, samples, *(partial(codes, **chosen) for chosen in options)):
        try:
            with warnings.catch_warnings(action="error"):
                yield sum(map(len, reader()))
        except InputError as error:
            yield str(error)


def check(folder, data):
    (path := folder / "capture").write_bytes(data)
    for outcome in outcomes(path):
        assert outcome > 0 if isinstance(outcome, int) else outcome.startswith(str(path)) and outcome.isprintable()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "300")))
@given(damaged())
def test_damaged_files(folder, data):
    check(folder, data)


@pytest.mark.parametrize("data", [b"clk valid d0ban0 x\n# 1\n0 0 1 1\n1 1 1 1\n"])
def test_what_longer_runs_found(folder, data):
    check(folder, data)
