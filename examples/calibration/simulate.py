"""Writes this folder's captures. They are simulated: one seeded chip with a little noise and two dead comparators.

python examples/calibration/simulate.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from stochadc.model import golden, signals
from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.output_files import write_files
from stochadc.model.words import Words, pack, to_integers


def simulate(folder: Path) -> None:
    plan = compile_plan(Path(__file__).with_name("chip.toml"))
    chip = Chip.draw(plan, seed=1, stuck=2 / plan.comparators)
    rng = np.random.default_rng(1)

    def compare(volts: Floats) -> Words:
        noise = rng.normal(0, 0.001, (len(volts), *chip.thresholds.shape))
        return pack(volts[:, None, None] + noise >= chip.thresholds)

    ramp = compare(signals.ramp(0.0, 0.95, 2048))
    indices, _ = golden.convert(plan, compare(signals.sine(0.11, 0.84, 4096, cycles=67)))
    texts = {
        "ramp.hex": "// Simulated: comparator words on a ramp from 0 to 0.95 V\n"
        + "".join(f"{word:032x}\n" for word in to_integers(ramp)),
        "sine.csv": "# Simulated: raw index on a sine from 0.11 to 0.84 V\nindex\n"
        + "".join(f"{index}\n" for index in indices),
    }
    write_files(folder, texts)


if __name__ == "__main__":
    simulate(Path(sys.argv[1]))
