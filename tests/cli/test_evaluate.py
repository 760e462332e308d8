import base64
import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import make_spec, run_cli

from stochadc.model.errors import InputError
from stochadc.model.evaluation import evaluate
from stochadc.reports.page import write_report

INPUTS = Path(__file__).parents[1] / "inputs"
QUICK = ("--samples", 2000, "--chips", 8)


def spec_with_offsets(folder, name, spec_name="spec.toml"):
    shutil.copy(INPUTS / name, folder / "mc run.csv")
    path = folder / spec_name
    path.write_text('[array]\nlevels = 4\nspacing = 0.02\nredundancy = 4\n[offsets]\nfile = "mc run.csv"\n')
    return path


def plots(page):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'src="data:[^,]*,([^"]*)"', page)]


def test_measured_offsets_to_json_and_a_report(tmp_path):
    spec = spec_with_offsets(tmp_path, "offsets.csv", "a & b's {{ 1 }}.toml")
    result = run_cli("evaluate", spec, *QUICK, "--json", "--target-enob", 1, "--report", tmp_path / "new/r.html")
    assert (result.returncode, result.stderr) == (0, "")
    figures = json.loads(result.stdout)
    assert (figures["offset_sigma"], figures["chips"]) == (pytest.approx(17.41e-3, abs=1e-5), 8)
    page = (tmp_path / "new/r.html").read_text(encoding="utf-8")
    assert "a &amp; b&#39;s {{ 1 }}.toml" in page and f"{figures['mse_over_crlb']:.3f} ±" in page
    assert len(plots(page)) == 17 and not re.search(r"https?:|<script", page)


@pytest.mark.filterwarnings("error")
def test_a_report_on_a_blind_ladder_under_detect(tmp_path):
    keys = {"offsets": {"distribution": "uniform"}, "sections": {"detect": {"symbols": [0.5, 1.5]}}}
    write_report(evaluate(make_spec(3, 2, 0.1, estimator="detect", **keys), samples=500), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Where the array is blind" in page and len(plots(page)) == 11


@pytest.mark.filterwarnings("error")
def test_figures_for_a_paper_in_the_arrays_own_unit(tmp_path):
    array = {"levels": 6, "spacing": 20e-12, "redundancy": 6, "unit": "s"}
    spec = {"array": array, "offsets": {"sigma": 15e-12}, "timing": {"frequency": 1e8, "jitter": 1e-10}}
    result = evaluate(spec | {"backend": {"calibration": "prune"}}, samples=500, chips=8, target_enob=2)
    write_report(result, figures=tmp_path)
    assert "15 ps" in result.summary() and not re.search(r"\bm?V\b", result.summary())
    for name in ("spectrum", "inl", "dnl", "budget", "frequency", "yield", "error", "misjudged_yield"):
        pdf = (tmp_path / f"{name}.pdf").read_bytes()
        assert re.search(rb"/MediaBox \[ 0 0 252 ", pdf) and b"/Type3" not in pdf
    _, *rows = csv.reader((tmp_path / "budget.csv").read_text().splitlines())
    assert (rows[1][1], float(rows[1][2])) == ("jitter", result.error_budget["jitter"].value)
    assert (tmp_path / "error.csv").read_text().startswith("curve,input (ps),rms error (ps),")


def test_no_figure_replaces_the_offsets_file(tmp_path):
    offsets = Path(shutil.copy(INPUTS / "offsets.csv", tmp_path / "noise.csv"))
    result = evaluate({"array": {"levels": 1, "redundancy": 2}, "offsets": {"file": offsets}}, samples=100, chips=2)
    with pytest.raises(InputError, match="would replace an input"):
        write_report(result, figures=tmp_path, figure_format="svg")
    assert list(tmp_path.iterdir()) == [offsets]


def test_bad_offsets_leave_an_earlier_report_alone(tmp_path):
    (earlier := tmp_path / "r.html").write_text("earlier")
    result = run_cli("evaluate", spec_with_offsets(tmp_path, "offsets_unseeded.csv"), "--report", earlier)
    assert (result.returncode, result.stderr.count("\n"), earlier.read_text()) == (2, 1, "earlier")
    assert "no spread" in result.stderr
