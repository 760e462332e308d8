"""CPU time and memory of the main commands, from the command line and from Python, at four sizes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pages import markdown_table

import stochadc
from stochadc.model.signals import uniform

SIZES = [(8, 8), (32, 32), (128, 128), (256, 256)]
SAMPLES = 100_000
# A child's peak memory starts from its parent's, so each command gets a small parent of its own.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def _command(*arguments: object, folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a command, with its child processes."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "stochadc", *map(str, arguments)]
    seconds, kilobytes = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(seconds), int(kilobytes) / 1024


def _call(function: Callable[[], object]) -> float:
    def spent() -> float:
        return time.process_time() + sum(os.times()[2:4])

    before = spent()
    function()
    return spent() - before


def _jobs(spec: Path) -> dict[str, tuple[list[object], Callable[[], object]]]:
    folder = spec.parent
    return {
        "`generate`": (["generate", spec, "-o", "core"], lambda: stochadc.generate(spec, folder / "core")),
        "`verify`, 250 samples on Icarus": (
            ["verify", spec, "--sim", "icarus", "--samples", 250],
            lambda: stochadc.verify(spec, simulator="icarus", samples=250),
        ),
        f"`decode`, {SAMPLES:,} samples": (
            ["decode", spec, "words.npy", "-o", "codes.csv"],
            lambda: stochadc.decode(spec, folder / "words.npy", folder / "codes.csv"),
        ),
        "`evaluate`": (["evaluate", spec], lambda: stochadc.evaluate(spec)),
    }


def _prepare(folder: Path, levels: int, redundancy: int) -> Path:
    spec = folder / "spec.toml"
    spec.write_text(f"[array]\nlevels = {levels}\nspacing = 1.0\nredundancy = {redundancy}\n[offsets]\nsigma = 1.0\n")
    chip = stochadc.Chip.draw(stochadc.compile_plan(spec))
    np.save(folder / "words.npy", chip.sample(uniform(0, levels - 1, SAMPLES)))
    return spec


def measure() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in SIZES]
        jobs = [_jobs(_prepare(folder, *size)) for folder, size in zip(folders, SIZES, strict=True)]
        start_up, _ = _command("--help", folder=folders[0])
        shell = {
            name: [_command(*of[name][0], folder=at) for of, at in zip(jobs, folders, strict=True)] for name in jobs[0]
        }
        demo, _ = _command("demo", folder=folders[0])
        for _, warm_up in jobs[0].values():
            warm_up()
        rows = []
        for name, runs in shell.items():
            rows.append([name, "shell", *(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in runs)])
            rows.append(["", "Python", *(f"{_call(of[name][1]):.2f} s" for of in jobs)])
    table = markdown_table(["Command", "From", *(f"{n} × {r}" for n, r in SIZES)], rows)
    return {"commands": f"{table}\n\n`demo` takes {demo:.1f} s, and `--help` {start_up:.2f} s."}
