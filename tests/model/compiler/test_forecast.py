"""The compiler's quadrature against simulation, above all where the window is too narrow."""

import pytest
from support import make_plan

from stochadc.model.compiler.forecast import Forecast
from stochadc.model.studies import rms_error


@pytest.mark.parametrize("select", ["exact", "fold"])
@pytest.mark.parametrize(
    ("array", "window"), [((32, 32, 1.0), 5), ((64, 1, 3.0), 12), ((40, 4, 0.5), 2), ((300, 2, 12.0), 50)]
)
@pytest.mark.parametrize("backend", [{"weights": "unit"}, {"weight_bits": 3}])
def test_the_forecast_is_near_the_simulated_error(array, window, select, backend):
    plan = make_plan(*array, window=window, select=select, code_bits=16, **backend)
    assert_forecast_holds(plan)


@pytest.mark.parametrize(
    ("array", "window", "keys"),
    [
        ((32, 32, 1.0), 4, {}),
        ((32, 32, 1.0), 5, {"voters": 5}),
        ((8, 16, 1.0), 4, {}),
        ((64, 3, 3.0), 10, {}),
        ((32, 32, 1.0), 4, {"weight_bits": 3}),
        ((16, 64, 0.4), 2, {"weight_bits": 3}),
    ],
)
def test_so_is_that_of_votes(array, window, keys):
    assert_forecast_holds(make_plan(*array, window=window, select="vote", code_bits=16, **keys))


def assert_forecast_holds(plan):
    forecast, window = Forecast.of(plan), plan.window
    error = forecast.absolute_error(window) if plan.absolute else forecast.relative_error(plan.weights[0] * 1.0)
    assert error**0.5 == pytest.approx(rms_error(plan, 30_000, 0).value, rel=0.03)
