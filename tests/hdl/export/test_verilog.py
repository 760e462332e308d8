import json
import re
import subprocess

import pytest
from support import make_spec, run_cli

from stochadc.hdl.export import generate
from stochadc.model.errors import InputError

SPECS = {
    "plain": make_spec(9, 7),
    "folded": make_spec(21, 6, select="fold", family="xc7", lanes=2, weight_bits=3),
    "in_ram": make_spec(6, 20, weights="unit", family="ice40"),
    "uneven": make_spec([0, 1, 1.5, 3, 4, 6], 3, estimator="linear", window=3, family="ecp5"),
    "single": make_spec(1, 1),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores")
    for top, spec in SPECS.items():
        generate(spec, folder / top, top=top)
    return sorted(folder.glob("*/*.v"))


def test_cores_and_their_examples_compile_together_as_verilog_2005(files, tmp_path):
    result = subprocess.run(["iverilog", "-g2005", "-o", tmp_path / "all", *files], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(files) == 2 * len(SPECS)


@pytest.mark.verilator
@pytest.mark.parametrize("top", SPECS)
def test_verilator_lint_is_clean(files, top):
    command = ["verilator", "--lint-only", "--top-module", f"{top}__example", *files]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_no_combinational_always_blocks_or_foreign_modules(files):
    for file in files:
        text = file.read_text()
        assert "always @*" not in text
        assert all(
            name.startswith(file.parent.name)
            for name in re.findall(r"^\s*(\w+) \S+ +\($", text, re.M)
            if name != "module"
        )


def test_generic_has_no_memory_to_initialize_and_no_attributes(files):
    text = next(file for file in files if file.name == "plain.v").read_text()
    assert "initial" not in text
    assert "(*" not in text


def test_output_is_identical_between_runs_and_holds_no_path(tmp_path, monkeypatch):
    texts = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        assert run_cli("generate", "16x8", "-o", tmp_path / seed).returncode == 0
        texts.append({file.name: file.read_text() for file in (tmp_path / seed).iterdir()})
    assert texts[0] == texts[1]
    assert not any(re.search(r"\.py\b", text) or str(tmp_path) in text for text in texts[0].values())
    manifest = json.loads(texts[0]["manifest.json"])
    assert manifest["verilog"] in texts[0]
    top_code = manifest["volts_at_zero"] + manifest["volts_per_code"] * (2 ** manifest["code_bits"] - 1)
    assert (manifest["volts_at_zero"], top_code) == pytest.approx((0.1, 0.85))


@pytest.mark.parametrize("top", ["", "1st", "module", "logic", "a b", "a__b", "../up", "x;$finish", "a\n", "µ"])
def test_a_top_that_is_no_identifier_is_refused(top, tmp_path):
    with pytest.raises(InputError, match="top"):
        generate("16x8", tmp_path / "out", top=top)
    assert not (tmp_path / "out").exists()
