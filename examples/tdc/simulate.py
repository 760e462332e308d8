"""Writes this folder's histogram. It is simulated: random hits on one seeded device, whose taps' errors add up.

python examples/tdc/simulate.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import stochadc
from stochadc.model.arrays import Floats
from stochadc.model.output_files import write_files

SPEC = stochadc.load_spec(Path(__file__).with_name("tdc.toml"))
HITS = 1_000_000


def tap_delays() -> Floats:
    """`[taps, lines]` in ps: 4% slower than the spec, with an error that grows along each line and one of each tap."""
    rng, shape = np.random.default_rng(1), (SPEC.array.level_count, SPEC.array.redundancy)
    return (
        1.04 * np.array(SPEC.array.levels)[:, None] + rng.normal(0, 2, shape).cumsum(axis=0) + rng.normal(0, 6, shape)
    )


def simulate(folder: Path) -> None:
    # With a window over every tap, the index is the number of taps that the hit has passed.
    passed = np.searchsorted(np.sort(tap_delays(), axis=None), np.random.default_rng(2).uniform(0, 1000, HITS))
    rows = "".join(f"{index},{count}\n" for index, count in enumerate(np.bincount(passed)) if count)
    write_files(folder, {"hits.csv": "# Simulated: hits at random times in the clock period\nindex,count\n" + rows})


if __name__ == "__main__":
    simulate(Path(sys.argv[1]))
