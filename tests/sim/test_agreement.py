"""The RTL equals the golden model on every simulator."""

import pytest
from hypothesis import given, settings
from support import OSU_CELLS, make_spec, specs

from stochadc.sim.verification import verify

UNEVEN = [0.0, 0.7, 1.9, 2.5, 4.0, 4.6, 6.1]
WIRING = {"inverted": True, "reversed": True}
GEOMETRIES = {
    "flash-detect": lambda: make_spec(
        31, 1, 0.2, estimator="detect", family="ice40", sections={"detect": {"symbols": [4.0, 11.0, 19.0, 26.0]}}
    ),
    "stochastic-2047": lambda: make_spec(1, 2047, family="xc7"),
    "whole-window-mmse-ram": lambda: make_spec(6, 5, window=6, estimator="mmse", tables="ram", input_stages=2),
    "4096-bits-fold": lambda: make_spec(128, 32, window=8, select="fold", family="ecp5"),
    "ragged-fold-lanes": lambda: make_spec(13, 7, window=5, select="fold", lanes=3, array=WIRING, input_stages=0),
    "linear-uneven": lambda: make_spec(UNEVEN, 6, 0.6, window=3, estimator="linear", family="xc7"),
    "3-bit-weights-odd-window": lambda: make_spec(16, 9, window=7, weight_bits=3, family="ice40", tables="ram"),
    "vote-ragged-calibrated": lambda: make_spec(
        23, 6, window=4, select="vote", calibration="table", lanes=2, family="ecp5", array=WIRING
    ),
    "vote-in-cells": lambda: make_spec(20, 12, select="vote", liberty=OSU_CELLS, mhz=400, input_stages=0),
    "vote-weighted": lambda: make_spec(14, 8, window=5, select="vote", voters=5, weight_bits=3, family="xc7"),
    "calibrated-lanes": lambda: make_spec(8, 4, window=4, calibration="table", lanes=2, family="ecp5"),
}
SIMULATORS = [("amaranth", 120), ("icarus", 300), pytest.param("verilator", 100_000, marks=pytest.mark.verilator)]


def assert_agrees(spec, simulator, samples, **options):
    result = verify(spec, simulator=simulator, samples=samples, **options)
    assert result.passed, result.summary()
    assert samples <= result.samples < samples + spec.backend.lanes


@pytest.mark.parametrize(("simulator", "samples"), SIMULATORS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_geometries(geometry, simulator, samples):
    assert_agrees(GEOMETRIES[geometry](), simulator, samples)


@pytest.mark.parametrize("backend", [{"select": "vote", "mhz": 200}, {"select": "exact", "mhz": 600}], ids=str)
def test_inverting_comparators_in_cells(backend):
    assert_agrees(make_spec(14, 7, array=WIRING, liberty=OSU_CELLS, **backend), "icarus", 200)


@pytest.mark.verilator
def test_the_cocotb_bench_reaches_every_bit_of_a_wide_word_through_verilator():
    assert_agrees(GEOMETRIES["4096-bits-fold"](), "verilator-cocotb", 2000)


def test_amaranth_takes_a_word_too_long_for_python_to_print():
    assert_agrees(make_spec(512, 32, window=4, select="fold"), "amaranth", 20)


@settings(max_examples=12)
@given(specs(max_levels=14, max_redundancy=10))
def test_random_specs_on_amaranth(spec):
    assert_agrees(spec, "amaranth", 100)


@settings(max_examples=4)
@given(specs())
def test_random_specs_on_icarus(spec):
    assert_agrees(spec, "icarus", 300)


@pytest.mark.verilator
@settings(max_examples=2)
@given(specs(max_levels=14, max_redundancy=10))
def test_random_specs_on_verilator(spec):
    assert_agrees(spec, "verilator", 50_000)
