"""The figures of docs/core-calibration.md: `accuracy` (simulated) or `clock` (routed)."""

import argparse

import numpy as np

from stochadc.hdl import synthesis
from stochadc.hdl.core import Core
from stochadc.model import golden, signals
from stochadc.model.arrays import Floats
from stochadc.model.calibration import calibrate_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan, with_table
from stochadc.model.plan import Plan
from stochadc.model.run_rules import PERIODS, RunStatus, ramp_codes
from stochadc.model.self_calibration import self_calibrate
from stochadc.model.spec.file import load_spec

CHIPS = 20
PERIOD = 12345.6
OVERDRIVE = 0.1


def enobs(plan: Plan, chip: Chip, volts: Floats) -> tuple[float, float]:
    """Ramp ENOB, and the same once the best gain and offset are removed."""
    error = plan.volts(golden.convert(plan, chip.sample(volts))[0]) - volts
    residue = error - np.polynomial.Polynomial.fit(volts, error, 1)(volts)
    plain, fitted = (float(np.log2(plan.ladder.span / np.sqrt(12 * np.mean(e**2)))) for e in (error, residue))
    return plain, fitted


def accuracy() -> None:
    spec = load_spec("32x32", {"backend.calibration": "on-chip"})
    plan = compile_plan(spec)
    ladder = plan.ladder
    low, high = ladder.low - OVERDRIVE * ladder.span, ladder.high + OVERDRIVE * ladder.span
    print(f"median of {CHIPS} chips: ramp ENOB (with gain and offset removed)")
    for noise, drift in ((0.0, 0.0), (0.03, 0.0), (0.1, 0.0), (0.0, 0.05)):
        rows = []
        for seed in range(CHIPS):
            chip = Chip.draw(plan, seed, noise=noise * (ladder.spacing or 0))
            phase = (chip.rng.random() + np.arange(int((PERIODS + 2) * PERIOD)) / PERIOD) % 1
            indices = golden.trace(plan, chip.sample(low + (high - low) * np.abs(2 * phase - 1))).index
            runs = [self_calibrate(plan, indices, ramp) for ramp in (ramp_codes(plan, low, high), (0, 0))]
            assert all(run.status == RunStatus.DONE for run in runs)
            host = with_table(plan, np.array(calibrate_indices(spec, indices, ramp=(low, high)).volts))
            moved = chip.thresholds + drift * ladder.law.sigma * chip.rng.standard_normal(chip.thresholds.shape)
            later, volts = (
                Chip(plan, moved, chip.noise, chip.rng),
                signals.uniform(ladder.low, ladder.high, 40000, seed),
            )
            rows.append([enobs(table, later, volts) for table in (plan, host, *(run.plan for run in runs))])
        names = ("uncalibrated", "host", "on-chip, ends stated", "on-chip, ends unknown")
        cells = (f"{name} {a:.2f} ({b:.2f})" for name, (a, b) in zip(names, np.median(rows, axis=0), strict=True))
        print(f"noise {noise} Δv, drift {drift} σ: " + "; ".join(cells))


def clock(families: list[str], modes: list[str], seeds: list[int], tables: str | None) -> None:
    for family in families:
        for mode in modes:
            changes = {"backend.family": family, "backend.calibration": mode, "backend.tables": tables}
            core = Core(load_spec("32x32", changes))
            result = synthesis.measure(core, family, seeds=seeds)
            print(
                f"{family} {mode}: {result.mhz:.0f} MHz, {result.cells} cells, {result.block_rams} block RAMs, "
                f"latency {result.latency}",
                *result.critical_path,
                sep="\n    ",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", choices=["accuracy", "clock"])
    parser.add_argument("--families", nargs="+", default=["ice40", "ecp5"])
    parser.add_argument("--modes", nargs="+", default=["none", "table", "on-chip"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--tables", choices=["logic", "ram"])
    arguments = parser.parse_args()
    if arguments.figures == "clock":
        clock(arguments.families, arguments.modes, arguments.seeds, arguments.tables)
    else:
        accuracy()
