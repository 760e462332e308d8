"""Rates of the golden model, the chip simulator and the simulators of `verify`, in samples a CPU second.

python benchmarks/simulation.py            the tables of docs/performance.md
python benchmarks/simulation.py --long     100 million samples of the 32x32 preset on Verilator
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Bools, Ints
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.plan import Plan
from stochadc.model.signals import uniform
from stochadc.model.words import unpack
from stochadc.sim.verification import verify

SHAPES = [
    (32, 32, "exact"),
    (32, 32, "fold"),
    (8, 8, "exact"),
    (31, 33, "exact"),
    (1023, 1, "exact"),
    (1, 2047, "exact"),
    (128, 16, "exact"),
    (128, 16, "fold"),
    (128, 128, "exact"),
    (256, 256, "exact"),
]
RUNS = {"amaranth": 2000, "icarus": 10_000, "verilator-cocotb": 100_000, "verilator": 5_000_000}
NOISE = 0.03  # of the level spacing
BITS_A_RUN = 1 << 27


def plain_model(plan: Plan, bits: Bools) -> tuple[Ints, Bools]:
    """The yardstick: the datapath as one would first write it, on booleans `[samples, n, r]`."""
    first = np.clip(bits[:, :, 0].sum(axis=1) - plan.window // 2, 0, plan.positions - 1)
    levels = first[:, None] + np.arange(plan.window)
    if plan.fold:
        banks = np.logical_xor.reduce(bits.reshape(len(bits), -1, plan.window, plan.redundancy), axis=1)
        folded = np.take_along_axis(banks.sum(axis=2), levels % plan.window, axis=1)
        window = np.where(levels // plan.window % 2, plan.redundancy - folded, folded)
    else:
        window = np.take_along_axis(bits.sum(axis=2), levels, axis=1)
    return golden.output_table(plan, golden.table_index(plan, window @ plan.weights[0], first), first)


def best_rate(job: Callable[[], object], samples: int) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return samples / min(times)


def model_row(levels: int, redundancy: int, select: str) -> str:
    array = {"levels": levels, "spacing": 1.0, "redundancy": redundancy}
    backend = {"select": select, "window": min(8, levels)}
    plan = compile_plan({"array": array, "offsets": {"sigma": 1.0}, "backend": backend})
    samples = BITS_A_RUN // max(512, plan.comparators)
    volts, few = uniform(plan.ladder.low, plan.ladder.high, samples), samples // 8
    chip = Chip.draw(plan)
    words = chip.sample(volts)
    bits = unpack(words[:few], plan.comparators).reshape(few, levels, redundancy)
    if not np.array_equal(plain_model(plan, bits), golden.convert(plan, bits)):
        raise SystemExit(f"the golden model and the yardstick differ at {levels} × {redundancy}")
    packed = best_rate(partial(golden.convert, plan, words), samples)
    plain = best_rate(partial(plain_model, plan, bits), few)
    quiet = best_rate(partial(chip.sample, volts), samples)
    noisy = best_rate(partial(Chip.draw(plan, noise=NOISE).sample, volts[:few]), few)
    cells = [f"{rate / 1e6:.3g}" for rate in (packed, plain, quiet, noisy)]
    cells.insert(2, f"{packed / plain:.1f}×")
    return f"| {levels} × {redundancy}, {select} | {' | '.join(cells)} |"


def verify_seconds(simulator: str, samples: int) -> float:
    """The CPU time of a whole `verify`, with that of the simulator's processes."""
    before = sum(os.times()[:4])
    result = verify("32x32", simulator=simulator, samples=samples)
    if not result.passed:
        raise SystemExit(result.summary())
    return sum(os.times()[:4]) - before


def simulator_rows() -> list[str]:
    fixed, rates = {}, {}
    for simulator, samples in RUNS.items():
        verify_seconds(simulator, 1)  # fills the cache of builds
        fixed[simulator] = verify_seconds(simulator, 1)
        rates[simulator] = samples / (verify_seconds(simulator, samples) - fixed[simulator])
    return [
        f"| `{name}` | {RUNS[name]:,} | {fixed[name]:.1f} | {rate:,.0f} | {rate / rates['verilator-cocotb']:.3g}× |"
        for name, rate in rates.items()
    ]


def measure() -> str:
    """Both tables, as Markdown."""
    return "\n".join(
        [
            "Millions of samples a CPU second, the best of five runs. *Plain* is the same datapath in NumPy on boolean",
            f"arrays. The noisy chip has comparator noise of {NOISE} σ.",
            "",
            "| Array | Golden model | Plain | Golden over plain | Chip | Noisy chip |",
            "|---|--:|--:|--:|--:|--:|",
            *(model_row(*shape) for shape in SHAPES),
            "",
            "`verify 32x32` from end to end: stimulus, golden model, RTL and comparison, in all processes.",
            "The start-up is a run of one sample with Verilator's build cached, and the rate leaves it out.",
            "",
            "| `--sim` | Samples | Start-up, s | Samples a CPU second | Over `verilator-cocotb` |",
            "|---|--:|--:|--:|--:|",
            *simulator_rows(),
            "",
        ]
    )


def long_run() -> str:
    result = verify("32x32", simulator="verilator", samples=100_000_000)
    if not result.passed:
        raise SystemExit(result.summary())
    return f"{result.summary()}\nCPU time   {sum(os.times()[:4]):.0f} s over all processes"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--long", action="store_true", help="verify 100 million samples instead")
    print(long_run() if parser.parse_args().long else measure())
