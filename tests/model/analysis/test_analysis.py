from pathlib import Path

import adctoolbox
import numpy as np
import pytest
from capture_support import INPUTS, lines, saved, triangle, written

from stochadc.model import signals
from stochadc.model.analysis import analyze, analyze_codes
from stochadc.model.errors import InputError
from stochadc.model.fitting import overview

# A 7-bit converter with a bow, random widths and one missing code; code k lies from EDGES[k - 1] to EDGES[k].
WIDTHS = np.random.default_rng(0).uniform(0.6, 1.4, 126) + np.linspace(-0.1, 0.1, 126)
WIDTHS[39] = 0
WIDTHS /= WIDTHS.mean()
EDGES = np.append(0, WIDTHS.cumsum())


def converted(volts):
    return np.searchsorted(EDGES, volts, side="right")


def ideal(bits, cycles, samples=4096, fill=1.0, phase=0.0):
    half = 2 ** (bits - 1)
    return np.floor(half + (half - 1e-9) * fill * signals.sine(-1, 1, samples, cycles, phase)).astype(int)


def test_a_tone_between_bins():
    figures = analyze(INPUTS / "tone_off_bin.csv").figures()
    assert figures["sndr_db"] == pytest.approx(74.0, abs=0.3)
    assert figures["dnl"] is None


def test_a_ramp_with_a_missing_code():
    figures = analyze(INPUTS / "ramp_missing_code.csv").figures()
    expected = {code: {9: -1, 10: 1}.get(code, 0) for code in range(1, 15)}
    assert dict(zip(figures["codes"], figures["dnl"], strict=True)) == pytest.approx(expected)
    assert figures["missing_codes"].tolist() == [9]
    assert figures["sndr_db"] is None


@pytest.mark.parametrize(
    ("shape", "volts"),
    [
        ("ramp", signals.ramp(-5, 131, 30_000)),
        ("ramp", signals.ramp(160, -50, 30_000)),
        ("ramp", triangle(-5, 131, 60_000, 1, phase=0.3)),
        ("ramp", triangle(-5, 131, 60_000, 3.4)),
        ("ramp", triangle(-60, 190, 90_000, 3.4)),
        ("ramp", triangle(-5, 131, 60_000, 2.7, rise=1)),
        ("sine", signals.sine(-5, 131, 60_000, 10.3)),
        ("sine", signals.sine(-30, 140, 60_000, 41_234.56)),
    ],
)
def test_inl_and_dnl_of_a_known_converter(shape, volts):
    result = analyze_codes(converted(volts))
    assert result.stimulus.shape == shape
    assert result.linearity.dnl == pytest.approx(WIDTHS - 1, abs=0.03)
    assert result.linearity.inl == pytest.approx(EDGES[1:] - np.arange(1, 127), abs=0.03)
    assert result.linearity.missing_codes.tolist() == [40]


def test_noise_and_glitches_do_not_hide_a_ramp():
    rng = np.random.default_rng(1)
    codes = converted(triangle(-9, 135, 200_000, 2.5) + rng.normal(0, 1, 200_000))
    codes[rng.choice(len(codes), 5)] = 0
    assert analyze_codes(codes).linearity.dnl == pytest.approx(WIDTHS - 1, abs=0.12)


def test_dnl_agrees_with_adctoolbox():
    codes = converted(signals.sine(-2, 128, 65536, 1021))
    theirs = adctoolbox.analyze_inl_from_sine(codes, num_bits=7, clip_percent=0, create_plot=False)
    ours = analyze_codes(codes).linearity
    # It spreads the 126 inner codes over 128 LSB.
    assert ours.dnl == pytest.approx(theirs["dnl"] * 126 / 128, abs=0.02)


def test_enob_to_full_scale_needs_the_width():
    codes = ideal(12, 201.1, fill=0.25)
    assert analyze_codes(codes).figures()["enob_full_scale"] is None
    figures = analyze_codes(codes, bits=12).figures()
    assert [figures[key] for key in ("enob", "enob_full_scale", "amplitude_dbfs")] == pytest.approx(
        [10, 12, -12.04], abs=0.03
    )
    with pytest.raises(InputError, match="`bits` 8"):
        analyze_codes(codes, bits=8)


def test_records_side_by_side(tmp_path):
    first, second = ideal(8, 101.3), ideal(8, 101.3, phase=2)
    rows = (
        f"{row},{one},{other if row < 3000 else ''}" for row, (one, other) in enumerate(zip(first, second, strict=True))
    )
    path = written(tmp_path, lines(rows, "sample,run 1,run 2"))
    with pytest.raises(InputError, match=r"several columns fit.*`all_columns`"):
        analyze(path)
    result = analyze(path, all_columns=True)
    assert (result.records, result.samples) == (2, 7096)
    assert result.tone.enob == pytest.approx(8, abs=0.04)


@pytest.mark.parametrize("cycles", [3.3, 1900.7])
def test_twos_complement_is_recognised_and_said(cycles):
    notes = []
    result = analyze_codes((ideal(10, cycles, fill=0.9) - 512) % 1024, notes=notes)
    assert result.tone.enob == pytest.approx(10 + np.log2(0.9), abs=0.04)
    assert "10-bit two's complement" in notes[0]


@pytest.mark.parametrize("cycles", [4.3, 12_345.6])
def test_a_record_longer_than_memory_allows(monkeypatch, cycles):
    monkeypatch.setattr(overview, "OVERVIEW_SAMPLES", 8192)
    figures = analyze_codes(ideal(8, cycles, 70_001)).figures()
    assert figures["enob"] == pytest.approx(8, abs=0.03)
    assert figures["frequency"] * 70_001 == pytest.approx(cycles, abs=0.01)
    assert max(-figures["dnl_min"], figures["dnl_max"]) < 0.05


