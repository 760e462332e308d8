import numpy as np
import pytest
from capture_support import hex_text, lines, saved, triangle, written
from support import make_spec

from stochadc.model import golden, signals
from stochadc.model.calibration import apply_calibration, calibrate, calibrate_indices
from stochadc.model.calibration.indices import index_plan, word_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import InputError
from stochadc.model.fitting import overview
from stochadc.model.fitting.spectrum import sndr_db
from stochadc.model.spec.file import load_spec

SPEC = make_spec(32, 32, window=8)
PLAIN, INDEXED = compile_plan(SPEC), index_plan(SPEC)
ENDS = (-2.0, 33.0)
RAMP = signals.ramp(*ENDS, 16384)
# Between the lowest and the highest window centre.
FRESH = signals.uniform(3.5, 27.5, 20_000, seed=9)
CHIP = Chip.draw(PLAIN, 0)


def learn(chip, volts, shape="ramp", ends=ENDS):
    return calibrate_indices(SPEC, word_indices(INDEXED, chip.sample(volts)), **{shape: ends})


def enob(estimates, volts=FRESH):
    return np.log2(np.ptp(volts) / np.sqrt(12 * np.mean((estimates - volts) ** 2)))


def enob_with(plan, chip, volts=FRESH):
    return enob(plan.volts(golden.convert(plan, chip.sample(volts))[0]), volts)


def enob_knowing_thresholds(chip):
    edges = np.sort(chip.thresholds, axis=None)
    above = np.searchsorted(edges, FRESH)
    return enob((edges[above - 1] + edges[above]) / 2)


def test_gain_over_twenty_chips():
    rows = []
    for seed in range(20):
        chip, stuck = Chip.draw(PLAIN, seed), Chip.draw(PLAIN, seed, stuck=0.02)
        after, after_stuck = (enob_with(apply_calibration(SPEC, learn(one, RAMP)), one) for one in (chip, stuck))
        rows.append([after - enob_with(PLAIN, chip), enob_knowing_thresholds(chip) - after, after - after_stuck])
    gain, short_of_ideal, lost_to_stuck = np.median(rows, axis=0)
    assert gain >= 2.3
    assert short_of_ideal <= 0.1
    assert lost_to_stuck <= 0.15


def test_a_stochastic_flash_over_twenty_chips():
    spec, figures = make_spec(1, 2047), []
    plan = index_plan(spec)
    for seed in range(20):
        chip = Chip.draw(plan, seed)
        indices = word_indices(plan, chip.sample(signals.ramp(-1.6, 1.6, 16384)))
        table = apply_calibration(spec, calibrate_indices(spec, indices, ramp=(-1.6, 1.6)))
        words = chip.sample(signals.sine(-1.5, 1.5, 4096, 101.3))
        figures.append([sndr_db(golden.convert(use, words)[0]) for use in (plan, table)])
    before, after = np.median(figures, axis=0)
    assert before < 40 and after >= 53


@pytest.mark.parametrize(
    ("shape", "volts"),
    [
        ("ramp", RAMP[::-1]),
        ("ramp", RAMP[4::8]),
        ("ramp", triangle(*ENDS, 8192, 517, rise=1, phase=0.26)),
        ("ramp", triangle(*ENDS, 8192, 1637, rise=1)),
        ("ramp", triangle(*ENDS, 32768, 1, phase=0.2)),
        ("ramp", triangle(*ENDS, 32768, 3.4)),
        ("ramp", triangle(*ENDS, 32768, 2.6, rise=1)),
        ("ramp", triangle(*ENDS, 32768, 1001, rise=0.8)),
        ("sine", signals.sine(*ENDS, 32768, 2)),
        ("sine", signals.sine(*ENDS, 32768, 10.3, 1)),
        ("sine", signals.sine(*ENDS, 32768, 9876.543)),
        ("sine", signals.sine(*ENDS, 32768, 40_001)),
    ],
)
def test_bench_records_all_reach_the_ideal(shape, volts):
    calibration = learn(CHIP, volts, shape)
    assert enob_with(apply_calibration(SPEC, calibration), CHIP) > enob_knowing_thresholds(CHIP) - 0.05


@pytest.mark.parametrize("cycles", [5.3, 7001.3])
def test_a_record_longer_than_memory_allows(monkeypatch, cycles):
    monkeypatch.setattr(overview, "OVERVIEW_SAMPLES", 32768)
    calibration = learn(CHIP, signals.sine(*ENDS, 150_000, cycles), "sine")
    assert enob_with(apply_calibration(SPEC, calibration), CHIP) > enob_knowing_thresholds(CHIP) - 0.05


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_reported_enob_is_what_fresh_inputs_give(noise):
    chip, volts = Chip.draw(PLAIN, 1, noise=noise), signals.uniform(0, 31, 50_000)
    calibration = learn(chip, RAMP)
    table = apply_calibration(SPEC, calibration)
    assert calibration.enob_after == pytest.approx(enob_with(table, chip, volts), abs=0.05)
    # Before, gain and offset are fitted away, which can only help.
    assert 0 <= calibration.enob_before - enob_with(INDEXED, chip, volts) + 0.02 < 0.5


def test_the_cells_tell_a_quiet_chips_error_with_either_table():
    calibration, volts = learn(CHIP, RAMP), signals.ramp(0, 31, 50_001)
    for plan in (INDEXED, apply_calibration(SPEC, calibration)):
        errors = plan.volts(golden.convert(plan, CHIP.sample(volts))[0]) - volts
        assert calibration.mean_square_error(plan) == pytest.approx(np.mean(errors**2), rel=0.02)


