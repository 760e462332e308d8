import numpy as np
import pytest
from support import make_plan

from stochadc.model.calibration import calibrate_indices
from stochadc.model.compiler import compile_plan, with_table
from stochadc.model.errors import InputError
from stochadc.model.run_rules import RunRules, RunStatus, ramp_codes
from stochadc.model.self_calibration import integrator, self_calibrate
from stochadc.model.table_port import TablePort, table_entries

LOW, HIGH = -4, 35


@pytest.fixture(scope="module")
def plan():
    return make_plan(32, 32, window=8, calibration="on-chip")


class PlainChip:
    """Sorted thresholds and nothing of the package's: the index is the number of them below the input."""

    def __init__(self, seed, sigma=1.0):
        self.rng = np.random.default_rng(seed)
        self.thresholds = np.sort(np.arange(32).repeat(32) + self.rng.normal(0, sigma, 1024))

    def indices(self, volts):
        return np.searchsorted(self.thresholds, volts)

    def enob(self, plan, *, fitted=False):
        volts = np.linspace(0, 31, 9973)
        error = plan.volts(plan.output.table[self.indices(volts)]) - volts
        error -= np.polynomial.Polynomial.fit(volts, error, 1)(volts) if fitted else 0
        return np.log2(31 / np.sqrt(12 * np.mean(error**2)))


def triangle(low=LOW, high=HIGH, period=11345.6, periods=10, bend=lambda height: height):
    phase = (0.3 + np.arange(int(periods * period)) / period) % 1
    return low + (high - low) * bend(np.abs(2 * phase - 1))


@pytest.mark.parametrize("seed", range(3))
def test_is_within_0_15_bit_of_the_host(plan, seed):
    chip = PlainChip(seed)
    indices = chip.indices(triangle())
    host = chip.enob(with_table(plan, np.array(calibrate_indices(plan.spec, indices, ramp=(LOW, HIGH)).volts)))
    assert host > chip.enob(plan) + 2
    assert chip.enob(self_calibrate(plan, indices, ramp_codes(plan, LOW, HIGH)).plan) > host - 0.15
    assert chip.enob(self_calibrate(plan, indices).plan, fitted=True) > host - 0.15


def test_unknown_ends_give_7_2_bits_and_leave_no_chip_worse(plan):
    chips, volts = [PlainChip(seed) for seed in range(100)], triangle()
    runs = [self_calibrate(plan, chip.indices(volts)) for chip in chips]
    before, after = np.array([(chip.enob(plan), chip.enob(run.plan)) for chip, run in zip(chips, runs, strict=True)]).T
    assert np.median(after) >= 7.2 and (after >= before).all()
    assert sum(run.status == RunStatus.DONE for run in runs) >= 98


@pytest.mark.parametrize(
    ("volts", "ends"),
    [
        (triangle(), (LOW + 0.4, HIGH + 0.4)),
        (triangle(), (LOW - 1, HIGH + 1)),
        (triangle(), (0, 31)),
        (triangle(2.5, 31), (2.5, 31)),
        *(
            (triangle(period=16000.3, bend=bend), ends)
            for bend in (
                lambda height: np.expm1(-0.5 * height) / np.expm1(-0.5),
                lambda height: (1 - np.cos(np.pi * height)) / 2,
                lambda height: height + 0.03 * np.sin(9 * height),
                lambda height: height + 0.015 * np.sin(40 * height),
            )
            for ends in ((LOW, HIGH), None)
        ),
    ],
)
def test_a_source_that_would_make_the_chip_worse_is_refused(plan, volts, ends):
    ramp = ramp_codes(plan, *ends) if ends else (0, 0)
    for chip in map(PlainChip, range(5)):
        run, trusted = (self_calibrate(plan, chip.indices(volts), ramp, trust=trust) for trust in (False, True))
        assert run.status == RunStatus.REFUSED and run.plan is plan
        assert chip.enob(trusted.plan) < chip.enob(plan)


def test_a_chip_far_worse_than_its_spec_can_be_trusted(plan):
    chip, ramp = PlainChip(0, sigma=4.0), ramp_codes(plan, LOW, HIGH)
    indices = chip.indices(triangle(period=20000.3))
    assert self_calibrate(plan, indices, ramp).status == RunStatus.REFUSED
    assert chip.enob(self_calibrate(plan, indices, ramp, trust=True).plan) > 8


@pytest.mark.parametrize("ends", [(LOW, HIGH), None])
def test_learns_from_hits_in_any_order(plan, ends):
    chip, hits = PlainChip(1), 1_000_000
    indices = chip.indices(chip.rng.uniform(LOW, HIGH, 1_400_000))
    run = self_calibrate(plan, indices, ramp_codes(plan, *ends) if ends else (0, 0), hits=hits)
    assert run.bins.sum() == hits and chip.enob(run.plan, fitted=not ends) > 8.3


def test_gathering_counts_every_sample_and_keeps_the_table(plan):
    run = self_calibrate(plan, [0, 1024, 5, 5, 9], hits=4, gather=True)
    assert run.status == RunStatus.DONE and run.plan is plan
    assert {index: count for index, count in enumerate(run.bins) if count} == {0: 1, 5: 2, 1024: 1}


@pytest.mark.parametrize(
    ("source", "settings", "status"),
    [
        ({"period": 64}, {}, RunStatus.TOO_FAST),
        ({}, {"hits": 65535}, RunStatus.TOO_FAST),
        ({"low": 3, "period": 12000}, {}, RunStatus.NOT_COVERED),
        ({"low": 3}, {"hits": 70000}, RunStatus.NOT_COVERED),
        ({"periods": 8}, {}, RunStatus.RUNNING),
        ({"low": 14, "high": 16}, {}, RunStatus.RUNNING),
        ({}, {"hits": 1 << 22}, RunStatus.RUNNING),
        ({}, {"hits": 1 << 23}, RunStatus.REFUSED),
        ({}, {"ramp": (0, 1 << 20), "trust": True}, RunStatus.REFUSED),
        ({}, {"ramp": (-1 << 20, 9), "trust": True}, RunStatus.REFUSED),
    ],
)
def test_an_unfit_run_changes_nothing(plan, source, settings, status):
    run = self_calibrate(plan, PlainChip(0).indices(triangle(**source)), **settings)
    assert run.status == status and run.plan is plan and not run.bins.any()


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
    assert port.clock(revert=True) and not port.loaded and port.entries.tolist() != [0b10000, 6, 7, 0b11111]


def test_a_relative_plan_has_no_table_to_load():
    for function in (table_entries, RunRules.of):
        with pytest.raises(InputError, match="needs backend"):
            function(compile_plan("16x8"))
