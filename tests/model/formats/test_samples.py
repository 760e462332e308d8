import subprocess
from pathlib import Path

import numpy as np
import pytest

from stochadc.model.errors import InputError
from stochadc.model.formats.samples import read_sample_file

INPUTS = Path(__file__).parents[2] / "inputs"


def read_samples(*arguments, **options):
    return read_sample_file(*arguments, **options).volts


VOLTS = np.loadtxt(INPUTS / "offsets.csv", delimiter=",", skiprows=1)[:, 1]


def written(tmp_path, header, cell):
    path = tmp_path / "monte carlo.csv"
    path.write_text(header + "".join(cell(run, volts) + "\n" for run, volts in enumerate(VOLTS, 1)), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "column"), [("offsets.csv", None), ("offsets_suffixed.csv", None), ("offsets_cadence.csv", "vos")]
)
def test_synthetic_files_in_the_layouts_of_real_tools(name, column):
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
        ("offsets_cadence.csv", "gain", "no column is named 'gain'"),
        ("offsets_unseeded.csv", None, "the offsets have no spread"),
        ("offsets.csv", "gain", "no column is named 'gain'"),
        ("absent.csv", None, "no such file"),
    ],
)
def test_refusals(name, column, message):
    with pytest.raises(InputError, match=message):
        read_samples(INPUTS / name, column)


@pytest.mark.parametrize("failure", ["NaN", "eval err", "1.11111e+36", "", "#N/A", "failed"])
@pytest.mark.parametrize("failed", [1, 7, 60])
def test_a_failed_run_is_left_out_with_a_note(tmp_path, failure, failed):
    path = written(tmp_path, "run,vos (mV)\n", lambda run, volts: f"{run},{failure if run == failed else 1e3 * volts}")
    samples = read_sample_file(path)
    np.testing.assert_allclose(samples.volts, np.delete(VOLTS, failed - 1))
    assert samples.notes == (f"{path}, line {failed + 1}: 1 of 60 runs failed, and the fit leaves it out",)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (lambda run, volts: f"{run},{'nan' if run % 6 == 0 else volts}", "10 of 60 runs failed, too many"),
        (lambda run, volts: f"{run},{'about 1' if run == 7 else volts}", "line 8.*not a finite number"),
        (lambda run, volts: f"{run},{1e12 if run == 7 else volts}", "line 8.*too large"),
        (lambda run, volts: f"{run},{VOLTS[run % 12]}", "12 draws, repeated"),
        (lambda run, volts: f"{run},{VOLTS[run // 2]}", "repeat"),
        (lambda run, volts: f"{run},{VOLTS[(run - 1) % 45]}", "repeat the first draws from number 46 on"),
    ],
)
def test_runs_that_cannot_be_fitted(tmp_path, cell, message):
    with pytest.raises(InputError, match=message):
        read_samples(written(tmp_path, "run,vos\n", cell))


@pytest.mark.parametrize("step", [0.1, 0.3, 0.6])
@pytest.mark.parametrize("runs", [50, 1000])
def test_offsets_found_by_a_coarse_sweep_are_not_taken_for_repeats(tmp_path, step, runs):
    for seed in range(10):
        volts = (np.random.default_rng(seed).normal(size=runs) / step).round() * step / 100
        np.savetxt(path := tmp_path / "sweep.txt", np.sort(volts) if seed == 0 else volts, "%.5f")
        assert len(read_samples(path)) == runs


def test_two_columns_of_results_need_a_choice(tmp_path):
    path = written(tmp_path, "run,vos,delay\n", lambda run, volts: f"{run},{volts},{80 + run}p")
    with pytest.raises(InputError, match=r"prior\.column: 'vos', 'delay'"):
        read_samples(path, section="prior")
    np.testing.assert_allclose(read_samples(path, "VOS"), VOLTS)


def test_a_run_that_lacks_the_output_is_not_passed_over(tmp_path):
    path = tmp_path / "detail.csv"
    path.write_text((INPUTS / "offsets_cadence.csv").read_text().replace("\n2,cmp_tb,vos", "\n2,cmp_tb,Vos."))
    assert "line 5: 1 of 60 runs failed" in read_sample_file(path, "vos").notes[0]


