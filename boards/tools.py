"""Running Yosys, nextpnr and their kin from the YoWASP packages."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from stochadc.model.errors import CheckError, MissingToolError


def not_installed(name: str) -> MissingToolError:
    """The error for any part of the `synth` extra."""
    return MissingToolError(f'{name} is not installed: in the stochadc checkout, run pip install ".[synth]"')


def tool_path(name: str) -> str:
    """The YoWASP program of this name, such as `yosys`. The one installed beside this Python comes first."""
    program = f"yowasp-{name}"
    path = shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(program)
    if path is None:
        raise not_installed(program)
    return path


def run_tool(name: str, *arguments: str, folder: Path) -> str:
    """Run a tool and return what it printed. Paths must be relative to `folder`: YoWASP hides the temporary one."""
    result = subprocess.run(
        [tool_path(name), *arguments],
        cwd=folder,
        # A tool that is interrupted leaves its own scratch files, so they go where ours are.
        env=os.environ | {"TMPDIR": str(folder.absolute())},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    if result.returncode:
        lines = result.stdout.splitlines()
        causes = [line for line in lines if "ERROR" in line] or lines[-1:]
        raise CheckError(f"{name} failed: {' '.join(causes)}")
    return result.stdout
