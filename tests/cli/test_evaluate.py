import base64
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import make_spec, run_cli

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
    assert len(plots(page)) == 6 and not re.search(r"https?:|<script", page)


@pytest.mark.filterwarnings("error")
def test_a_report_on_a_blind_ladder_under_detect(tmp_path):
    keys = {"offsets": {"distribution": "uniform"}, "sections": {"detect": {"symbols": [0.5, 1.5]}}}
    write_report(evaluate(make_spec(3, 2, 0.1, estimator="detect", **keys), samples=500), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Where the array is blind" in page and len(plots(page)) == 5


def test_bad_offsets_leave_an_earlier_report_alone(tmp_path):
    (earlier := tmp_path / "r.html").write_text("earlier")
    result = run_cli("evaluate", spec_with_offsets(tmp_path, "offsets_unseeded.csv"), "--report", earlier)
    assert (result.returncode, result.stderr.count("\n"), earlier.read_text()) == (2, 1, "earlier")
    assert "no spread" in result.stderr
