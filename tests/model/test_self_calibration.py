import numpy as np
import pytest
from support import make_plan

from stochadc.model import golden, signals
from stochadc.model.calibration import calibrate_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan, with_table
from stochadc.model.errors import InputError
from stochadc.model.run_rules import RunRules, RunStatus, ramp_codes
from stochadc.model.self_calibration import integrator, self_calibrate
from stochadc.model.table_port import TablePort, table_entries


@pytest.fixture(scope="module")
def plan():
    return make_plan(32, 32, window=8, calibration="on-chip")


def triangle(plan, chip, low, high, period=12345.6, periods=10):
    phase = (0.3 + np.arange(int(periods * period)) / period) % 1
    return golden.trace(plan, chip.sample(low + (high - low) * np.abs(2 * phase - 1))).index


def enob(plan, chip, *, fitted=False):
    volts = signals.uniform(0, 31, 20000)
    error = plan.volts(golden.convert(plan, chip.sample(volts))[0]) - volts
    error -= fitted * np.polynomial.Polynomial.fit(volts, error, 1)(volts)
    return np.log2(31 / np.sqrt(12 * np.mean(error**2)))


@pytest.mark.parametrize("seed", range(3))
def test_is_within_0_15_bit_of_the_host(plan, seed):
    chip = Chip.draw(plan, seed)
    indices = triangle(plan, chip, -4, 35)
    host = enob(with_table(plan, np.array(calibrate_indices(plan.spec, indices, ramp=(-4, 35)).volts)), chip)
    assert host > enob(plan, chip) + 2
    assert enob(self_calibrate(plan, indices, ramp_codes(plan, -4, 35)).plan, chip) > host - 0.15
    unknown_ends = self_calibrate(plan, indices).plan
    assert enob(unknown_ends, chip, fitted=True) > host - 0.15
    assert enob(unknown_ends, chip) > enob(plan, chip) - 0.5


@pytest.mark.parametrize(
    ("ramp", "status"),
    [
        ({"low": -4, "high": 35, "period": 64}, RunStatus.TOO_FAST),
        ({"low": 3, "high": 35}, RunStatus.NOT_COVERED),
        ({"low": -4, "high": 35, "periods": 8}, RunStatus.RUNNING),
        ({"low": 14, "high": 16}, RunStatus.RUNNING),
    ],
)
def test_an_unfit_ramp_changes_nothing(plan, ramp, status):
    run = self_calibrate(plan, triangle(plan, Chip.draw(plan), **ramp))
    assert run.status == status and run.plan is plan


def test_integrator_on_a_known_histogram():
    plan = make_plan(4, 2, 0.4, calibration="on-chip", code_bits=6)
    learned = integrator(plan, RunRules.of(plan), np.array([0, 0, 2, 10, 0, 40, 40, 8, 0]), (-4, 100))
    assert learned.output.table.tolist() == [0, 0, 0, 3, 8, 28, 63, 63, 63]
    assert learned.output.clips.tolist() == [1, 1, 1, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("ends", [(31, 0), (0, 0), (-70, 31), (0, 130), (0, float("nan"))])
def test_a_ramp_that_the_ports_cannot_hold_is_refused(plan, ends):
    with pytest.raises(InputError, match="a ramp from"):
        ramp_codes(plan, *ends)


def test_table_port_keeps_its_ends_and_takes_only_whole_tables():
    port = TablePort(make_plan(1, 3, calibration="table", code_bits=4))
    assert not any(port.clock(start=entry == 5, entry=entry, commit=True) for entry in (5, 6, 7))
    assert port.clock(entry=8, commit=True) and not port.clock(commit=True)
    assert port.entries.tolist() == [0b10000, 6, 7, 0b11111]


def test_a_relative_plan_has_no_table_to_load():
    for function in (table_entries, RunRules.of):
        with pytest.raises(InputError, match="needs backend"):
            function(compile_plan("16x8"))
