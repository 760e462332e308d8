"""Generating again into the same folder."""

import json

import pytest
from support import make_plan, run_cli

from stochadc.hdl.export import generate
from stochadc.model.errors import InputError

PLAN = make_plan(2, 2)


def texts(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    generate(PLAN, tmp_path / "again", top="adc", axi=True)
    (tmp_path / "again" / "adc_axi_bench.v").write_text("mine")
    return tmp_path / "again"


def test_without_axi_the_wrapper_goes_and_nothing_else(folder, tmp_path):
    generate(PLAN, tmp_path / "fresh", top="adc")
    generate(PLAN, folder, top="adc")
    assert texts(folder) == texts(tmp_path / "fresh") | {"adc_axi_bench.v": "mine"}


def test_under_another_top_the_wrapper_goes_and_the_other_core_stays(folder):
    result = run_cli("generate", "flash", "-o", folder, "--top", "other")
    assert "removed adc_axi.v" in result.stdout
    left = {name for name in texts(folder) if name.startswith("adc")}
    assert left == {"adc.v", "adc.sdc", "adc.xdc", "adc_example.v", "adc_axi_bench.v"}


def test_changed_files_are_kept_under_another_name(folder):
    for edit in ("first", "second"):
        for name in ("adc.sdc", "adc_axi.sdc")[: 1 + (edit == "first")]:
            (folder / name).write_text(f"# stochadc, {edit} edit")
        generate(PLAN, folder, top="adc", notes=(notes := []))
    kept = {name: text for name, text in texts(folder).items() if ".old" in name}
    first, second = "# stochadc, first edit", "# stochadc, second edit"
    assert kept == {"adc.sdc.old": first, "adc_axi.sdc.old": first, "adc.sdc.old1": second}
    assert notes == ["adc.sdc may hold changes of yours, and is now adc.sdc.old1"]


def test_a_manifest_without_digests_or_with_foreign_paths_loses_nothing(folder, tmp_path):
    (tmp_path / "outside.h").write_text("mine")
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["files"]
    manifest["axi"]["header"] = "../outside.h"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    wrapper = texts(folder)["adc_axi.v"]
    generate(PLAN, folder, top="adc")
    assert ("adc_axi.v" in texts(folder), texts(folder)["adc_axi.v.old"]) == (False, wrapper)
    assert (tmp_path / "outside.h").read_text() == "mine"


def test_another_programs_manifest_is_kept(tmp_path):
    (tmp_path / "manifest.json").write_text("[1, 2]")
    generate(PLAN, tmp_path)
    assert texts(tmp_path)["manifest.json.old"] == "[1, 2]"


def test_a_read_only_file_stops_everything(folder):
    before = texts(folder)
    (folder / "adc_axi.v").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        generate(make_plan(3, 2), folder, top="adc")
    assert texts(folder) == before
