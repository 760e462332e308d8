"""What calibration gains and what it refuses, on simulated chips. Writes the figures of docs/calibration.md.

    python benchmarks/calibration.py [--chips N] [--only SECTION ...]

The chips are `bench_chip.BenchChip`. Each is scored, through the core's integer codes, on inputs that the calibration
never saw.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from bench_chip import BenchChip, clean_record, live_signal, ramp, rc_curve, sine
from pages import markdown_table, write_sections

from stochadc.model.arrays import Floats
from stochadc.model.calibration import (
    Calibration,
    apply_calibration,
    calibrate,
    calibrate_histogram,
    calibrate_indices,
)
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec
from stochadc.model.words import pack

SPEC, SIGMA, ENDS, SAMPLES = load_spec("32x32"), 0.025, (0.03, 0.945), 32768
RAMP = ramp(*ENDS, SAMPLES)
SHIFT = 0.05
LIVE_SAMPLES = 1 << 20


def learn(chip: BenchChip, volts: Floats, **method: Any) -> Calibration:
    return calibrate_indices(chip.spec, chip.indices(volts), **method)


def enob(chip: BenchChip, calibration: Calibration, *, linear: bool = False) -> float:
    return chip.enob(apply_calibration(chip.spec, calibration), linear=linear)


def random_histogram(chip: BenchChip, hits: int) -> Floats:
    widths = np.diff(np.sort(chip.thresholds).clip(*ENDS), prepend=ENDS[0], append=ENDS[1])
    middles = ENDS[0] + widths.cumsum() - widths / 2
    return np.bincount(chip.indices(middles), chip.rng.multinomial(hits, widths / widths.sum()), len(widths))


def medians(header: list[str], cases: Callable[[int], Iterator[tuple[Any, ...]]], chips: int) -> str:
    rows = defaultdict(list)
    for seed in range(chips):
        for name, *figures in cases(seed):
            rows[name].append(figures)
    return markdown_table(header, ([name, *(f"{x:.2f}" for x in np.median(row, axis=0))] for name, row in rows.items()))


def sources(chips: int) -> str:
    def cases(seed: int) -> Iterator[tuple[str, float, float]]:
        chip = BenchChip(SPEC, seed)
        yield "No calibration", chip.enob(), chip.enob(linear=True)
        yield "For comparison: every threshold known", chip.ideal_enob(), chip.ideal_enob()
        curve = rc_curve(ENDS[0], ENDS[1] - SHIFT, SAMPLES, 3)
        impure = [sine(ENDS[0], ENDS[1] - SHIFT, SAMPLES, 10.3, phase, -40) for phase in (seed, seed + 2)]
        calibrations = {
            "`--ramp LO HI`": learn(chip, RAMP, ramp=ENDS),
            "`--ramp LO HI`, 2048 samples": learn(chip, ramp(*ENDS, 2048), ramp=ENDS),
            "`--sine LO HI`, 10.3 cycles": learn(chip, sine(*ENDS, SAMPLES, 10.3, seed), sine=ENDS),
            **{
                f"The same with second and third harmonics of {dbc} dBc": learn(
                    chip, sine(*ENDS, SAMPLES, 10.3, seed, dbc), sine=ENDS
                )
                for dbc in (-70, -60)
            },
            "`--ramp`, end points unknown": learn(chip, RAMP, ramp=True),
            "`--shifted` by 50 mV, an RC curve of three time constants": learn(
                chip, curve, shifted=chip.indices(curve + SHIFT)
            ),
            "`--shifted` by 50 mV, a sine with harmonics of -40 dBc": learn(
                chip, impure[0], shifted=chip.indices(impure[1] + SHIFT)
            ),
            **{
                f"`--uniform`, {hits:,} random samples": calibrate_histogram(
                    SPEC, random_histogram(chip, hits), uniform=ENDS
                )
                for hits in (250_000, 4_000_000)
            },
        }
        for name, calibration in calibrations.items():
            yield name, enob(chip, calibration), enob(chip, calibration, linear=True)

    return medians(["Source", "ENOB", "Linear ENOB"], cases, chips)


def arrays(chips: int) -> str:
    folded, single = load_spec(SPEC, {"backend.select": "fold"}), load_spec("stochastic")

    def cases(seed: int) -> Iterator[tuple[str, float, float]]:
        for name, chip in {
            "Comparator noise of 0.03 σ": BenchChip(SPEC, seed, noise=0.03 * SIGMA),
            "Comparator noise of 0.1 σ": BenchChip(SPEC, seed, noise=0.1 * SIGMA),
            "2% of the comparators dead": BenchChip(SPEC, seed, stuck=0.02),
            'The same with `select = "fold"`': BenchChip(folded, seed, stuck=0.02),
        }.items():
            yield name, chip.enob(), enob(chip, learn(chip, RAMP, ramp=ENDS, trust_source=True))
        chip, ends = BenchChip(single, seed), (-0.23, 0.23)
        yield "1 × 2047, no noise", chip.enob(), enob(chip, learn(chip, ramp(*ends, SAMPLES), ramp=ends))

    return medians(["Chip, calibrated on a ramp", "Before", "After"], cases, chips)


def flaws(chips: int) -> str:
    swing, quick = ENDS[1] - ENDS[0], ramp(*ENDS, 8192)
    curve = rc_curve(ENDS[0], ENDS[1] - SHIFT, 16384, 3)

    def hum(share: float) -> Callable[[BenchChip], Calibration]:
        return lambda chip: learn(
            chip,
            quick + share * swing * sine(-1, 1, len(quick), chip.rng.uniform(1, 10), chip.rng.uniform(0, 7)),
            ramp=ENDS,
        )

    def sag(share: float) -> Callable[[BenchChip], Calibration]:
        return lambda chip: learn(chip, rc_curve(*ENDS, len(quick), 8 * share), ramp=ENDS)

    def growth(share: float) -> Callable[[BenchChip], Calibration]:
        return lambda chip: learn(chip, curve, shifted=chip.indices((1 + share) * curve + SHIFT))

    def hits(count: int) -> Callable[[BenchChip], Calibration]:
        return lambda chip: calibrate_histogram(SPEC, random_histogram(chip, count), uniform=ENDS)

    late = np.pad(sine(*ENDS, 16384, 11), (150, 0), mode="edge")
    cases = {
        **{f"A ramp with hum of {share:.1%} of its swing": hum(share) for share in (0.003, 0.005, 0.01, 0.03)},
        **{f"An RC curve as a ramp, {share:.1%} off straight": sag(share) for share in (0.002, 0.005, 0.01)},
        "A sine that starts 150 samples late": lambda chip: learn(chip, late, sine=ENDS),
        **{f"`--shifted`, the second record {share:.1%} larger": growth(share) for share in (0.002, 0.006, 0.02)},
        **{f"`--uniform`, {count:,} random samples": hits(count) for count in (8000, 64_000)},
        "A ramp whose stated end points are 2% of its swing too low": lambda chip: learn(
            chip, quick + 0.02 * swing, ramp=ENDS
        ),
    }
    rows, benches = [], [BenchChip(SPEC, seed) for seed in range(chips)]
    for name, case in cases.items():
        gains = []
        for chip in benches:
            try:
                gains.append(enob(chip, case(chip)) - chip.enob())
            except InputError:
                continue
        spread = [f"{value:+.2f}" for value in (np.median(gains), min(gains))] if gains else ["", ""]
        rows.append([name, f"{chips - len(gains)} of {chips}", *spread])
    return markdown_table(["Flaw", "Refused", "Median gain in bits, if taken", "Least gain"], rows)


def clean(chips: int) -> str:
    shapes = [(32, 32, 1), (1, 512, 1), (16, 8, 0.8), (63, 1, 0.2), (16, 16, 0.3), (1, 31, 1), (4, 2, 1), (4, 16, 0.03)]
    backends = [{}] * len(shapes) + [{"select": "fold"}, {"select": "vote"}, {"window": 4}]
    gains, refusals = [], []
    for (levels, redundancy, sigma), backend in zip(
        [*shapes, (64, 8, 1), (24, 16, 1), (8, 16, 2)], backends, strict=True
    ):
        array = {"levels": levels, "redundancy": redundancy, "spacing": 1}
        spec = load_spec({"array": array, "offsets": {"sigma": sigma}, "backend": backend})
        for seed in range(6 * chips):
            chip, volts, method = clean_record(spec, seed)
            try:
                gains.append(enob(chip, learn(chip, volts, **method)) - chip.enob())
                if gains[-1] < -0.02:
                    print(f"{levels} x {redundancy}, seed {seed}: gains {gains[-1]:.2f} with {method}", flush=True)
            except InputError as error:
                refusals.append(error)
                print(f"{levels} x {redundancy}, seed {seed}: {error}")
    return (
        f"Of {len(gains) + len(refusals)} random clean records, ramps and sines of every allowed kind on "
        f"{len(backends)} arrays from 4 × 2 to 32 × 32, {len(refusals) or 'none'} {'were' if refusals[1:] else 'was'} "
        f"refused. The least gain was {min(gains):+.2f} bit."
    )


def tracking(chips: int) -> str:
    smooth, rough = ("noise", "a sine", "two tones"), ("DC", "four symbols", "a sine of 64 phases")
    signals = {
        name: np.sort(live_signal(name, 0.1, 0.875, LIVE_SAMPLES))
        for name in (*smooth, *rough, "sixteen blurred symbols")
    }

    def cases(seed: int) -> Iterator[tuple[str, float, float, float, float]]:
        for drift, noise, names in (
            (0.1, 0, signals),
            (0.2, 0, smooth[:1]),
            (0.1, 0.03, smooth[:1]),
            (0, 0, smooth[:1]),
        ):
            chip = BenchChip(SPEC, seed, noise=noise * SIGMA)
            old = learn(chip, RAMP, ramp=ENDS)
            fresh = enob(chip, old)
            chip.drift(drift * SIGMA)
            drifted = enob(chip, old)
            for name in names:
                counts = np.bincount(chip.indices(signals[name]), minlength=len(old.volts))
                tracked = enob(chip, calibrate_histogram(SPEC, counts, track=old))
                label = f"{drift} σ, on {name}" + f", with comparator noise of {noise} σ" * bool(noise)
                yield label, fresh, drifted, tracked, (tracked - drifted) / (fresh - drifted) if drift else 0

    return medians(["Drift and signal", "Fresh", "Drifted", "Tracked", "Share won back"], cases, chips)


def pruning(chips: int) -> str:
    def cases(seed: int) -> Iterator[tuple[str, float, float]]:
        for keep, stuck in ((127, 0), (255, 0), (255, 0.02), (383, 0)):
            spec = load_spec(SPEC, {"backend.calibration": "prune", "backend.keep": keep, "backend.window": None})
            chip = BenchChip(spec, seed, stuck=stuck)
            calibration = calibrate(spec, pack(chip.bits(ramp(*ENDS, 4096))), ramp=ENDS)
            yield f"{keep}" + ", with 2% dead" * bool(stuck), chip.enob(compile_plan(spec)), enob(chip, calibration)

    return medians(["Kept of 1024", "Built-in mask", "Learned mask"], cases, chips)


SECTIONS = {section.__name__: section for section in (sources, arrays, flaws, clean, tracking, pruning)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chips", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    options = parser.parse_args()
    for name in options.only:
        write_sections("docs/calibration.md", {name: SECTIONS[name](options.chips)})


if __name__ == "__main__":
    main()
