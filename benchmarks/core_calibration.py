"""The figures of docs/core-calibration.md: `accuracy` (simulated) or `clock` (routed)."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from cells import OSU
from pages import markdown_table, write_sections

from stochadc.hdl.core import Core
from stochadc.hdl.families import FAMILIES
from stochadc.hdl.synthesis import synthesize
from stochadc.hdl.synthesis.fpga import Synthesis, measure
from stochadc.model.arrays import Floats, Ints
from stochadc.model.compiler import compile_plan
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunStatus, ramp_codes
from stochadc.model.self_calibration import self_calibrate
from stochadc.model.spec.file import load_spec

PAGE = "docs/core-calibration.md"
SEEDS = (1, 2, 3)
CHIPS = 200
PERIOD = 12345.6
HITS = 250_000
# The `32x32` preset, and a source that overdrives each end by a tenth of the range.
LEVELS, SIGMA = np.repeat(0.1 + 0.025 * np.arange(32), 32), 0.025
LOW, SPAN = 0.1, 0.775
ENDS = LOW - 0.1 * SPAN, LOW + 1.1 * SPAN


@dataclass
class PlainChip:
    """A chip that owes nothing to the package: its index is the number of thresholds below the input."""

    thresholds: Floats

    def indices(self, volts: Floats) -> Ints:
        return np.searchsorted(self.thresholds, volts)

    def enob(self, plan: Plan) -> float:
        volts = np.linspace(LOW, LOW + SPAN, 9973)
        error = plan.volts(plan.absolute_table.table[self.indices(volts)]) - volts
        return float(np.log2(SPAN / np.sqrt(12 * np.mean(error**2))))


def triangle(error: Callable[[Floats], Floats | float] = lambda height: 0) -> Floats:
    """`error` is a share of the range, at each share of the way up."""
    height = np.abs(2 * ((0.3 + np.arange(int((PERIODS + 2) * PERIOD)) / PERIOD) % 1) - 1)
    return ENDS[0] + (ENDS[1] - ENDS[0]) * height + SPAN * error(height)


def hum(size: float) -> Floats:
    return triangle(lambda height: size * np.sin(6 * np.pi * height + 1))


def accuracy() -> None:
    plan, rng = compile_plan(load_spec("32x32", {"backend.calibration": "on-chip"})), np.random.default_rng(1)
    stated, random = ramp_codes(plan, *ENDS), rng.uniform(*ENDS, 2 * HITS)
    both = {"stated": stated, "unknown": (0, 0)}
    # The source, the ends, the hits, and the chips' σ over the spec's.
    cases = [
        ("Clean triangle", triangle(), both, 0, 1.0),
        (f"{HITS:,} random hits", random, both, HITS, 1.0),
        ("Clean triangle, σ 1.5 times the spec's", triangle(), {"stated": stated}, 0, 1.5),
        ("Ends off by 0.5%", triangle(lambda height: 0.005), {"stated": stated}, 0, 1.0),
        ("Ends off by 1%", triangle(lambda height: 0.01), {"stated": stated}, 0, 1.0),
        ("Bowed by 2.5%", triangle(lambda height: 0.1 * height * (1 - height)), {"unknown": (0, 0)}, 0, 1.0),
        ("Bowed by 5%", triangle(lambda height: 0.2 * height * (1 - height)), both, 0, 1.0),
        *((f"Hum of {size:.1%}", hum(size), {"stated": stated}, 0, 1.0) for size in (0.003, 0.007, 0.01, 0.03)),
    ]
    rows = []
    for name, volts, ramps, hits, spread in cases:
        chips = [PlainChip(np.sort(LEVELS + spread * SIGMA * rng.standard_normal(1024))) for _ in range(CHIPS)]
        before = np.array([chip.enob(plan) for chip in chips])
        for ends, ramp in ramps.items():
            runs = (self_calibrate(plan, chip.indices(volts), ramp, hits=hits) for chip in chips)
            results = [(run.status, chip.enob(run.plan)) for chip, run in zip(chips, runs, strict=True)]
            statuses, after = np.array(results).T
            assert np.isin(statuses, (RunStatus.DONE, RunStatus.REFUSED)).all()
            shares = (f"{np.mean(flags):.1%}" for flags in (statuses == RunStatus.REFUSED, after < before))
            medians = (f"{np.median(bits):.2f}" for bits in (before, after))
            rows.append((name, ends, *medians, *shares, f"{max(0, (before - after).max()):.2f}"))
    header = ("Source", "Ends", "ENOB before", "ENOB after", "Refused", "Left worse", "Largest loss, bits")
    write_sections(PAGE, {"accuracy": markdown_table(header, rows)})


def core_of(family: str, calibration: str) -> Core:
    return Core(load_spec("32x32", {"backend.family": family, "backend.calibration": calibration}))


def size_of(result: Synthesis) -> tuple[int, int]:
    return result.cells, result.block_rams


def clock(cases: list[str]) -> None:
    rows = []
    for family, calibration in (case.split(":") for case in cases):
        result = measure(core_of(family, calibration), family, seeds=SEEDS)
        rows.append(
            (FAMILIES[family].device, f"`{calibration}`", f"{result.mhz:.0f}", *size_of(result), result.latency)
        )
    write_sections(
        PAGE, {"clock": markdown_table(("Device", "Calibration", "MHz", "Cells", "Block RAMs", "Latency"), rows)}
    )


def in_cells() -> None:
    rows = []
    for calibration in ("none", "prune", "table"):
        keys = {"liberty": OSU, "mhz": 100, "input_stages": 0, "calibration": calibration}
        result = synthesize(load_spec("16x8", {f"backend.{key}": value for key, value in keys.items()}))
        rows.append((f"`{calibration}`", f"{result.area_um2:,.0f}", f"{result.pj_per_sample:.0f}", result.flip_flops))
    write_sections(PAGE, {"cells": markdown_table(("Calibration", "µm²", "pJ a sample", "Flip-flops"), rows)})


if __name__ == "__main__":
    every = [f"{family}:{calibration}" for family in ("ice40", "ecp5") for calibration in ("none", "table", "on-chip")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", choices=["accuracy", "clock", "cells"])
    parser.add_argument("cases", nargs="*", default=every, help="for `clock`, such as ecp5:table")
    arguments = parser.parse_args()
    {"accuracy": accuracy, "clock": lambda: clock(arguments.cases), "cells": in_cells}[arguments.figures]()
