import numpy as np
import pytest

from stochadc.model.formats.spelled_numbers import parse_number, parse_numbers


@pytest.mark.parametrize(
    "text", ["0.00891", "8.91e-3", "8.91E-03", "0,00891", "8.91m", "8,91 mV", "8910u", "8910 µV", "+.00891", "８.９１m"]
)
def test_spellings_of_one_number(text):
    assert parse_number(text) == 0.00891


@pytest.mark.parametrize("text", ["12,345.5", "12.345,5", "12'345.5", "12\u202f345,5", "12.3455k", "0.0123455Meg"])
def test_large_numbers(text):
    assert parse_number(text) == 12345.5


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1M", "1_0", "about 3", "1,2,3", "0x10", "3 apples"])
def test_what_is_not_a_number(text):
    assert parse_number(text) is None


@pytest.mark.parametrize("form", ["{:.9f}", "{:.14f}", "{:.17f}", "{:07.0f}", "{:#.0f}", "{:+.3f}", "{:.4e}", "{:g}"])
@pytest.mark.parametrize("mark", ".,")
def test_a_column_gives_the_nearest_float_to_each_cell(form, mark):
    cells = [form.format(value) for value in np.random.default_rng(0).uniform(1, 9, 200)]
    assert parse_numbers(np.array([cell.replace(".", mark) for cell in cells], "S24")).tolist() == list(
        map(float, cells)
    )
