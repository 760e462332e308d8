import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import LocalCluster
from support import OSU_CELLS, make_spec, run_cli

from stochadc.exploration.sweep import Sweep, sweep
from stochadc.exploration.sweep_points import grid_changes, parse_axes
from stochadc.exploration.workers import run_locally
from stochadc.model.errors import InputError
from stochadc.model.evaluation import evaluate
from stochadc.model.spec.file import load_spec

SPEC, GRID = make_spec(4, 2), {"array.redundancy": [1, 2, 4], "backend.window": [2, 9]}
QUICK = {"samples": 200, "chips": 4}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    journal = tmp_path_factory.mktemp("sweep") / "points.jsonl"
    return sweep(SPEC, GRID, journal=journal, workers=2, **QUICK), journal


def test_each_point_is_its_evaluation_or_its_failure(first_run):
    result, _ = first_run
    assert [row["backend.window"] for row in result.failures] == [9, 9, 9]
    assert "must be from 1 to" in result.failures[0]["failure"]
    alone = evaluate(load_spec(SPEC, {"array.redundancy": 4, "backend.window": 2}), **QUICK)
    assert result.rows[4]["mse"] == alone.mse.value


def test_a_cluster_gives_the_same_rows(first_run):
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, dashboard_address=None) as cluster:
        assert sweep(SPEC, GRID, scheduler=cluster.scheduler_address, **QUICK).rows == first_run[0].rows


def test_a_cut_off_journal_resumes_with_one_worker(first_run, tmp_path):
    result, journal = first_run
    (cut := tmp_path / "cut.jsonl").write_bytes(journal.read_bytes()[:-20])
    for resumed in (2, 3):
        again = sweep(SPEC, GRID, journal=cut, workers=1, **QUICK)
        assert (again.resumed, again.rows) == (resumed, result.rows)


def test_an_edited_offsets_file_is_measured_again_and_synthesis_is_joined(tmp_path):
    offsets, journal, results = tmp_path / "offsets.txt", tmp_path / "points.jsonl", []
    for scale in (1, 2):
        offsets.write_text("\n".join(str(scale * step / 10) for step in range(-10, 11)))
        spec = make_spec(3, 2, None, offsets={"file": offsets, "file_unit": "V"})
        results += sweep(spec, {"array.redundancy": [2]}, journal=journal, synth="generic", **QUICK).rows
    assert results[1]["offset_sigma"] == pytest.approx(2 * results[0]["offset_sigma"])
    assert results[1]["cells"] > results[1]["flip_flops"] > 6


def test_with_a_cell_library_the_frontier_goes_by_the_whole_area():
    spec = make_spec(4, 2, liberty=OSU_CELLS, mhz=100)
    result = sweep(spec, {"array.redundancy": [3]}, comparator_area=50, synth="generic", workers=1, **QUICK)
    (row,) = result.rows
    assert row["area_um2"] == pytest.approx(row["backend_area_um2"] + 12 * 50)
    assert row["estimated_area_um2"] == pytest.approx(row["estimated_backend_area_um2"] + 12 * 50)
    assert result.plot().axes[0].get_xlabel() == "area µm²" and len(repr(result)) < 80


def test_a_file_that_only_one_point_reads_is_not_replaced(tmp_path):
    (offsets := tmp_path / "runs.csv").write_text("0.1")
    grid = {("offsets.sigma", "offsets.file"): [("default", str(offsets))]}
    with pytest.raises(InputError, match="would replace an input"):
        sweep(SPEC, grid, outputs=[offsets])


def test_a_worker_that_dies_loses_only_its_own_job():
    jobs = ["1", "__import__('os')._exit(9)", "3", "1 / 0", "5"]
    outcomes = dict(run_locally(eval, jobs, 2))
    assert [outcomes[place] for place in (0, 2, 4)] == [1, 3, 5]
    assert "died" in str(outcomes[1]) and isinstance(outcomes[3], ZeroDivisionError)


def test_the_frontier_and_the_table(tmp_path):
    points = [("a", 10, 3.0), ("=1+1", 20, 2.9), ("c", 20, 4.0), ("d", 30, 4.0), ("e", 40, 5.0)]
    result = Sweep(
        ["key"], [{"key": key, "estimated_cells": cells, "ramp_enob": enob} for key, cells, enob in points], 0
    )
    result.save(tmp_path / "table.csv")
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [row["key"] for row in rows if row["frontier"] == "True"] == ["a", "c", "e"]
    assert rows[1]["key"] == "'=1+1"


def test_axes_from_the_command_line():
    grid = parse_axes(["array.levels, array.spacing=[4,0.5],[8,0.25]", "backend.window=default, 2"])
    assert grid_changes(grid)[2] == {"array.levels": 8, "array.spacing": 0.25, "backend.window": "default"}
    assert grid_changes(grid)[3]["backend.window"] == 2


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["array.redundancy"], "with its values"),
        (["array.redundancy=1", "array.redundancy=2"], "each key once"),
        (["array.levels,array.spacing=4,8"], "a list of 2"),
        (["array.redundency=1,2"], "unknown key"),
    ],
)
def test_a_bad_grid_is_refused_at_once(axes, message):
    with pytest.raises(InputError, match=message):
        sweep(SPEC, parse_axes(axes))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_the_earlier_table(tmp_path, stop):
    (table := tmp_path / "my sweep.csv").write_text("earlier")
    options = ["sweep", "16x8", "--samples", "200", "--chips", "4", "--workers", "1", "-o", str(table), "--vary"]
    many = "array.redundancy=" + ",".join(map(str, range(1, 400)))
    journal = table.with_suffix(".jsonl")
    with subprocess.Popen(
        [sys.executable, "-m", "stochadc", *options, many], stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size):
            time.sleep(0.05)
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        # The pipe closes only when every process that inherited it has ended.
        errors = process.communicate(timeout=120)[1]
    assert (process.returncode, table.read_text()) == (128 + stop, "earlier")
    assert b"Traceback" not in errors

    if stop == signal.SIGINT:
        result = run_cli(*options, "array.redundancy=1,0")
        assert result.returncode == 1 and "2 points: 1 from an earlier run, 1 failed" in result.stdout
        assert Path(table.with_suffix(".png")).read_bytes().startswith(b"\x89PNG")
        assert len(table.read_text().splitlines()) == 3
