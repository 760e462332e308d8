"""Running many decks in ngspice, one on each core."""

import re
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from stochadc.hdl import tools
from stochadc.hdl.rendering import templates_of
from stochadc.model.errors import InputError

from .comparator import Comparator

RESULTS = "results.txt"
_TROUBLE = re.compile(r"(?i)error|too small|unknown|can't|could not|undefined|singular|no such")


def seeds(seed: int, count: int) -> list[int]:
    """Different seeds in the range that ngspice takes."""
    return (1 + np.random.default_rng(seed).choice(2**31 - 2, count, replace=False)).tolist()


def simulate(
    comparator: Comparator,
    template: str,
    decks: Sequence[Mapping[str, Any]],
    *,
    workers: int | None,
    progress: Callable[[float], None] | None,
) -> Generator[tuple[str, str], None, None]:
    """Fill in the template for each deck and run it. Gives each one's results, in order, and its first complaint."""
    if workers is not None and workers < 1:
        raise InputError(f"`workers` = {workers}: must be at least 1")
    ngspice, render = tools.require("ngspice"), templates_of(__package__)
    running: deque[tuple[ExitStack, Path, tools.Process]] = deque()
    waiting = deque(decks)
    with ExitStack() as everything:
        while waiting or running:
            while waiting and len(running) < (workers or tools.cores()):
                job = everything.enter_context(ExitStack())
                folder = Path(job.enter_context(tempfile.TemporaryDirectory()))
                deck = render(template, waiting.popleft(), comparator=comparator, results=RESULTS)
                (folder / "deck.cir").write_text(deck, encoding="utf-8")
                (folder / RESULTS).touch()
                # A PDK's settings are usually kept beside the netlist, and ngspice looks in its working folder.
                if (settings := comparator.netlist.with_name(".spiceinit")).is_file():
                    shutil.copy(settings, folder)
                process = job.enter_context(tools.logged([ngspice, "-b", "deck.cir"], folder / "log"))
                running.append((job, folder, process))
            job, folder, process = running.popleft()
            with job:
                tools.finished(process)
                yield tools.read_log(folder / RESULTS), _complaint(tools.read_log(folder / "log"))
            if progress:
                progress(1 - (len(waiting) + len(running)) / len(decks))


def _complaint(log: str) -> str:
    """ngspice gives an error's cause on the lines after it."""
    lines = [" ".join(line.split()) for line in log.splitlines() if line.strip()]
    first = next((number for number, line in enumerate(lines) if _TROUBLE.search(line)), len(lines))
    return " ".join(lines[first : first + 3])[:300] or "it gave no reason"
