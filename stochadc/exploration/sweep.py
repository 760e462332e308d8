"""`evaluate`, and `synth` on request, over a grid of spec values: a table, and the accuracy-area frontier."""

import csv
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from stochadc.model.errors import InputError, MissingToolError, StochadcError
from stochadc.model.evaluation import check_options
from stochadc.model.output_files import replacing
from stochadc.model.spec.file import SpecLike, load_spec
from stochadc.model.statistics.offsets import offset_law

from .sweep_points import Grid, Journal, Point, grid_changes, measure
from .workers import run_locally, run_on_cluster

Row = dict[str, Any]
_MOST_LISTED = 20
# In bits. Less is within the sampling error, and not worth any area.
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Sweep:
    """A row for each point, in the grid's order: the varied keys, then its figures or its `failure`."""

    keys: list[str]
    rows: list[Row]
    resumed: int  # points that an earlier run had finished

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if "failure" in row]

    @cached_property
    def area(self) -> str:
        return "cells" if any("cells" in row for row in self.rows) else "estimated_cells"

    @cached_property
    def scored(self) -> list[tuple[Row, float]]:
        """Rows with their ENOB, calibrated where the spec is. A sweep of detectors has symbol error rates instead."""
        enobs = [(row, row.get("calibrated_ramp_enob") or row["ramp_enob"]) for row in self.rows if "ramp_enob" in row]
        return enobs or [(row, row["symbol_error_rate"]) for row in self.rows if "symbol_error_rate" in row]

    @cached_property
    def detects(self) -> bool:
        return not any("ramp_enob" in row for row in self.rows)

    @cached_property
    def frontier(self) -> list[tuple[Row, float]]:
        """The points that are more accurate than every smaller one, smallest first."""
        sign, gain = (-1, 0) if self.detects else (1, _LEAST_GAIN)
        best: list[tuple[Row, float]] = []
        for row, score in sorted(self.scored, key=lambda pair: (pair[0][self.area], -sign * pair[1])):
            if not best or sign * (score - best[-1][1]) > gain:
                best.append((row, score))
        return best

    def label(self, row: Row) -> str:
        return ", ".join(f"{key}={row[key]}" for key in self.keys)

    def marked_rows(self) -> list[Row]:
        best = {id(row) for row, _ in self.frontier}
        return [{key: row[key] for key in self.keys} | {"frontier": id(row) in best} | row for row in self.rows]

    def figures(self) -> dict[str, Any]:
        return {
            "points": len(self.rows),
            "failed": len(self.failures),
            "resumed": self.resumed,
            "rows": self.marked_rows(),
        }

    def summary(self) -> str:
        lines = [f"{len(self.rows)} points: {self.resumed} from an earlier run, {len(self.failures)} failed"]
        if self.frontier:
            accuracy = "error rate" if self.detects else "ramp ENOB"
            lines.append(f"{self.area.replace('_', ' '):>15}  {accuracy:>10}  on the frontier (simulated)")
            lines += [f"{row[self.area]:15}  {score:10.3g}  {self.label(row)}" for row, score in self.frontier]
        lines += [f"failed: {self.label(row)}: {row['failure']}" for row in self.failures[:_MOST_LISTED]]
        return "\n".join(lines)

    def save(self, path: str | PathLike[str]) -> None:
        rows = self.marked_rows()
        columns = [*dict.fromkeys(name for row in rows for name in row if name != "failure"), "failure"]
        with (
            replacing(Path(path)) as scratch,
            scratch.open("w", encoding="utf-8", errors="replace", newline="") as stream,
        ):
            writer = csv.DictWriter(stream, columns)
            writer.writeheader()
            writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)


def sweep(
    spec: SpecLike,
    grid: Grid,
    *,
    journal: str | PathLike[str] | None = None,
    synth: str | None = None,
    samples: int | None = None,
    chips: int | None = None,
    seed: int = 0,
    target_enob: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Sweep:
    """Measure `spec` under every combination in `grid`, as in `{"array.redundancy": [8, 16]}`, each from `seed`.

    `synth` names a family to synthesize for. Points that the `journal` file holds are not measured again. The work
    runs on the Dask cluster at `scheduler`, or else in `workers` new processes, so a script must call this under
    `if __name__ == "__main__":`.
    """
    check_options(samples, chips, target_enob)
    if workers is not None and (workers < 1 or scheduler):
        raise InputError(f"workers = {workers}: must be at least 1, and is for local processes, not for a cluster")
    base, changes = load_spec(spec, {"backend.family": synth} if synth else None), grid_changes(grid)
    offset_law(base.offsets)  # a bad file is one error, not one for each point
    rows: list[Row] = [dict(change) for change in changes]
    points = {}
    for place, change in enumerate(changes):
        try:
            varied = load_spec(base, {key: None if value == "default" else value for key, value in change.items()})
            points[place] = Point(varied, samples, chips, seed, target_enob, bool(synth)).pinned()
        except InputError as error:
            rows[place]["failure"] = str(error)
    if not points:
        raise InputError(f"no point of the grid is a valid spec: {rows[0]['failure']}")

    record = None if journal is None else Journal(Path(journal))
    keys = {place: point.key() for place, point in points.items()} if record else {}
    for place, key in keys.items():
        if record and key in record.figures:
            rows[place] |= record.figures[key]
            del points[place]
    places, jobs = list(points), list(points.values())
    outcomes = run_on_cluster(measure, jobs, scheduler) if scheduler and jobs else run_locally(measure, jobs, workers)
    with closing(outcomes):
        for done, (job, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, MissingToolError):
                raise outcome
            if isinstance(outcome, BaseException):
                outcome = {"failure": _described(outcome)}
            elif record:
                record.add(keys[places[job]], outcome)
            rows[places[job]] |= outcome
            progress(done / len(jobs))
    return Sweep(list(changes[0]), rows, len(keys) - len(jobs) if record else 0)


def _described(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, StochadcError) else f"{type(error).__name__}: {text}"


def _cell(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return ""
    # A spreadsheet would run such a text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
