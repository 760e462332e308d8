"""The docs' commands and examples, run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stochadc
from stochadc.model.spec import Spec
from stochadc.model.spec.file import preset_names

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def run(command, folder):
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pages_with(language, *, but=()):
    return [pytest.param(page, id=page.stem) for page in PAGES if blocks(page, language) and page.stem not in but]


def shell(page):
    return ["bash", "-euo", "pipefail", "-c", "".join(blocks(page, "sh"))]


def test_the_tutorial_leads_from_offsets_to_a_better_converter(tmp_path):
    printed = run(shell(ROOT / "docs" / "tutorial.md"), tmp_path)
    assert "0 mismatches" in printed
    assert "MHz routed" in printed
    before, after = (stochadc.analyze(tmp_path / "out" / f"{name}.csv").tone.enob for name in ("before", "after"))
    assert after > max(before + 1, 5.5)


def test_the_round_trip_on_the_simulated_board_raises_the_enob(tmp_path):
    command = shell(ROOT / "docs" / "boards.md")
    printed = run(command, tmp_path)
    assert "2304 samples of the simulated board equal the golden model" in printed
    assert f"{re.search('give (.*)', printed)[1]} -o" in command[-1]
    before, after = (stochadc.analyze(tmp_path / f"out/board/{name}.csv").tone.enob for name in ("before", "after"))
    assert after > before + 1.2


@pytest.mark.parametrize("page", pages_with("sh", but=("tutorial", "boards")))
def test_commands_run(page, tmp_path):
    assert run(shell(page), tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_runs(page, tmp_path):
    for text in blocks(page, "python"):
        (tmp_path / "example.py").write_text(text)
        run([sys.executable, "example.py"], tmp_path)


def test_the_readme_spec_works_with_the_readme_commands(tmp_path):
    (tmp_path / "adc.toml").write_text(blocks(PAGES[0], "toml")[0])
    run(["bash", "-ec", blocks(PAGES[0], "bash")[1].replace("./run", "stochadc")], tmp_path)
    assert (tmp_path / "out" / "adc" / "report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_key_preset_and_public_name_is_documented():
    sections = Spec.model_json_schema()["$defs"].values()
    keys = [key for section in sections for key in section["properties"]]
    for page, names in (("spec", keys + preset_names()), ("commands", stochadc.__all__)):
        text = (ROOT / "docs" / f"{page}.md").read_text()
        assert [name for name in names if f"`{name}`" not in text and f"stochadc.{name}" not in text] == []
