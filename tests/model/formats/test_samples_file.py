from pathlib import Path

import numpy as np
import pytest

from stochadc.model.errors import InputError
from stochadc.model.formats.samples_file import read_samples

INPUTS = Path(__file__).parents[2] / "inputs"
VOLTS = np.loadtxt(INPUTS / "offsets.csv", delimiter=",", skiprows=1)[:, 1]


def written(tmp_path, header, cell):
    path = tmp_path / "monte carlo.csv"
    path.write_text(header + "".join(cell(run, volts) + "\n" for run, volts in enumerate(VOLTS, 1)), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "column"), [("offsets.csv", None), ("offsets_suffixed.csv", None), ("offsets_cadence.csv", "vos")]
)
def test_the_layouts_of_real_tools(name, column):
    volts = read_samples(INPUTS / name, column)
    assert (len(volts), volts.mean(), volts.std(ddof=1)) == pytest.approx((60, 1.022e-3, 17.41e-3), abs=5e-6)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("", lambda run, volts: f"{volts}"),
        ("Comparator offsets\n\nrun;vos\n", lambda run, volts: f"{run};{volts}".replace(".", ",")),
        ("run,vos (mV)\n", lambda run, volts: f"{run},{volts * 1e3:.2f}"),
        ("run,vos (mV)\n", lambda run, volts: f"{run},{volts * 1e3:.2f} mV"),
        ("run\tvos\n\tuV\n", lambda run, volts: f"{run}\t{volts * 1e6:.0f}"),
    ],
)
def test_other_spellings(tmp_path, header, cell):
    np.testing.assert_allclose(read_samples(written(tmp_path, header, cell)), VOLTS)


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("offsets_cadence.csv", None, "offsets.column: 'vos', 'delay'"),
        ("offsets_cadence.csv", "gain", "no output is named 'gain'"),
        ("offsets_unseeded.csv", None, "the offsets have no spread"),
        ("offsets.csv", "gain", "no column is named 'gain'"),
        ("absent.csv", None, "no such file"),
    ],
)
def test_refusals(name, column, message):
    with pytest.raises(InputError, match=message):
        read_samples(INPUTS / name, column)


@pytest.mark.parametrize("failure", ["NaN", "eval err", "1.11111e+36"])
def test_a_failed_run_is_named_by_its_line(tmp_path, failure):
    path = written(tmp_path, "run,vos\n", lambda run, volts: f"{run},{failure if run == 7 else volts}")
    with pytest.raises(InputError, match="line 8"):
        read_samples(path)


def test_two_columns_of_results_need_a_choice(tmp_path):
    path = written(tmp_path, "run,vos,delay\n", lambda run, volts: f"{run},{volts},{80 + run}p")
    with pytest.raises(InputError, match=r"prior\.column: 'vos', 'delay'"):
        read_samples(path, section="prior")
    np.testing.assert_allclose(read_samples(path, "VOS"), VOLTS)


def test_a_run_that_lacks_the_output_is_not_passed_over(tmp_path):
    path = tmp_path / "detail.csv"
    path.write_text((INPUTS / "offsets_cadence.csv").read_text().replace("\n2,cmp_tb,vos", "\n2,cmp_tb,Vos."))
    with pytest.raises(InputError, match="line 6: point '2' has 0 results"):
        read_samples(path, "vos")


def test_too_few_samples(tmp_path):
    with pytest.raises(InputError, match="holds 3 offsets"):
        read_samples(written(tmp_path, "vos\n", lambda run, volts: f"{volts}" if run <= 3 else ""))