def test_an_output_is_the_same_in_any_case(tmp_path):
    text = (INPUTS / "off-long-form.csv").read_text().replace("\n2,vos", "\n2,VOS")
    (path := tmp_path / "long.csv").write_text(text)
    np.testing.assert_array_equal(read_samples(path, "vos"), read_samples(INPUTS / "off-long-form.csv", "vos"))


def test_an_ascii_raw_file_with_carriage_returns(tmp_path):
    (path := tmp_path / "runs.raw").write_bytes((INPUTS / "strongarm-ascii.raw").read_bytes().replace(b"\n", b"\r"))
    np.testing.assert_array_equal(read_samples(path), read_samples(INPUTS / "strongarm-ascii.raw"))


def test_too_few_samples(tmp_path):
    with pytest.raises(InputError, match="holds 3 offsets"):
        read_samples(written(tmp_path, "vos\n", lambda run, volts: f"{volts}" if run <= 3 else ""))


@pytest.mark.parametrize(
    "name",
    [
        *(f"off-unit-{spelling}.csv" for spelling in ("underscore", "space", "slash", "upper")),
        *("off-summary-rows.csv", "off-print-one.txt", "off-ngspice-print-vector.txt", "off-ltspice.log"),
    ],
)
def test_the_same_24_offsets_in_each_layout(name):
    volts = read_samples(INPUTS / name)
    assert (len(volts), volts.mean(), volts.std(ddof=1)) == pytest.approx((24, 1e-3, 5e-3), abs=5e-6)


@pytest.mark.parametrize(
    ("name", "count", "sigma"),
    [
        ("off-cadence-evalerr.csv", 23, 5.11e-3),
        ("off-three-decimals.csv", 25, 19.64e-3),
        ("strongarm-ascii.raw", 200, 26.65e-3),
        ("strongarm-binary.raw", 200, 26.65e-3),
    ],
)
def test_other_runs(name, count, sigma):
    volts = read_samples(INPUTS / name)
    assert (len(volts), volts.std(ddof=1)) == pytest.approx((count, sigma), abs=5e-6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("off-unit-latin1.csv", "off-unit-latin1.csv: not UTF-8"),
        ("off-long-form.csv", "offsets.column: 'vos', 'delay'"),
        ("off-repeated-seed.csv", "2 draws, repeated"),
    ],
)
def test_files_that_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        read_samples(INPUTS / name)


@pytest.mark.parametrize(
    ("heading", "scale"),
    [
        *(
            (heading, 1e3)
            for heading in ("vos[mV]", "vosmV", "offset in millivolts", "VOS_MV", "Vos M V", "vos（mV）", "v(os) (mV)")
        ),
        *((heading, 1e6) for heading in ("vos (µV)", "vos_μV", "Offset / uV")),
        *((heading, 1) for heading in ("vos (Volts)", "vos_V", "v(os)", "vos_a", "offset_in", "VT(/os)")),
    ],
)
def test_a_unit_in_the_heading(tmp_path, heading, scale):
    path = written(tmp_path, f"run,{heading}\n", lambda run, volts: f"{run},{volts * scale}")
    np.testing.assert_allclose(read_samples(path), VOLTS)


@pytest.mark.parametrize("heading", ["vos (LSB)", "vos [%]", "vos_lsb", "vos (ps)", "vos_uA", "vos (m)", "vos (?V)"])
def test_an_unknown_unit_is_refused_until_the_spec_states_one(tmp_path, heading):
    path = written(tmp_path, f"run,{heading}\n", lambda run, volts: f"{run},{volts * 1e3}")
    with pytest.raises(InputError, match=r"no known multiple of 'V'.*offsets\.file_unit"):
        read_samples(path)
    np.testing.assert_allclose(read_samples(path, unit="mV"), VOLTS)


