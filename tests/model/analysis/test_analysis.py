import adctoolbox
import numpy as np
import pytest
from capture_support import INPUTS, lines, saved, triangle, written

from stochadc.model import analysis, signals
from stochadc.model.analysis import analyze, analyze_codes
from stochadc.model.errors import InputError
from stochadc.model.fitting import waveform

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
    for module in (analysis, waveform):
        monkeypatch.setattr(module, "OVERVIEW_SAMPLES", 8192)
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
