"""CPU time and peak memory of reading captures. Writes the figures of docs/captures.md.

    python benchmarks/captures.py [--samples N]

The captures are simulated, and written to a scratch folder; two million samples need 0.5 GB there.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pages import markdown_table, write_sections

from stochadc.model.calibration.indices import index_plan, word_indices
from stochadc.model.capture import read_codes, read_words
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.spec.file import load_spec

PERIOD, CYCLES = 50_000, 583  # of the sine, which is repeated to fill a capture
DECODE = "decode {preset} {file} -o out.csv"
# The capture, its preset, its file, and the command that reads it.
CASES = [
    ("Hex text, 128 comparators", "16x8", "words.hex", DECODE),
    ("Hex text, 1024 comparators", "32x32", "words.hex", DECODE),
    ("Vivado ILA CSV, 128 comparators", "16x8", "words.csv", DECODE),
    ("Packed `.npy`, 1024 comparators", "32x32", "words.npy", DECODE),
    ("CSV of sample and index", "32x32", "index.csv", "calibrate {preset} {file} --sine 0.05 0.925 -o out.json"),
    ("VCD of clock and index", "32x32", "index.vcd", "analyze {file}"),
]
_ILA_HEADER = "Sample in Buffer,Sample in Window,TRIGGER,cmp[{}:0]\nRadix - UNSIGNED,UNSIGNED,UNSIGNED,HEX\n"
_TEXTS = {
    ".csv": ("sample,index\n", "{0},{1}\n"),
    ".vcd": (
        '$var wire 1 ! clk $end\n$var wire 11 " index $end\n$enddefinitions $end\n',
        '#{0}0\n0!\nb{1:b} "\n#{0}5\n1!\n',
    ),
}
# A child's peak memory starts from its parent's, so a small process in between starts the command.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))"""


def write(path: Path, preset: str, periods: int) -> None:
    words = Chip.draw(compile_plan(preset)).sample(
        0.4875 + 0.4375 * np.sin(2 * np.pi * CYCLES * np.arange(PERIOD) / PERIOD)
    )
    if path.suffix == ".npy":
        np.save(path, np.tile(words, (periods, 1)))
        return
    with path.open("w") as stream:
        if path.suffix == ".hex":
            stream.writelines([words[:, ::-1].tobytes().hex("\n", words.shape[1]) + "\n"] * periods)
        elif path.stem == "words":
            stream.write(_ILA_HEADER.format(8 * words.shape[1] - 1))
            cells = words[:, ::-1].tobytes().hex("\n", words.shape[1]).split() * periods
            stream.writelines(f"{row},{row},0,{cell}\n" for row, cell in enumerate(cells))
        else:
            header, row = _TEXTS[path.suffix]
            stream.write(header)
            indices = word_indices(index_plan(load_spec(preset)), words).tolist() * periods
            stream.writelines(row.format(*pair) for pair in enumerate(indices))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2_000_000)
    periods, rows = max(1, parser.parse_args().samples // PERIOD), []
    for capture, preset, name, command in CASES:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), preset, periods)
            plan, start = compile_plan(preset), time.process_time()
            samples = sum(map(len, read_words(path, plan) if path.stem == "words" else read_codes(path)))
            rate = samples / (time.process_time() - start) / 1e6
            words = command.format(preset=preset, file=name).split()
            arguments = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "stochadc", *words]
            seconds, megabytes = map(float, subprocess.check_output(arguments, cwd=folder).split())
            rows.append([capture, f"{samples:,}", f"{rate:.2g}", f"`{words[0]}`", f"{seconds:.1f}", f"{megabytes:.0f}"])
    header = ["Capture", "Samples", "Reading alone, million samples a second", "Command", "CPU seconds", "Peak MB"]
    write_sections("docs/captures.md", {"speed": markdown_table(header, rows)})


if __name__ == "__main__":
    main()