def test_clipping_is_pointed_out():
    clipped, clean = [], []
    analyze_codes(np.clip(ideal(10, 67, fill=1.02), 0, 1023), notes=clipped)
    analyze_codes(ideal(10, 67), notes=clean)
    assert ["clipped" in " ".join(notes) for notes in (clipped, clean)] == [True, False]


def test_volts_have_no_linearity(tmp_path):
    notes = []
    result = analyze(saved(tmp_path, ideal(10, 67) * 1e-3), notes=notes)
    assert result.tone.enob == pytest.approx(10, abs=0.03)
    assert result.linearity is None and "whole codes" in notes[0]


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        (np.full(100, 7), "every sample is the same"),
        (np.arange(9), "too short"),
        (np.random.default_rng(0).integers(0, 256, 4096), "neither a sine"),
        (converted(triangle(-5, 131, 30_000, 0.6)), "not steady"),
        ([ideal(8, 11), np.arange(4096) // 16], "some records are sines"),
    ],
)
def test_records_that_cannot_be_measured(codes, message):
    with pytest.raises(InputError, match=message):
        analyze_codes(codes)


STORED = Path(__file__).with_name("inputs")


def noisy(volts, rms, seed=0):
    return np.floor(volts + np.random.default_rng(seed).normal(0, rms, len(volts)))


@pytest.mark.parametrize("rms", [0.3, 1, 3])
@pytest.mark.parametrize(
    "volts", [signals.sine(18, 238, 1 << 18, 1021), triangle(18, 238, 1 << 18, 7)], ids=["sine", "ramp"]
)
def test_noise_at_the_inputs_ends_is_no_nonlinearity(volts, rms):
    result = analyze(noisy(volts, rms))
    linearity = result.linearity
    assert np.abs(linearity.inl).max() < 0.2 and np.abs(linearity.dnl).max() < 0.15
    assert len(linearity.codes) >= 216 - 7 * rms and not len(result.sparkle)
    assert np.std(linearity.inl_best_fit) == pytest.approx(linearity.sampling_error, rel=0.35)


def test_noise_does_not_make_codes_missing_in_a_short_record():
    notes = []
    assert analyze(noisy(signals.sine(18, 238, 1024, 101), 1), notes=notes).linearity is None
    assert "noise would leave codes empty" in notes[0]


@pytest.mark.parametrize(
    "volts", [signals.sine(28, 228, 16384, 67), signals.ramp(28, 228, 16384), triangle(-9, 265, 16384, 3)]
)
@pytest.mark.parametrize(("time", "code"), [(61, 255), (5000, 0), (9000, 255), (12_345, 100), (777, 60_000)])
def test_a_wild_sample_is_reported_and_leaves_inl_alone(volts, time, code):
    codes = np.clip(np.floor(volts), 0, 255)
    codes[time] = code
    figures = analyze(codes).figures()
    assert figures["sparkle"].tolist() == [time]
    assert figures["inl_max"] < 0.1 and not len(figures["missing_codes"])


def test_sparkle_is_found_all_through_a_long_record(monkeypatch):
    monkeypatch.setattr(overview, "OVERVIEW_SAMPLES", 8192)
    for cycles in (3.3, 1234.5):
        codes = ideal(8, cycles, 50_000, fill=0.8)
        codes[[10, 30_001, 49_990]] ^= 64
        assert analyze(codes).sparkle.tolist() == [10, 30_001, 49_990]


def test_a_short_record_gives_a_transforms_figures():
    tone = analyze(STORED / "cap-short-64-7.txt").tone
    assert [tone.sndr_db, tone.snr_db, tone.thd_db] == pytest.approx([25.81, 26.95, -32.18], abs=0.01)


@pytest.mark.parametrize(("samples", "cycles"), [(16, 3), (32, 5.3), (64, 7), (100, 13.7), (256, 19)])
def test_noise_and_distortion_add_up(samples, cycles):
    tone = analyze(ideal(6, cycles, samples, fill=0.97, phase=1)).tone
    assert 10 ** (-tone.snr_db / 10) + 10 ** (tone.thd_db / 10) == pytest.approx(10 ** (-tone.sndr_db / 10))


@pytest.mark.parametrize("stated", [None, True, (0, 1)])
def test_a_fast_sawtooth_is_a_ramp(stated):
    figures = analyze(STORED / "cap-fast-sawtooth.txt", ramp=stated).figures()
    assert (figures["signal"], figures["inl_max"]) == ("ramp", pytest.approx(0, abs=0.01))


@pytest.mark.parametrize("rise", [0, 0.5, 0.8, 1])
@pytest.mark.parametrize("periods", [701, 2345.67, 6007])
def test_fast_ramps_of_a_known_converter(rise, periods):
    result = analyze(converted(triangle(-5, 141, 16384, periods, rise=rise, phase=0.3)))
    assert result.stimulus.shape == "ramp" and not len(result.sparkle)
    assert result.linearity.dnl == pytest.approx(WIDTHS - 1, abs=0.1)


def test_a_stated_shape_stands_and_a_doubt_is_said():
    notes = []
    assert analyze(np.floor(triangle(0, 64, 8192, 11)), sine=True, notes=notes).stimulus.shape == "sine"
    assert "as stated, though a ramp fits it much better" in notes[0]


def test_a_result_in_a_notebook():
    result = analyze(ideal(8, 67)[:, None])
    assert repr(result).startswith("<Analysis of 4096 samples of a sine. Tone: SNDR 49.") and len(repr(result)) < 200
    assert [axes.get_ylabel()[:3] for axes in result.plot().axes] == ["pow", "DNL", "INL"]
