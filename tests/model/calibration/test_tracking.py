import numpy as np
import pytest
from bench_chip import BenchChip, live_signal, ramp
from support import make_spec

from stochadc.model.calibration import apply_calibration, calibrate_histogram, calibrate_indices
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec

SPEC, ENDS, SIGMA = load_spec("32x32"), (0.02, 0.95), 0.025


def calibrated(seed, spec=SPEC, ends=ENDS):
    chip = BenchChip(spec, seed)
    return chip, calibrate_indices(spec, chip.indices(ramp(*ends, 32768)), ramp=ends)


def tracked(chip, old, name, seed=0, low=None, high=None):
    volts = np.sort(live_signal(name, low or chip.low, high or chip.high, 1 << 19, seed))
    return calibrate_histogram(chip.spec, np.bincount(chip.indices(volts), minlength=len(old.volts)), track=old)


def enob(chip, calibration):
    return chip.enob(apply_calibration(chip.spec, calibration))


@pytest.mark.parametrize("name", ["noise", "a sine", "two tones"])
def test_most_of_a_drift_is_won_back(name):
    chip, old = calibrated(0)
    fresh = enob(chip, old)
    chip.drift(0.1 * SIGMA)
    drifted = enob(chip, old)
    assert fresh - drifted > 1
    assert enob(chip, tracked(chip, old, name)) - drifted >= 0.6 * (fresh - drifted)


@pytest.mark.parametrize("name", ["DC", "four symbols", "a sine of 64 phases"])
def test_a_rough_signal_changes_nothing(name):
    chip, old = calibrated(1)
    chip.drift(0.1 * SIGMA)
    assert tracked(chip, old, name).volts == old.volts


@pytest.mark.parametrize("name", ["noise", "two tones", "sixteen blurred symbols"])
def test_a_chip_that_has_not_drifted_loses_nothing(name):
    chip, old = calibrated(2)
    assert enob(chip, tracked(chip, old, name)) > enob(chip, old) - 0.01


def test_entries_at_and_beyond_a_sines_peaks_stay():
    chip, old = calibrated(3)
    chip.drift(0.1 * SIGMA)
    before, after = np.array(old.volts), np.array(tracked(chip, old, "a sine", low=0.3, high=0.6).volts)
    assert (after == before)[(before < 0.307) | (before > 0.593)].all()
    assert (after != before)[(before > 0.32) & (before < 0.58)].mean() > 0.9


def test_a_hundred_repeats_do_not_wander():
    chip, calibration = calibrated(0, make_spec(8, 32), (-1, 8))
    chip.drift(0.1)
    volts = ramp(-1, 8, 1 << 17)
    chances, rng = np.bincount(chip.indices(volts), np.exp(-((volts - 3) ** 2) / 8), 257), np.random.default_rng(0)
    enobs = [enob(chip, calibration)]
    for repeat in range(100):
        calibration = calibrate_histogram(
            chip.spec, rng.multinomial(1 << 18, chances / chances.sum()), track=calibration
        )
        if repeat % 33 == 0:
            enobs.append(enob(chip, calibration))
    assert enobs[1] > enobs[0] + 0.5 and min(enobs[2:]) > enobs[1] - 0.03


def test_a_drift_that_goes_back_is_followed_back():
    chip, old = calibrated(4)
    cold, fresh = chip.thresholds, enob(chip, old)
    chip.drift(0.1 * SIGMA)
    warm = tracked(chip, old, "noise")
    chip.thresholds = cold
    assert enob(chip, warm) < fresh - 0.5 < fresh - 0.15 < enob(chip, tracked(chip, warm, "noise", 1))


def test_another_arrays_calibration_is_not_tracked():
    with pytest.raises(InputError, match="was made for 32 levels"):
        calibrate_histogram(make_spec(8, 32), np.ones(257), track=calibrated(0)[1])
