"""The Bayesian tables and the weighted slicer, bit for bit in the RTL."""

from itertools import product

import pytest
from support import make_plan

from stochadc.sim.verification import verify

NARROW = {"prior": {"distribution": "normal", "sigma": 0.4}}
PAM4 = {"detect": {"symbols": [3.25, 4.25, 5.25, 6.25]}}
UNEVEN = [0.0, 0.7, 1.9, 2.5, 4.0, 4.6]
PLANS = {
    "mmae-narrow-laplace": lambda: make_plan(
        6, 4, estimator="mmae", offsets={"distribution": "laplace"}, sections=NARROW
    ),
    "map-uneven-uniform": lambda: make_plan(UNEVEN, 4, 0.3, estimator="map", offsets={"distribution": "uniform"}),
    "slicer": lambda: make_plan(12, 8, estimator="detect", sections=PAM4),
}


@pytest.mark.parametrize(
    ("name", "simulator"),
    [*product(PLANS, ["amaranth", "icarus"]), pytest.param("slicer", "verilator", marks=pytest.mark.verilator)],
)
def test_the_rtl_agrees(name, simulator):
    plan = PLANS[name]()
    assert plan.absolute == (name != "slicer")
    result = verify(plan, simulator=simulator, samples=300)
    assert result.passed, result.summary()
