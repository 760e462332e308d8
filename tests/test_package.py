"""The package as a whole: its layering, its start-up, and its installs."""

import ast
import graphlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import pytest
from support import run_cli

import stochadc

ROOT = Path(__file__).parents[1]
FOLDERS = ("model", "hdl", "sim", "boards", "stochadc")
MAY_IMPORT = {
    "model": {"model"},
    "hdl": {"model", "hdl"},
    "sim": {"model", "hdl", "sim"},
    "boards": {"model", "hdl", "boards"},
}


def imports_of(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level <= len(file.relative_to(ROOT / folder).parts), file
                yield from (f"{node.module}.{alias.name}" for alias in node.names if not node.level)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_go_one_way(folder):
    names = [name.split(".") for name in imports_of(folder)]
    assert {name[1] for name in names if name[0] == "stochadc"} <= {"__version__", *MAY_IMPORT[folder]}
    assert ("amaranth" in {name[0] for name in names}) == (folder != "model")


def part_of(module):
    """The subpackage, or the loose file, of one of the five folders that a module belongs to."""
    return tuple(module[1:3] if module[1] in MAY_IMPORT else module[1:2])


def test_no_two_parts_import_each_other_even_through_a_third():
    needs = {}
    for folder in FOLDERS:
        for file in (ROOT / folder).rglob("*.py"):
            own = ["stochadc", *file.relative_to(ROOT / folder.replace("stochadc", "")).with_suffix("").parts]
            own = own[1:] if folder == "stochadc" else ["stochadc", folder, *own[1:]]
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.ImportFrom):
                    start = [*(own[: -node.level] if node.level else []), *filter(None, (node.module or "").split("."))]
                    targets = [part_of([*start, alias.name]) for alias in node.names if start[0] == "stochadc"]
                    needs.setdefault(part_of(own), set()).update(set(targets) - {part_of(own)})
    assert ("model", "statistics") in needs["model", "compiler"]
    graphlib.TopologicalSorter(needs).prepare()


def test_no_folder_is_crowded():
    sizes = Counter(file.parent for folder in FOLDERS for file in (ROOT / folder).rglob("*.py"))
    assert {folder: size for folder, size in sizes.items() if size > 22} == {}


def test_the_version_is_the_installed_one():
    assert run_cli("--version").stdout == f"stochadc {stochadc.__version__}\n" == f"stochadc {version('stochadc')}\n"


def test_every_public_name_is_a_function_or_a_class():
    assert [name for name in stochadc.__all__ if not callable(getattr(stochadc, name))] == []


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "stochadc", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "amaranth", "cocotb", "pydantic", "matplotlib"}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(route, tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "my work"
    work.mkdir()
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    def pip(*arguments):
        options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
        subprocess.run([sys.executable, "-m", "pip", *arguments, *options], check=True)

    if route == "wheel":
        pip("wheel", source, "--wheel-dir", tmp_path)
        pip("install", next(tmp_path.glob("*.whl")), "--target", site)
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "source"]):
            subprocess.run(["git", *command], cwd=source, check=True)
        pip("install", f"git+{source.as_uri()}", "--target", site)
    shipped = {file.relative_to(site / "stochadc").parts[-2:] for file in (site / "stochadc").rglob("*")}
    wanted = {file.parts[-2:] for folder in FOLDERS[:4] for file in (source / folder).rglob("*.*")}
    assert wanted <= shipped

    def installed(*arguments):
        # Without `site`, the editable install's hook is not loaded and cannot stand in for a missing file.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
        command = [sys.executable, "-S", "-m", "stochadc", *arguments, "--json"]
        return json.loads(subprocess.run(command, cwd=work, env=environment, stdout=subprocess.PIPE, check=True).stdout)

    result = installed("demo")
    assert result["verification"]["mismatches"] == 0
    assert result["evaluation"]["mse_over_crlb"] < 1.05
    assert installed("verify", "32x32", "--verilog", result["verilog"], "--samples", "100")["samples"] == 100
