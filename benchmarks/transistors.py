"""From sky130 transistors to a design, and back: rewrites the figures of docs/transistors.md.

python benchmarks/transistors.py out/sky130.sp

examples/spice/sky130.py writes that netlist. This takes about 10 CPU minutes.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from pages import markdown_table, write_sections

import stochadc
from stochadc.model.enob import ramp_enob
from stochadc.model.words import unpack

REFERENCES, RUNS = (0.9, 1.15, 1.4), 200
ENOB, RANGE = 3.3, (0.95, 1.35)
CHIPS, SAMPLES = 6, 80


def main(netlist: Path, folder: Path) -> str:
    offsets = stochadc.spice_offsets(netlist, references=REFERENCES, runs=RUNS)
    offsets.save(folder / "offsets.csv")
    characterised = os.times().children_user
    design = stochadc.design(stochadc.Requirement(enob=ENOB, range=RANGE, offsets={"file": folder / "offsets.csv"}))
    plan = design.chosen.plan
    verilog = folder / stochadc.generate(plan, folder)["verilog"]
    forecast = stochadc.evaluate(plan, chips=2000).ramp_enob

    rows, enobs, start = [], [], os.times().children_user
    for seed in range(1, CHIPS + 1):
        run = stochadc.spice_array(netlist, plan, samples=SAMPLES, seed=seed)
        run.save(folder / "bits.csv")
        replay = stochadc.verify(plan, verilog=verilog, capture=folder / "bits.csv", simulator="icarus")
        errors = plan.volts(stochadc.convert(plan, run.words)[0]) - run.volts
        enobs.append(ramp_enob(plan.ladder.span, np.mean(errors**2)))
        # A comparator that flips back on a rising ramp has been disturbed by the others.
        flips = int((np.diff(unpack(run.words, plan.comparators).astype(int), axis=0) < 0).sum())
        rows.append([seed, f"{enobs[-1]:.2f}", f"{1e3 * errors.mean():+.1f}", run.unresolved, flips, replay.mismatches])
        print(rows[-1], flush=True)
    seconds = (os.times().children_user - start) / CHIPS / SAMPLES

    laws = [
        [f"{row['reference']:g}", row["runs"], f"{1e3 * row['mean']:+.1f}", f"{1e3 * row['sigma']:.1f}"]
        for row in offsets.figures()["references"]
    ]
    header = ["Chip", "Ramp ENOB", "Mean error, mV", "Unresolved", "Bits out of order", "RTL mismatches"]
    return "\n\n".join(
        [
            markdown_table(["Reference, V", "Runs", "Mean, mV", "σ, mV"], laws),
            f"For {ENOB} bits from {RANGE[0]} to {RANGE[1]} V on nine chips in ten, `design` picks {plan.levels} × "
            f"{plan.redundancy} comparators. Each chip below is one mismatch seed, on a ramp of {SAMPLES} samples.",
            markdown_table(header, rows),
            f"Their median ENOB is {np.median(enobs):.2f}. `evaluate` forecasts {forecast.median.value:.2f}, with "
            f"80% of chips from {forecast.quantile(0.1):.2f} to {forecast.quantile(0.9):.2f}. One offset took "
            f"{characterised / len(REFERENCES) / RUNS:.2f} CPU seconds, and one sample of the array {seconds:.1f}.",
        ]
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        write_sections("docs/transistors.md", {"sky130": main(Path(sys.argv[1]), Path(scratch))})
