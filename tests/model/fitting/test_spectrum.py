import adctoolbox
import numpy as np
import pytest

from stochadc.model.errors import InputError
from stochadc.model.fitting.spectrum import fit_sine, measure_tone, sndr_db

SAMPLES = 8192


def tone(cycles, amplitude=1.0, phase=0.3, samples=SAMPLES):
    return amplitude * np.cos(2 * np.pi * cycles * np.arange(samples) / samples + phase)


def noise(rms, seed=0):
    values = np.random.default_rng(seed).standard_normal(SAMPLES)
    return rms * values / values.std()


@pytest.mark.parametrize("bits", [6, 12, 24])
@pytest.mark.parametrize("cycles", [1.3, 3.7, 201, 201.5, 4095.3, 5000.21, 20_001.7])
def test_an_ideal_quantizer(bits, cycles):
    codes = np.floor(2 ** (bits - 1) * tone(cycles) * (1 - 1e-12))
    assert sndr_db(codes) == pytest.approx(6.02 * bits + 1.76, abs=0.3)


@pytest.mark.parametrize("cycles", [2.6, 10.3, 1001, 1777.77, 3500.5, 7001.13])
def test_known_noise_and_harmonics_wherever_they_alias(cycles):
    second, third, rms = 10 ** (-60 / 20), 10 ** (-66 / 20), 10 ** (-70 / 20) / 2**0.5
    result = measure_tone([5 + tone(cycles) + tone(2 * cycles, second, 1) + tone(3 * cycles, third, 2) + noise(rms)])
    # Over very few cycles a harmonic's mean square differs a little from half its amplitude squared.
    expected = [10 * np.log10(1 / (1e-6 + 10**-6.6 + 1e-7)), 70, 10 * np.log10(1e-6 + 10**-6.6), 60, -66]
    found = [result.sndr_db, result.snr_db, result.thd_db, result.sfdr_db, result.harmonics_dbc[3]]
    assert found == pytest.approx(expected, abs=0.15)
    assert result.frequency * SAMPLES == pytest.approx(abs(cycles - SAMPLES * round(cycles / SAMPLES)), abs=1e-3)


@pytest.mark.parametrize(("spur", "dbc"), [(1234.5, 70), (305.2, 70), (SAMPLES / 2, 70 - 10 * np.log10(2))])
def test_a_spur_that_is_no_harmonic(spur, dbc):
    result = measure_tone([tone(301.3) + tone(spur, 10 ** (-70 / 20), 0) + noise(1e-5)])
    assert result.sfdr_db == pytest.approx(dbc, abs=0.1)
    assert result.spur_frequency * SAMPLES == pytest.approx(spur, abs=0.1)


def test_harmonics_that_alias_onto_each_other_count_once():
    result = measure_tone([tone(SAMPLES / 8) + tone(3 * SAMPLES / 8, 1e-3) + noise(1e-6)])
    assert set(result.harmonics_dbc) == {2, 3, 4}
    assert result.thd_db == pytest.approx(-60, abs=0.01)


def test_records_average_their_powers():
    result = measure_tone([tone(99.1) + noise(1e-3), tone(99.1, phase=2) + noise(3e-3, 1)])
    assert result.sndr_db == pytest.approx(10 * np.log10(0.5 / 5e-6), abs=0.02)


@pytest.mark.parametrize("cycles", [127, 1531, 3001])
def test_agreement_with_adctoolbox(cycles):
    volts = tone(cycles, 0.98)
    codes = np.rint(2047 * (volts + 2e-3 * volts**2 - 4e-3 * volts**3 + noise(3e-4)))
    theirs = adctoolbox.analyze_spectrum(
        codes, win_type="boxcar", side_bin=0, max_harmonic=10, nf_method=3, create_plot=False
    )
    ours = measure_tone([codes])
    assert [ours.sndr_db, ours.snr_db, ours.sfdr_db, ours.thd_db, ours.enob] == pytest.approx(
        [theirs[key] for key in ("sndr_dbc", "snr_dbc", "sfdr_dbc", "thd_dbc", "enob")], abs=0.03
    )


def test_the_fit_gives_the_sine_back():
    fit = fit_sine(2 + tone(17.25, 3, 1.1))
    assert [fit.cycles, fit.amplitude, fit.offset, 2 * np.pi * fit.phase] == pytest.approx([17.25, 3, 2, 1.1])


@pytest.mark.parametrize("samples", [np.ones(99), np.arange(5), np.append(np.arange(99), np.nan)])
def test_what_cannot_be_fitted(samples):
    with pytest.raises(InputError):
        fit_sine(samples)
