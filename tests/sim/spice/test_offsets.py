import numpy as np
import pytest
from spice_support import STRONGARM, behavioural
from support import run_cli

from stochadc.model.errors import CheckError, InputError
from stochadc.sim.spice.comparator import Comparator
from stochadc.sim.spice.offsets import spice_offsets


def test_a_known_law_is_found_at_each_reference_and_temperature(tmp_path):
    law = "(0.01 * v(inn) + 0.02 * v(inn) * draw + 1e-4 * (temper - 27))"
    netlist = behavioural(tmp_path, law, name="my comparator.sp")
    result = spice_offsets(netlist, references=[0.5, 1.5], temperatures=[27, 77], runs=40, workers=1)
    for row in result.figures()["references"]:
        sigma = 0.02 * row["reference"]
        assert row["mean"] == pytest.approx(0.01 * row["reference"], abs=3 * sigma / 40**0.5)
        assert row["sigma"] == pytest.approx(sigma, rel=3 / 80**0.5)
    assert np.diff(result.offsets) == pytest.approx(5e-3, abs=1e-4)
    assert len(np.unique(result.offsets[0, :, 0])) > 35


def test_the_seed_decides_and_the_workers_do_not(tmp_path):
    netlist = behavioural(tmp_path, "0.02 * draw")
    one, two, other = (spice_offsets(netlist, runs=12, workers=w, seed=s).offsets for w, s in ((1, 0), (2, 0), (1, 1)))
    assert np.array_equal(one, two) and not np.isin(one, other).all()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("0.9 + 0.9 * tanh(30 * margin)", "did not settle"),
        ("1.8", "never changed"),
        ("1.8 * u(margin) + ln(-1 - time * 1e9)", "no solution"),
    ],
)
def test_a_failed_run_is_counted_and_is_never_an_offset(fault, cause, tmp_path):
    good = spice_offsets(behavioural(tmp_path, "0.02 * draw"), runs=20).offsets.ravel()
    limit = np.sort(good)[-2:].mean() / 0.02
    result = spice_offsets(behavioural(tmp_path, "0.02 * draw", f"draw > {limit} ? {fault} : 1.8 * u(margin)"), runs=20)
    assert np.array_equal(result.offsets.ravel(), np.where(good == good.max(), np.nan, good), equal_nan=True)
    assert f"1 of the runs left out: {next(why for why in result.failures if cause in why)}" in result.summary()
    result.save(tmp_path / "offsets.csv")
    assert len((tmp_path / "offsets.csv").read_text().splitlines()) == 1 + 19


@pytest.mark.parametrize(
    ("offset", "output", "error", "message"),
    [
        ("0.02 * draw", "1.8 * u(-margin)", CheckError, "swap outp and outn"),
        ("0.02 * draw", "0.9 + margin", CheckError, "did not settle"),
        ("0.003", "1.8 * u(margin)", CheckError, "draws no mismatch"),
        ("0", "1\nm1 out inp 0 0 absent", InputError, "cannot simulate it.*absent"),
    ],
)
def test_a_netlist_that_gives_no_law_is_refused(offset, output, error, message, tmp_path):
    with pytest.raises(error, match=message):
        spice_offsets(behavioural(tmp_path, offset, output), runs=4)


def test_the_solver_adds_no_offset_of_its_own():
    # A hundredth of a degree changes no transistor, but it does change the solver's steps.
    offsets = spice_offsets(Comparator.read(STRONGARM), references=[1.1], temperatures=[27, 27.01], runs=6).offsets
    assert np.abs(np.diff(offsets)).max() < 2e-4 < 0.01 < offsets.std()


def test_a_missing_ngspice_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    result = run_cli("spice", "offsets", STRONGARM, "-o", tmp_path / "offsets.csv")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and "install ngspice" in result.stderr