def test_inputs_beyond_the_calibrated_sweep_still_clip():
    table = apply_calibration(SPEC, learn(CHIP, signals.ramp(0, 31, 16384), ends=(0, 31)))
    codes, clipped = golden.convert(table, CHIP.sample([-1, 15, 32]))
    assert (codes[0], codes[2], clipped.tolist()) == (0, table.max_code, [True, False, True])


@pytest.mark.parametrize(
    ("shape", "volts", "ends", "message"),
    [
        ("sine", signals.sine(*ENDS, 32768, 512), ENDS, "too few distinct phases.*1/64 of the sample rate"),
        ("sine", signals.sine(*ENDS, 32768, 512.004), ENDS, "too few distinct phases"),
        ("ramp", triangle(*ENDS, 32768, 128), ENDS, "too few distinct phases.*1/256"),
        ("ramp", RAMP[::32], ENDS, r"too short: its 512 usable samples.*record 4096 samples"),
        ("sine", signals.sine(*ENDS, 32768, 1.3), ENDS, "needs at least 2"),
        ("ramp", signals.ramp(5, 33, 16384), (5, 33), "misses part of the range, 0 to 31 V"),
        ("ramp", RAMP[:12000], ENDS, "misses part of the sweep"),
        ("sine", signals.sine(5, 26, 32768, 11), ENDS, "misses part of the sweep"),
        ("ramp", np.append(np.full(1000, 0.0), signals.ramp(0, 31, 16384)), (0, 31), "rests or clips"),
        ("ramp", triangle(*ENDS, 32768, 0.6), ENDS, "not steady"),
        ("ramp", triangle(*ENDS, 32768, 1.3), ENDS, "not steady"),
        ("ramp", signals.sine(*ENDS, 32768, 11), ENDS, "though a sine fits it much better"),
        ("sine", triangle(*ENDS, 32768, 11), ENDS, "though a ramp fits it much better"),
        ("ramp", signals.uniform(*ENDS, 16384), ENDS, "neither"),
        ("ramp", np.full(16384, 3.0), ENDS, "every sample is the same"),
        ("ramp", RAMP, (33, -2), "the lowest and then the highest"),
        ("ramp", RAMP, (np.nan, 33), "the lowest and then the highest"),
    ],
)
def test_records_that_would_spoil_the_table(shape, volts, ends, message):
    with pytest.raises(InputError, match=message):
        learn(CHIP, volts, shape, ends)


def test_bits_and_raw_indices_give_the_same_table(tmp_path):
    words, expected = CHIP.sample(RAMP), learn(CHIP, RAMP)
    raw = load_spec(SPEC, {"backend.output": "index"})
    indices, _ = golden.convert(compile_plan(raw), words)
    for spec, make in [
        (SPEC, lambda: written(tmp_path, hex_text(words))),
        (raw, lambda: saved(tmp_path, words)),
        (SPEC, lambda: saved(tmp_path, indices)),
        (SPEC, lambda: written(tmp_path, lines(indices, "index"))),
        (raw, lambda: written(tmp_path, lines(indices, "code"))),
        (raw, lambda: written(tmp_path, lines(f"{index:03x}" for index in indices))),
    ]:
        assert calibrate(spec, make(), ramp=ENDS) == expected


def test_codes_calibrate_only_where_they_tell_the_index(tmp_path):
    spec = load_spec(SPEC, {"backend.calibration": "table"})
    path = written(tmp_path, lines(golden.convert(compile_plan(spec), CHIP.sample(RAMP))[0], "code"))
    table = apply_calibration(spec, calibrate(spec, path, ramp=ENDS))
    assert enob_with(table, CHIP) > enob_knowing_thresholds(CHIP) - 0.05
    with pytest.raises(InputError, match=r'do not tell its index.*output = "index"'):
        calibrate(SPEC, path, ramp=ENDS)
    with pytest.raises(InputError, match="not in this spec's uncalibrated table"):
        calibrate(spec, written(tmp_path, lines(golden.convert(table, CHIP.sample(RAMP))[0], "code")), ramp=ENDS)
    with pytest.raises(InputError, match=r"sample 1 .*2000 is not an index"):
        calibrate(spec, written(tmp_path, "index\n5\n2000\n"), ramp=ENDS)


def test_a_small_gain_error_is_corrected_and_said(tmp_path):
    notes = []
    calibration = calibrate(SPEC, saved(tmp_path, CHIP.sample(RAMP * 1.03)), ramp=ENDS, notes=notes)
    table = apply_calibration(SPEC, calibration)
    assert enob(table.volts(golden.convert(table, CHIP.sample(FRESH * 1.03))[0])) > 8
    assert "further than offsets explain" in notes[0]
    assert calibration.correction.gain == pytest.approx(1 / 1.03 - 1, abs=calibration.correction.gain_explained)
    assert calibration.correction.offset == pytest.approx(-0.03 * 15.5, abs=calibration.correction.offset_explained)


@pytest.mark.parametrize(("levels", "redundancy", "sigma"), [(1, 8, 1), (4, 2, 1), (4, 16, 0.03), (40, 1, 0.3)])
def test_small_and_sparse_arrays_are_never_made_worse(levels, redundancy, sigma):
    spec = make_spec(levels, redundancy, sigma)
    plan = index_plan(spec)
    low, high = plan.ladder.low, plan.ladder.high
    ends, volts = (low - (high - low) / 4, high + (high - low) / 4), signals.ramp(low, high, 2001)
    for seed in range(8):
        chip = Chip.draw(plan, seed)
        indices = word_indices(plan, chip.sample(signals.sine(*ends, 8192, 11)))
        table = apply_calibration(spec, calibrate_indices(spec, indices, sine=ends))
        assert enob_with(table, chip, volts) > enob_with(plan, chip, volts) - 0.01
