"""A calibration is never worse than none, and every good record is taken."""

import numpy as np
import pytest
from bench_chip import BenchChip, clean_record, ramp, rc_curve, sine
from support import make_spec

from stochadc.model.calibration import apply_calibration, calibrate_indices
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec

SPEC, ENDS, SAMPLES = load_spec("32x32"), (0.05, 0.925), 16384
RAMP = ramp(*ENDS, SAMPLES)
BOTH_CAUSES = "Either the ramp has hum, a curve.*`shifted`.*or the chip is worse than its spec.*`trust_source`"


def gain(chip, volts, **method):
    calibration = calibrate_indices(chip.spec, chip.indices(volts), **method)
    return chip.enob(apply_calibration(chip.spec, calibration)) - chip.enob()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "volts",
    [
        RAMP + 0.026 * sine(-1, 1, SAMPLES, 3),
        RAMP + 0.008 * sine(-1, 1, SAMPLES, 7.3, 1),
        rc_curve(*ENDS, SAMPLES, 1),
        rc_curve(*ENDS, SAMPLES, 0.1),
    ],
    ids=["3% hum", "1% hum", "RC", "slight RC"],
)
def test_a_flawed_ramp_is_refused_with_both_causes(volts, seed):
    with pytest.raises(InputError, match=BOTH_CAUSES):
        gain(BenchChip(SPEC, seed), volts, ramp=ENDS)


def test_a_curve_is_refused_without_end_points_too():
    with pytest.raises(InputError, match=BOTH_CAUSES):
        gain(BenchChip(SPEC, 0), rc_curve(*ENDS, SAMPLES, 0.5), ramp=True)


@pytest.mark.parametrize("cycles", [11, 1021])
@pytest.mark.parametrize("padding", [(150, 0), (0, 400)])
def test_a_sine_that_starts_late_or_stops_early_is_trimmed(cycles, padding):
    chip, notes = BenchChip(SPEC, 1), []
    volts = np.pad(sine(*ENDS, SAMPLES, cycles), padding, constant_values=np.mean(ENDS))
    assert chip.enob() + gain(chip, volts, sine=ENDS, notes=notes) > chip.ideal_enob() - 0.06
    assert "steady only from sample" in notes[0]


def test_a_chip_worse_than_its_spec_has_both_ways_on():
    chip = BenchChip(SPEC, 0, sigma=0.075)
    with pytest.raises(InputError, match=BOTH_CAUSES):
        gain(chip, RAMP, ramp=ENDS)
    assert gain(chip, RAMP, ramp=ENDS, trust_source=True) > 1
    assert gain(BenchChip(load_spec(SPEC, {"offsets.sigma": 0.075}), 0), RAMP, ramp=ENDS) > 1


@pytest.mark.parametrize(("shape", "volts"), [("ramp", RAMP), ("sine", sine(*ENDS, SAMPLES, 67))])
def test_unknown_end_points_come_from_the_whole_table(shape, volts):
    rows = []
    for chip in (BenchChip(SPEC, seed) for seed in range(9)):
        calibration = calibrate_indices(SPEC, chip.indices(volts), **{shape: True})
        plan = apply_calibration(SPEC, calibration)
        assert (calibration.low, calibration.high) == pytest.approx(ENDS, abs=0.01)
        assert chip.enob(plan) > chip.enob() and chip.enob(plan, linear=True) > chip.ideal_enob() - 0.05
        rows.append(chip.enob(plan))
    assert np.median(rows) > 7.3


def test_an_input_of_unknown_ends_must_still_cover_the_range():
    with pytest.raises(InputError, match=r"from about 0.3\d* to .* misses part of the range"):
        gain(BenchChip(SPEC, 0), ramp(0.31, 0.9, SAMPLES), ramp=True)


def test_one_exact_triangle_on_a_single_level():
    chip = BenchChip(make_spec(1, 512), 0)
    assert gain(chip, ramp(-1.6, 1.6, 4096, rise=0.5), ramp=(-1.6, 1.6)) > 2


@pytest.mark.parametrize(
    "spec",
    [make_spec(1, 127), make_spec(16, 8, 0.8), make_spec(63, 1, 0.2), make_spec(32, 4, select="fold"), make_spec(4, 2)],
    ids=["stochastic", "16x8", "flash", "fold", "tiny"],
)
def test_clean_records_of_every_kind_are_taken(spec):
    for seed in range(8):
        chip, volts, method = clean_record(spec, seed)
        assert gain(chip, volts, **method) > -0.05


def test_declared_flaws_widen_what_is_believed():
    bowed = BenchChip(SPEC, 0)
    bowed.thresholds += 0.015 * (1 - np.linspace(-1, 1, 1024) ** 2)
    with pytest.raises(InputError, match=BOTH_CAUSES):
        gain(bowed, RAMP, ramp=ENDS)
    bowed.spec = load_spec(SPEC, {"array.bow": 0.01})
    assert gain(bowed, RAMP, ramp=ENDS) > 3
