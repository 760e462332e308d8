"""Fits to Monte Carlo runs, against the laws that the runs were drawn from."""

from pathlib import Path

import numpy as np
import pytest
from support import make_spec

from stochadc.model.errors import InputError
from stochadc.model.formats.samples import Samples
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.measured import measured_drift, measured_laws

REFERENCES = np.linspace(0.7, 1.5, 9)
FLAT = np.zeros(9), np.full(9, 0.027)
BENT = np.linspace(-0.001, -0.007, 9), 0.026 + 0.05 * (REFERENCES - 1.1) ** 2


def sweep(rng, truth, runs, alike=0.0):
    """`[references, runs]`. `alike` is the share of each run's variance that it has at every reference."""
    scores = alike**0.5 * rng.normal(size=runs) + (1 - alike) ** 0.5 * rng.normal(size=(9, runs))
    return truth[0][:, None] + truth[1][:, None] * scores


def fit(offsets):
    samples = Samples(Path("mc.csv"), offsets.ravel(), reference=np.repeat(REFERENCES, offsets.shape[1]))
    return measured_laws(samples, "normal")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_sampling_noise_is_not_taken_for_a_bend():
    rng = np.random.default_rng(0)
    fits = [fit(sweep(rng, FLAT, 100)) for _ in range(30)]
    assert rms([found.means for found in fits]) < 0.5 * 0.027 / 100**0.5
    assert rms([found.sigmas / 0.027 - 1 for found in fits]) < 0.5 / 200**0.5


def test_a_real_bend_is_followed():
    found = fit(sweep(np.random.default_rng(0), BENT, 5000))
    assert found.means == pytest.approx(BENT[0], abs=0.0008)
    assert found.sigmas == pytest.approx(BENT[1], rel=0.025)


@pytest.mark.parametrize("truth", [FLAT, BENT])
@pytest.mark.parametrize("alike", [0.0, 0.95])
def test_the_stated_error_is_near_the_true_one(truth, alike):
    rng = np.random.default_rng(0)
    fits = [fit(sweep(rng, truth, 200, alike)) for _ in range(40)]
    true = rms([found.means - truth[0] for found in fits]), rms([np.log(found.sigmas / truth[1]) for found in fits])
    stated = [
        rms([np.linalg.norm(getattr(found, modes), axis=0) for found in fits]) / 200**0.5
        for modes in ("mean_modes", "sigma_modes")
    ]
    assert all(0.65 < ratio < 1.25 for ratio in np.divide(true, stated))


def warmed(cold, warm):
    """A file whose warm runs are in reverse order, and lack the last."""
    runs = np.arange(len(cold), dtype=float)
    volts, run = np.append(cold, warm[-2::-1]), np.append(runs, runs[-2::-1])
    return Samples(Path("mc.csv"), volts, temperature=np.repeat([27.0, 85.0], [len(cold), len(cold) - 1]), run=run)


def test_drift_is_the_movement_of_each_run():
    cold, moves = np.random.default_rng(0).normal(0, [[0.027], [0.003]], (2, 500))
    assert measured_drift(warmed(cold, cold + moves), "V") == (pytest.approx(rms(moves[:-1])), ())
    assert "move together by 10 mV" in measured_drift(warmed(cold, cold + 0.01), "V")[1][0]


def test_other_comparators_at_another_temperature_give_no_drift():
    drift, (note,) = measured_drift(warmed(*np.random.default_rng(0).normal(0, 0.027, (2, 500))), "V")
    assert drift == 0 and "state offsets.drift" in note


def from_file(path, levels=8, spacing=0.1, **offsets):
    keys = {"array": {"first": 0.7, "spacing": spacing}, "offsets": {"file": path, **offsets}}
    return Ladder.from_spec(make_spec(levels, 4, None, **keys))


def test_one_reference_has_the_textbook_standard_errors(tmp_path):
    np.savetxt(tmp_path / "mc.csv", np.random.default_rng(0).normal(0, 0.027, 200))
    ladder = from_file(tmp_path / "mc.csv")
    assert ladder.fit_error.runs == 200
    assert ladder.fit_error.mean == pytest.approx(ladder.thresholds.sigma / 200**0.5)
    assert ladder.fit_error.sigma == pytest.approx(400**-0.5, rel=0.1)


def test_a_stated_mean_replaces_the_files_and_is_certain(tmp_path):
    np.savetxt(tmp_path / "mc.csv", np.random.default_rng(0).normal(0.01, 0.027, 200))
    ladder = from_file(tmp_path / "mc.csv", mean=0)
    assert ladder.thresholds.means == pytest.approx(ladder.levels)
    assert not ladder.fit_error.mean.any() and ladder.fit_error.sigma.all()


@pytest.mark.parametrize(("levels", "spacing"), [(32, 0.025), (32, 0.15), (1, None)])
def test_millivolts_read_as_volts_are_refused(tmp_path, levels, spacing):
    np.savetxt(tmp_path / "mc.csv", np.random.default_rng(0).normal(1, 5, 100))
    with pytest.raises(InputError, match=r"is absurd.*offsets\.file_unit"):
        from_file(tmp_path / "mc.csv", levels, spacing)


def test_a_file_with_references_and_temperatures_gives_each_level_its_law(tmp_path):
    rng = np.random.default_rng(0)
    cold = sweep(rng, BENT, 1000).ravel()
    rows = [
        np.column_stack([np.tile(range(1000), 9), np.repeat(REFERENCES, 1000), np.full(9000, degrees), 1e3 * volts])
        for degrees, volts in ((27, cold), (85, cold + rng.normal(0, 0.003, 9000)))
    ]
    header = "run,reference,temperature,offset"
    np.savetxt(tmp_path / "mc.csv", np.concatenate(rows), "%.6g", ",", header=header, comments="")
    ladder = from_file(tmp_path / "mc.csv", 9, file_unit="mV")
    assert ladder.thresholds.sigmas == pytest.approx(BENT[1], rel=0.05)
    assert ladder.thresholds.means == pytest.approx(REFERENCES + BENT[0], abs=0.0015)
    assert ladder.drift == pytest.approx(0.003, rel=0.03) and ladder.fit_error.runs == 1000 and not ladder.notes
    assert "the levels beyond" in from_file(tmp_path / "mc.csv", 16, file_unit="mV").notes[0]
