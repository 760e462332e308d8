import gzip
import json
import re
from collections import Counter

import numpy as np
import pytest
from cell_support import OSU, answers, edited_library
from support import make_plan, make_spec, run_cli

from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.synthesis import MissedClockError, synthesize
from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.errors import InputError, MissingToolError
from stochadc.model.words import unpack
from stochadc.sim.verification import verify

SPEC = """
[array]
levels = 14
spacing = 1.0
redundancy = 7
[offsets]
sigma = 1.0
[backend]
select = "vote"
input_stages = 0
liberty = "cells.lib.gz"
mhz = 300
"""


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """A folder with a spec and its netlist, and what `synth` said."""
    folder = tmp_path_factory.mktemp("cells")
    (folder / "cells.lib.gz").write_bytes(gzip.compress(OSU.read_bytes()))
    (folder / "adc.toml").write_text(SPEC)
    result = run_cli("synth", "adc.toml", "--netlist", "netlist.v", "--json", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder, json.loads(result.stdout)


def test_the_figures_are_those_of_the_netlist(mapped):
    folder, figures = mapped
    text = (folder / "netlist.v").read_text()
    used = Counter(re.findall(r"^  (\w+) \w+ \(\.", text, re.M))
    areas = dict(re.findall(r"cell \((\w+)\) \{[^}]*?area : (\d+)", OSU.read_text()))
    assert "module stochadc_core (" in text
    assert figures["cell_counts"] == used
    assert figures["area_um2"] == sum(int(areas[cell]) * number for cell, number in used.items())
    assert figures["area_um2"] == sum(box["area_um2"] for box in figures["boxes"].values())
    assert {"votes", "table"} <= set(figures["boxes"])
    assert figures["mhz"] >= 300 and figures["pj_per_sample"] > 0


def test_verify_checks_the_netlist_with_nothing_but_the_spec(mapped, tmp_path):
    spec, netlist = mapped[0] / "adc.toml", mapped[0] / "netlist.v"
    result = verify(spec, verilog=netlist, samples=400)
    assert result.passed, result.summary()
    (tmp_path / "wrong.v").write_text(netlist.read_text().replace("  NAND2X1 ", "  NOR2X1 "))
    assert not verify(spec, verilog=tmp_path / "wrong.v", samples=400).passed


def test_the_netlist_also_passes_with_the_vendors_own_models(mapped):
    result = verify(mapped[0] / "adc.toml", verilog=[mapped[0] / "netlist.v", OSU.with_suffix(".v")], samples=400)
    assert result.passed, result.summary()


@pytest.mark.parametrize("banned", [("FAX1", "HAX1", "OAI21X1", "XOR2X1"), ("NAND2X1", "AOI22X1")])
def test_a_library_without_adders_or_some_gates_gives_the_same_codes(tmp_path, banned):
    liberty = edited_library(
        tmp_path, *((f"cell ({name}) {{", f"cell ({name}) {{ dont_use : true;") for name in banned)
    )
    plan = make_plan(9, 5, liberty=liberty, mhz=250)
    result, words = synthesize(plan), Chip.draw(plan).sample(np.linspace(-1, 9, 50))
    assert not set(banned) & set(result.cell_counts)
    assert [*answers(result, unpack(words, plan.comparators))] == [*golden.convert(plan, words)[0]]


@pytest.mark.parametrize(("levels", "backend"), [(12, {"select": "vote"}), (12, {"mhz": 450}), (4, {"window": 4})])
def test_inverting_comparators_cost_no_inverter_each(levels, backend):
    plan = make_plan(levels, 31, array={"inverted": True}, liberty=OSU, input_stages=0, **{"mhz": 200} | backend)
    result, words = synthesize(plan), Chip.draw(plan).sample(np.linspace(-1, levels, 30))
    assert sum(count for name, count in result.cell_counts.items() if "INV" in name) < plan.comparators * 0.6
    assert [*answers(result, unpack(words, plan.comparators))] == [*golden.convert(plan, words)[0]]


def test_a_missed_clock_exits_1_with_the_path_and_keeps_the_old_netlist(tmp_path):
    text = SPEC.replace("cells.lib.gz", str(OSU)).replace("300", "5000").replace("14", "2").replace("= 7", "= 3")
    (tmp_path / "adc.toml").write_text(text)
    (tmp_path / "netlist.v").write_text("earlier")
    result = run_cli("synth", "adc.toml", "--netlist", "netlist.v", "--json", cwd=tmp_path)
    assert result.returncode == 1, result.stderr
    assert re.search(r"timing is not met.* 5000\b.*\n(.*\n)*  \d\.\d\d ns \w+/D \(DFFPOSX1\)", result.stderr)
    assert json.loads(result.stdout)["mhz"] < 5000
    assert (tmp_path / "netlist.v").read_text() == "earlier"
    with pytest.raises(MissedClockError) as missed:
        synthesize(tmp_path / "adc.toml")
    assert not missed.value.result.met


def test_the_wrapper_maps_with_both_clocks_and_its_asynchronous_sets(tmp_path):
    result = synthesize(make_spec(2, 2, liberty=OSU, mhz=200), axi=True, netlist=tmp_path / "axi.v", top="adc")
    assert min(result.mhz, result.aclk_mhz) >= 200
    assert "module adc_axi (" in (tmp_path / "axi.v").read_text()
    assert any(read_liberty(OSU).cells[name].overrides for name in result.cell_counts)


def test_the_netlist_may_not_replace_the_library(mapped):
    with pytest.raises(InputError, match="would replace an input"):
        synthesize(mapped[0] / "adc.toml", netlist=mapped[0] / "cells.lib.gz")


def test_a_core_too_large_to_map_is_refused_with_its_estimate():
    with pytest.raises(InputError, match=r"about [\d,]+ µm².*at most 1,000,000"):
        synthesize(make_spec(64, 64, select="vote", calibration="on-chip", liberty=OSU, mhz=100))


def test_a_netlist_needs_a_library(tmp_path):
    with pytest.raises(InputError, match=r"backend\.liberty"):
        synthesize("16x8", netlist=tmp_path / "netlist.v")


def test_without_opensta_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingToolError, match="apt-get install opensta"):
        synthesize(make_spec(2, 2, liberty=OSU, mhz=200))
