import pytest

from stochadc.model.spec.units import prefixed_unit, quantity


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.025, "V", "25 mV"),
        (-0.99996, "V", "-1 V"),
        (1e-3, "V", "1 mV"),
        (0, "s", "0 s"),
        (1.234e-13, "s", "123 fs"),
        (1200, "ps", "1.2 ns"),
        (0.5, "uA", "500 nA"),
        (0.025, "LSB", "0.025 LSB"),
        (float("inf"), "V", "inf V"),
    ],
)
def test_a_quantity_gets_the_prefix_that_suits_it(value, unit, text):
    assert quantity(value, unit) == text


def test_few_digits_need_no_exponent():
    assert quantity(0.256, "V", 2) == "260 mV"


def test_an_axis_gets_a_factor():
    assert prefixed_unit(3e-11, "s") == (1e12, "ps")
