import pytest
from support import make_plan


@pytest.mark.parametrize("backend", [{}, {"weights": "unit"}, {"estimator": "linear"}, {"calibration": "table"}])
@pytest.mark.parametrize(("levels", "redundancy"), [(4, 4), (5, 2), (1, 16), (32, 32)])
def test_moving_or_scaling_the_ladder_changes_no_constant(levels, redundancy, backend):
    plans = [
        make_plan(levels, redundancy, spacing, array={"first": first, "spacing": spacing}, **backend)
        for first, spacing in [(0.0, 1.0), (0.1, 0.025), (-3.3, 0.07), (0.7, 1e-3)]
    ]
    assert len({plan.fingerprint for plan in plans}) == 1


def test_the_fingerprint_follows_the_codes_and_not_the_circuit():
    plain = make_plan(9, 5).fingerprint
    assert make_plan(9, 5, family="ecp5", lanes=2, logic_depth=1).fingerprint == plain
    assert make_plan(9, 5, array={"inverted": True}).fingerprint != plain
    assert make_plan(9, 5, code_bits=12).fingerprint != plain
