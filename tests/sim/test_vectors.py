import subprocess

import pytest
from planted_faults import plant
from support import make_spec, run_cli

from stochadc.hdl.export import generate
from stochadc.sim.vectors import export_vectors


def simulate(folder):
    subprocess.run(["iverilog", "-g2005", "-o", "bench.vvp", "adc_bench.v", "adc.v"], cwd=folder, check=True)
    run = subprocess.run(["vvp", "-n", "bench.vvp"], cwd=folder, capture_output=True, text=True, check=False)
    return run.returncode, run.stdout.splitlines()[-1]


@pytest.fixture
def exported(tmp_path):
    spec = make_spec(7, 3, window=3, lanes=3, calibration="table")
    generate(spec, tmp_path, top="adc")
    export_vectors(spec, tmp_path, top="adc", samples=300)
    return tmp_path


def test_the_bench_passes_a_right_core_and_fails_planted_faults(exported):
    assert simulate(exported) == (0, "PASS: 300 samples, 0 mismatches")
    good = (exported / "adc.v").read_text()
    for fault in [("i_bits", "{1'b1, GOOD[61:0]}"), ("o_clipped", "o_valid ? GOOD : 3'bx00"), ("o_valid", "1'b0")]:
        (exported / "adc.v").write_text(plant(good, *fault))
        status, verdict = simulate(exported)
        assert (status, verdict[:5], verdict[-13:]) == (1, "FAIL:", "clocks differ")


def test_cut_off_or_missing_vectors_fail(exported):
    vectors, refusal = exported / "adc_vectors.hex", "FAIL: adc_vectors.hex is missing, cut off or from another export"
    vectors.write_text("".join(vectors.read_text().splitlines(keepends=True)[:-1]))
    assert simulate(exported) == (1, refusal)
    vectors.unlink()
    assert simulate(exported) == (1, refusal)


def test_the_command(tmp_path):
    folder = tmp_path / "my vectors"
    assert run_cli("vectors", "16x8", "-o", folder, "--top", "adc", "--samples", 200).returncode == 0
    generate("16x8", folder, top="adc")
    assert simulate(folder) == (0, "PASS: 200 samples, 0 mismatches")
