"""`evaluate`, and `synth` on request, over a grid of spec values: a table, and the accuracy-area frontier."""

from __future__ import annotations

import csv
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stochadc.model.compiler import PlanLike
from stochadc.model.errors import InputError, MissingToolError, StochadcError
from stochadc.model.evaluation import check_options
from stochadc.model.output_files import PathName, refuse_overwriting, replacing
from stochadc.model.plan import Plan
from stochadc.model.spec.file import load_spec
from stochadc.model.statistics.offsets import offset_law

from .costs import Prices
from .sweep_points import Grid, Journal, Point, grid_changes, measure
from .workers import run_locally, run_on_cluster

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
_MOST_LISTED = 20
_AREAS = ("area_um2", "estimated_area_um2", "cells", "estimated_cells")
# In bits. Less is within the sampling error, and not worth any area.
_LEAST_GAIN = 0.01


@dataclass(frozen=True, repr=False)
class Sweep:
    """A row for each point, in the grid's order: the varied keys, then its figures or its `failure`."""

    keys: list[str]
    rows: list[Row]
    resumed: int  # points that an earlier run had finished
    files: tuple[Path, ...] = ()  # that the points' specs were read from, which no output may replace

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.rows)} points: {len(self.frontier)} on the frontier, {len(self.failures)} failed>"

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if "failure" in row]

    @cached_property
    def area(self) -> str:
        """The column that the frontier goes by: the most exact area that every measured point has."""
        measured = [row for row in self.rows if "failure" not in row]
        return next(name for name in _AREAS if all(name in row for row in measured))

    @property
    def area_label(self) -> str:
        return self.area.replace("_", " ")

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
            lines.append(f"{self.area_label:>18}  {accuracy:>10}  on the frontier (simulated)")
            lines += [f"{row[self.area]:18.0f}  {score:10.3g}  {self.label(row)}" for row, score in self.frontier]
        lines += [f"failed: {self.label(row)}: {row['failure']}" for row in self.failures[:_MOST_LISTED]]
        lines += list(dict.fromkeys(row["note"] for row in self.rows if "note" in row))[:_MOST_LISTED]
        return "\n".join(lines)

    def plot(self) -> Figure:
        """Accuracy against area, with the frontier."""
        from .sweep_plot import frontier_figure

        return frontier_figure(self)

    def save(self, path: PathName) -> None:
        """Write the table as CSV."""
        rows = self.marked_rows()
        columns = [*dict.fromkeys(name for row in rows for name in row if name != "failure"), "failure"]
        with (
            replacing(path, self.files) as scratch,
            scratch.open("w", encoding="utf-8", errors="replace", newline="") as stream,
        ):
            writer = csv.DictWriter(stream, columns)
            writer.writeheader()
            writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)


def sweep(
    spec: PlanLike,
    grid: Grid,
    *,
    journal: PathName | None = None,
    synth: str | None = None,
    samples: int | None = None,
    chips: int | None = None,
    seed: int = 0,
    target_enob: float | None = None,
    target_sndr: float | None = None,
    comparator_area: float | None = None,
    comparator_energy: float | None = None,
    outputs: Sequence[PathName] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Sweep:
    """Measure `spec` under every combination in `grid`, as in `{"array.redundancy": [8, 16]}`, each from `seed`.

    `synth` names a family to synthesize for. With a cell library the area is in µm², and `comparator_area` and
    `comparator_energy` are added for each comparator. Points that the `journal` file holds are not measured again.
    `outputs` names files that the caller will write: one that would replace an input is refused before the work.

    The work runs on the Dask cluster at `scheduler`, or else in `workers` new processes, so a script must call this
    under `if __name__ == "__main__":`.
    """
    check_options(samples, chips, target_enob, target_sndr)
    if workers is not None and (workers < 1 or scheduler):
        raise InputError(f"workers = {workers}: must be at least 1, and is for local processes, not for a cluster")
    prices, spec = Prices(0, comparator_area, comparator_energy), spec.spec if isinstance(spec, Plan) else spec
    base, changes = load_spec(spec, {"backend.family": synth} if synth else None), grid_changes(grid)
    offset_law(base.offsets, base.array.unit)  # a bad file is one error, not one for each point
    rows: list[Row] = [dict(change) for change in changes]
    points, files = {}, dict.fromkeys(base.files)
    for place, change in enumerate(changes):
        try:
            varied = load_spec(base, {key: None if value == "default" else value for key, value in change.items()})
            files |= dict.fromkeys(varied.files)
            prices.check(varied)
            points[place] = Point(varied, samples, chips, seed, target_enob, target_sndr, prices, bool(synth)).pinned()
        except InputError as error:
            rows[place]["failure"] = str(error)
    if not points:
        raise InputError(f"no point of the grid is a valid spec: {rows[0]['failure']}")

    for output in (*outputs, *filter(None, [journal])):
        refuse_overwriting(output, list(files))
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
    return Sweep(list(changes[0]), rows, len(keys) - len(jobs) if record else 0, tuple(files))


def _described(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, StochadcError) else f"{type(error).__name__}: {text}"


def _cell(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return ""
    # A spreadsheet would run such a text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
