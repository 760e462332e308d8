"""What calibration gains, on simulated chips: the figures of docs/calibration.md.

    python benchmarks/calibration.py [--chips N]

Each chip is calibrated by `calibrate_indices` and then measured, through the golden model's integer codes, on inputs
that the calibration never saw.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stochadc.model import golden, signals
from stochadc.model.arrays import Floats
from stochadc.model.calibration import apply_calibration, calibrate_indices
from stochadc.model.calibration.indices import index_plan, word_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.fitting.spectrum import sndr_db
from stochadc.model.plan import Plan
from stochadc.model.spec.file import load_spec

SAMPLES = 65536
TEST_SAMPLES = 50_000
ENDS = (0.05, 0.925)
SPEC = load_spec("32x32")
SPACING = SIGMA = 0.025


def calibrated(chip: Chip, volts: Floats, shape: str, ends: tuple[float, float]) -> Plan:
    spec = chip.plan.spec
    indices = word_indices(index_plan(spec), chip.sample(volts))
    return apply_calibration(spec, calibrate_indices(spec, indices, **{shape: ends}))


def enob(estimates: Floats, volts: Floats, span: float) -> float:
    return float(np.log2(span / np.sqrt(12 * np.mean((estimates - volts) ** 2))))


def dense_array(seed: int, plan: Plan) -> Iterator[tuple[str, float, float]]:
    """Each case's ramp ENOB before and after, for inputs between the lowest and the highest window centre."""
    low, high = plan.ladder.centres(plan.window)[[0, -1]]
    inputs = signals.uniform(low, high, TEST_SAMPLES, seed=1000 + seed)

    def case(name: str, chip: Chip, table: Plan) -> tuple[str, float, float]:
        words = chip.sample(inputs)
        before, after = (
            enob(use.volts(golden.convert(use, words)[0]), inputs, high - low) for use in (chip.plan, table)
        )
        return name, before, after

    def on_ramp(chip: Chip, samples: int = SAMPLES) -> Plan:
        return calibrated(chip, signals.ramp(*ENDS, samples), "ramp", ENDS)

    quiet = Chip.draw(plan, seed)
    table = on_ramp(quiet)
    yield (first := case("ramp", quiet, table))
    edges = np.concatenate([[low], np.clip(np.sort(quiet.thresholds, axis=None), low, high), [high]])
    cells = np.searchsorted(edges, inputs) - 1
    yield "every threshold known", first[1], enob((edges[cells] + edges[cells + 1]) / 2, inputs, high - low)
    yield case("shortest ramp accepted", quiet, on_ramp(quiet, 4500))
    sine = signals.sine(*ENDS, SAMPLES, 10.3, phase=seed)
    yield case("sine of 10.3 cycles", quiet, calibrated(quiet, sine, "sine", ENDS))
    for level in (-70, -60, -50):
        third = np.ptp(ENDS) / 2 * 10 ** (level / 20) * signals.sine(-1, 1, SAMPLES, 3 * 10.3, phase=3 * seed)
        yield case(f"third harmonic in phase, at {level} dBc", quiet, calibrated(quiet, sine + third, "sine", ENDS))
    turn = np.random.default_rng(3000 + seed).uniform(0, 2 * np.pi)
    third = np.ptp(ENDS) / 2e3 * signals.sine(-1, 1, SAMPLES, 3 * 10.3, phase=turn)
    yield case("the -60 dBc harmonic at a random phase", quiet, calibrated(quiet, sine + third, "sine", ENDS))
    for share in (0.03, 0.1):
        noisy = Chip.draw(plan, seed, noise=share * SPACING)
        yield case(f"noise of {share} spacings", noisy, on_ramp(noisy))
    drift = 0.05 * SIGMA * np.random.default_rng(2000 + seed).standard_normal(quiet.thresholds.shape)
    yield case("offsets drift by 0.05 sigma afterwards", replace(quiet, thresholds=quiet.thresholds + drift), table)
    stuck = Chip.draw(plan, seed, stuck=0.02)
    yield case("2% stuck", stuck, on_ramp(stuck))
    folded = replace(stuck, plan=compile_plan(load_spec(SPEC, {"backend.select": "fold"})))
    yield case("2% stuck, folded", folded, on_ramp(folded))


def stochastic_array(seed: int, plan: Plan) -> Iterator[tuple[str, float, float]]:
    """SNDR before and after, on a sine of 1.5σ."""
    low, high = plan.ladder.low, plan.ladder.high
    chip, ends = Chip.draw(plan, seed), (1.1 * low, 1.1 * high)
    table = calibrated(chip, signals.ramp(*ends, SAMPLES), "ramp", ends)
    words = chip.sample(signals.sine(low, high, 16384, 1001.37))
    before, after = (sndr_db(golden.convert(use, words)[0]) for use in (plan, table))
    yield "ramp", before, after


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chips", type=int, default=40)
    chips = parser.parse_args().chips
    for title, cases, spec in (
        ("32 x 32, ramp ENOB", dense_array, SPEC),
        ("1 x 2047, SNDR in dB", stochastic_array, "stochastic"),
    ):
        plan, results = compile_plan(spec), defaultdict(list)
        for seed in range(chips):
            for name, before, after in cases(seed, plan):
                results[name].append(
                    (before, after, after - before, after - results["ramp"][seed][1] if name != "ramp" else 0)
                )
        print(f"\n{title}; medians of {chips} simulated chips\n{'':44}before   after    gain  beside ramp")
        for name, rows in results.items():
            print(f"{name:42}" + "".join(f"{value:8.3f}" for value in np.median(rows, axis=0)))


if __name__ == "__main__":
    main()
