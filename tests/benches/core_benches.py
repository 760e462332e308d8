"""Running a cocotb bench that builds its own model of the design from the spec."""

import json
import os
import tempfile
from pathlib import Path

from stochadc.model.spec import Spec
from stochadc.model.spec.file import load_spec
from stochadc.sim.cocotb_runner import BenchResult, run_bench

_VARIABLE = "STOCHADC_BENCH_SPEC"


def run_with_spec(
    spec: Spec, verilog: str, top: str, bench: str, *, simulator: str = "icarus", tests: str | None = None
) -> BenchResult:
    """Run the module `bench` of this folder on the text `verilog`."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "design.v")
        source.write_text(verilog, encoding="utf-8")
        env = {_VARIABLE: spec.model_dump_json(exclude_none=True)}
        return run_bench([source], top, f"benches.{bench}", simulator=simulator, env=env, tests=tests)


def bench_spec() -> Spec:
    """Inside the bench: the spec that `run_with_spec` was given."""
    return load_spec(json.loads(os.environ[_VARIABLE]))
