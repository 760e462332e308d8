import numpy as np
import pytest
from bench_chip import BenchChip, ramp, rc_curve, sine
from capture_support import lines, saved, written

from stochadc.model.calibration import apply_calibration, calibrate, calibrate_by_stepping
from stochadc.model.compiler import compile_plan
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec
from stochadc.model.words import pack

PRUNED = {"backend.calibration": "prune", "backend.window": None}
SPEC, SMALL = load_spec("32x32", PRUNED | {"backend.keep": 255}), load_spec("16x8", PRUNED | {"backend.keep": 31})
ENDS = (0.0, 0.975)


def test_255_of_32_by_32_give_7_65_bits(tmp_path):
    enobs = []
    for chip in (BenchChip(SPEC, seed) for seed in range(5)):
        calibration = calibrate(SPEC, saved(tmp_path, pack(chip.bits(ramp(*ENDS, 4096)))), ramp=ENDS)
        enobs.append(chip.enob(apply_calibration(SPEC, calibration)))
        assert calibration.enob_after == pytest.approx(enobs[-1], abs=0.05)
        assert calibration.enob_before == pytest.approx(chip.enob(compile_plan(SPEC)), abs=0.05)
    assert np.median(enobs) >= 7.65


def faulty_chip(folder):
    """A chip with dead comparators, and a noisy one among those that would otherwise be kept."""
    chip, volts = BenchChip(SMALL, 1, stuck=0.05), ramp(*ENDS, 4096)
    noisy = calibrate(SMALL, saved(folder, chip.bits(volts)), ramp=ENDS).kept[15]

    def bits(volts):
        bits = chip.bits(volts)
        bits[:, noisy] = chip.rng.normal(volts, 0.04) >= chip.thresholds[noisy]
        return bits

    return chip, bits, {noisy, *np.flatnonzero(np.isinf(chip.thresholds)).tolist()}


@pytest.mark.parametrize(
    ("volts", "method"),
    [(ramp(*ENDS, 4096), {"ramp": ENDS}), (sine(*ENDS, 4096, 67), {"sine": ENDS}), (ramp(*ENDS, 4096), {"ramp": True})],
)
def test_dead_and_noisy_comparators_are_dropped_whatever_the_wiring(tmp_path, volts, method):
    chip, bits, faulty = faulty_chip(tmp_path)
    wired = load_spec(SMALL, {"array.inverted": True, "array.reversed": True})
    calibration = calibrate(wired, saved(tmp_path, ~bits(volts)[:, ::-1]), **method)
    assert len(faulty) > 3 and faulty <= set(calibration.dropped) and not faulty & set(calibration.kept)
    mask = apply_calibration(wired, calibration).output.mask
    assert chip.enob(with_mask(compile_plan(SMALL), mask), linear=True) > 4.75


def test_stepping_the_mask_finds_what_the_bits_show(tmp_path):
    _, bits, faulty = faulty_chip(tmp_path)
    volts, masks = ramp(*ENDS, 2048), []

    def record(mask):
        masks.append(mask)
        return bits(volts)[:, mask.ravel()].sum(axis=1)

    stepped = calibrate_by_stepping(SMALL, record, ramp=ENDS)
    assert stepped.kept == calibrate(SMALL, saved(tmp_path, bits(volts)), ramp=ENDS).kept
    assert faulty <= set(stepped.dropped) and len(masks) < 100


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (lambda chip, mask: chip.bits(ramp(*ENDS, 512)).sum(axis=1), "must load the mask first"),
        (lambda chip, mask: np.zeros(512), "only 0 comparators switch"),
        (lambda chip, mask: np.zeros(20), "at least 78"),
        (
            lambda chip, mask: chip.bits(ramp(*ENDS, 512) + chip.rng.normal(0, 0.02))[:, mask.ravel()].sum(axis=1),
            "differ by .* between sweeps",
        ),
        (lambda chip, mask: chip.bits(rc_curve(*ENDS, 512, 1))[:, mask.ravel()].sum(axis=1), "hum, a curve"),
    ],
)
def test_stepping_refuses_records_that_cannot_be_right(record, message):
    chip = BenchChip(SMALL, 0)
    with pytest.raises(InputError, match=message):
        calibrate_by_stepping(SMALL, lambda mask: record(chip, mask), ramp=ENDS)


def test_a_mask_needs_the_bits_of_a_clean_ramp_or_sine(tmp_path):
    curved = saved(tmp_path, BenchChip(SMALL, 0).bits(rc_curve(*ENDS, 4096, 1)))
    with pytest.raises(InputError, match="hum, a curve"):
        calibrate(SMALL, curved, ramp=ENDS)
    with pytest.raises(InputError, match="needs `ramp` or `sine`"):
        calibrate(SMALL, curved, uniform=ENDS)
    with pytest.raises(InputError, match="use calibrate_by_stepping"):
        calibrate(SMALL, written(tmp_path, lines(np.arange(3200) // 100, "code")), ramp=ENDS)