@pytest.mark.parametrize(
    ("heading", "suffix", "base_unit", "factor"),
    [("dt (ns)", "", "ps", 1e3), ("dt", "n", "ps", 1e3), ("dt", "", "ps", 1), ("dt (LSB)", "", "LSB", 1)],
)
def test_samples_come_in_the_arrays_unit(tmp_path, heading, suffix, base_unit, factor):
    path = written(tmp_path, f"{heading}\n", lambda run, volts: f"{volts}{suffix}")
    np.testing.assert_allclose(read_samples(path, base_unit=base_unit), factor * VOLTS)


def test_a_column_of_references_groups_the_offsets():
    groups = read_sample_file(INPUTS / "strongarm-by-reference.csv").by_reference()
    sigmas = {level: round(1e3 * volts.std(ddof=1), 1) for level, volts in groups.items()}
    assert sigmas == {0.7: 33.7, 0.9: 25.0, 1.1: 26.7, 1.3: 28.1, 1.5: 31.9}


RUNS = [
    (level, heat, run, VOLTS[run] + level / 10 + heat / 1e4)
    for level in (0.5, 1)
    for heat in (27, 85)
    for run in range(20)
]
SWEEPS = {
    "wide": ["reference_V,temperature_C,run,offset_V", *("{},{},{},{}".format(*run) for run in RUNS)],
    "long": ["vref,temp,run,name,value,unit"]
    + [f"{a},{b},{c},{cells}" for a, b, c, volts in RUNS for cells in (f"vos,{1e3 * volts},mV", f"delay,{80 + c},ps")],
    "cadence": ["Point,Test,Output,Nominal,Spec"]
    + [
        f'"Parameters: vref={1e3 * a:g}m, temp={b}, mc_iteration={c}",,,,\n{point},tb,vos,{volts},'
        for point, (a, b, c, volts) in enumerate(RUNS, 1)
    ],
    "ltspice": [f".step vref={a} temp={b}°C run={c}" for a, b, c, _ in RUNS]
    + ["", "Measurement: vos", "  step\tv(in)\tat", *(f"{step:6}\t{run[3]}\t1e-6" for step, run in enumerate(RUNS, 1))],
}


@pytest.mark.parametrize("layout", SWEEPS)
def test_reference_temperature_and_run_come_with_each_offset(tmp_path, layout):
    (path := tmp_path / "sweep.txt").write_text("\n".join(SWEEPS[layout]), encoding="utf-8")
    samples = read_sample_file(path, "vos" if layout == "long" else None)
    np.testing.assert_allclose(np.transpose([samples.reference, samples.temperature, samples.run, samples.volts]), RUNS)
    np.testing.assert_allclose(samples.by_reference()[1], VOLTS[:20] + 0.1027)


NETLIST = """* offsets
v1 a 0 0
r1 a 0 1k
.control
let draw = sin(vector(70)) / 100
let delay = vector(70)
print delay delay*2 delay*3 delay*4 draw > pages.txt
set appendwrite
let run = 0
while run < 70
alter v1 dc = draw[run]
op
let vos = v(a)
print vos >> lines.txt
set filetype = binary
write binary.raw vos
set filetype = ascii
write ascii.raw vos
setplot const
let run = run + 1
end
dc v1 0 69 1
let vos = sin(v(a)) / 100
wrdata plain.txt vos
set wr_vecnames
wrdata named.txt v(a) vos
quit
.endc
.end
"""


def test_what_ngspice_itself_writes(tmp_path):
    (tmp_path / "run.cir").write_text(NETLIST)
    subprocess.run(["ngspice", "-b", "run.cir"], cwd=tmp_path, check=True, capture_output=True, timeout=60)
    for name in ("pages.txt", "lines.txt", "binary.raw", "ascii.raw", "plain.txt", "named.txt"):
        volts = read_samples(tmp_path / name, {"pages.txt": "draw", "plain.txt": None}.get(name, "vos"))
        np.testing.assert_allclose(volts, np.sin(np.arange(70)) / 100, atol=1e-7, err_msg=name)
