"""Calibration without a precision source: two shifted records, and an even spread."""

import numpy as np
import pytest
from bench_chip import BenchChip, ramp, rc_curve, sine

from stochadc.model.calibration import apply_calibration, calibrate_histogram, calibrate_indices
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec

SPEC, ENDS, SAMPLES = load_spec("32x32"), (0.02, 0.9), 32768
CHIP = BenchChip(SPEC, 2)
CURVE = rc_curve(*ENDS, SAMPLES, 3)


def shifted(chip, first, second):
    return apply_calibration(SPEC, calibrate_indices(SPEC, chip.indices(first), shifted=chip.indices(second)))


@pytest.mark.parametrize("noise", [0, 0.00075])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (CURVE, CURVE + 0.05),
        (CURVE + 0.07, CURVE + 0.04),
        (rc_curve(0.1, 0.835, SAMPLES, 2), rc_curve(0.14, 0.875, SAMPLES, 2)),
        (sine(*ENDS, SAMPLES, 3.3, 0, -40), sine(*ENDS, SAMPLES, 3.3, 2, -40) + 0.05),
        (sine(*ENDS, SAMPLES, 1021, 0, -40), sine(*ENDS, SAMPLES, 1021, 1, -40) + 0.05),
    ],
    ids=["RC", "downwards", "no overdrive", "slow impure sine", "fast impure sine"],
)
def test_shifted_records_match_a_perfect_ramp(first, second, noise):
    chip = BenchChip(SPEC, 3, noise=noise)
    perfect = apply_calibration(SPEC, calibrate_indices(SPEC, chip.indices(ramp(*ENDS, SAMPLES)), ramp=ENDS))
    plan = shifted(chip, first, second)
    assert chip.enob(plan, linear=True) > chip.enob(perfect, linear=True) - 0.15
    assert chip.enob(plan) > chip.enob() + 0.5


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (CURVE, CURVE, "is too small; shift by about 80 mV"),
        (CURVE, CURVE + 0.002, r"about 2.\d mV, is too small"),
        (CURVE[::64], CURVE[::64] + 0.005, "too small or too large for records of this length"),
        (CURVE, 1.02 * CURVE + 0.05, "the source changed"),
        (CURVE, rc_curve(*ENDS, SAMPLES, 3.5) + 0.05, "the source changed"),
        (CURVE, sine(*ENDS, SAMPLES, 11) + 0.05, "the source changed"),
        (CURVE / 2 + 0.2, CURVE / 2 + 0.25, "misses part of the range"),
        (CURVE / 3, CURVE / 3 + 0.6, "cross only 0 thresholds"),
        (CURVE, 0 * CURVE + 0.5, "every sample of it is the same"),
    ],
)
def test_shifted_records_that_are_refused(first, second, message):
    with pytest.raises(InputError, match=message):
        shifted(CHIP, first, second)


def test_an_even_spread_in_any_order_gives_the_ramps_table():
    indices = CHIP.indices(ramp(*ENDS, 65536))
    shuffled = calibrate_indices(SPEC, np.random.default_rng(0).permutation(indices), uniform=ENDS)
    assert shuffled.volts == pytest.approx(calibrate_indices(SPEC, indices, ramp=ENDS).volts)
    assert shuffled == calibrate_histogram(SPEC, np.bincount(indices, minlength=1025), uniform=ENDS)


def random_hits(chip, hits, seed, tilt=0.0):
    """The histogram of so many random inputs, whose density rises by `tilt` from one end to the other."""
    inputs = ramp(*ENDS, 1 << 17)
    chances = np.bincount(chip.indices(inputs), 1 + tilt * ramp(0, 1, len(inputs)), 1025)
    return np.random.default_rng(seed).multinomial(hits, chances / chances.sum())


def test_many_random_hits_come_near_the_ideal_and_say_how_near():
    calibration = calibrate_histogram(SPEC, random_hits(CHIP, 4_000_000, 0), uniform=ENDS)
    true = CHIP.enob(apply_calibration(SPEC, calibration))
    assert true > CHIP.ideal_enob() - 0.15 and calibration.enob_after == pytest.approx(true, abs=0.1)


def test_few_random_hits_are_refused_or_still_gain():
    gains, refusals = [], set()
    for seed, hits in enumerate([1000, 4000, 16_000, 64_000] * 4):
        chip = BenchChip(SPEC, seed)
        try:
            plan = apply_calibration(SPEC, calibrate_histogram(SPEC, random_hits(chip, hits, seed), uniform=ENDS))
            gains.append(chip.enob(plan) - chip.enob())
        except InputError as error:
            assert "too few to beat the built-in table" in str(error)
            refusals.add(hits)
    assert min(gains) > 0 and len(gains) >= 4 and {1000, 4000} <= refusals


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (random_hits(CHIP, 1_000_000, 0, tilt=0.15), "not spread evenly.*worse than its spec"),
        (np.zeros(1025), "no samples"),
        (np.arange(1025) == 7, "every sample is the same"),
        (np.ones(1024), "1025 whole numbers"),
        (np.full(1025, -1), "none negative"),
    ],
)
def test_histograms_that_are_refused(counts, message):
    with pytest.raises(InputError, match=message):
        calibrate_histogram(SPEC, counts, uniform=ENDS)


@pytest.mark.parametrize("methods", [{}, {"ramp": True, "uniform": ENDS}, {"shifted": [1], "sine": ENDS}])
def test_exactly_one_method_is_needed(methods):
    with pytest.raises(InputError, match="exactly one of `ramp`, `sine`, `shifted`, `uniform` or `track`"):
        calibrate_indices(SPEC, [1, 2], **methods)
