"""CPU time and peak memory of the commands that read captures: the figures of docs/captures.md.

    python benchmarks/captures.py [--samples N]

The captures are simulated, and written to a scratch folder; ten million samples need 3 GB there.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stochadc.model.arrays import chunks
from stochadc.model.calibration.indices import index_plan, word_indices
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.spec.file import load_spec
from stochadc.model.words import Words

ENDS = ("0.05", "0.925")
# A child's peak memory starts from its parent's, so a small process in between starts the command.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))"""


def words(preset: str, samples: int) -> Iterator[Words]:
    chip = Chip.draw(compile_plan(preset))
    for rows in chunks(samples, 4):
        yield chip.sample(0.4875 + 0.4375 * np.sin(0.0731 * np.arange(rows.start, rows.stop)))


def hex_lines(piece: Words) -> str:
    return piece[:, ::-1].tobytes().hex("\n", piece.shape[1]) + "\n"


def write(path: Path, preset: str, samples: int) -> None:
    plan = index_plan(load_spec(preset))
    if path.suffix == ".npy":
        np.save(path, np.concatenate(list(words(preset, samples))))
        return
    with path.open("w") as stream:
        stream.write({".hex": "", ".csv": "sample,index\n", ".vcd": _VCD_HEADER}[path.suffix])
        done = 0
        for piece in words(preset, samples):
            if path.suffix == ".hex":
                stream.write(hex_lines(piece))
                continue
            rows = enumerate(word_indices(plan, piece).tolist(), done)
            row = "{0},{1}\n" if path.suffix == ".csv" else '#{0}0\n0!\nb{1:b} "\n#{0}5\n1!\n'
            stream.writelines(row.format(*pair) for pair in rows)
            done += len(piece)


_VCD_HEADER = '$var wire 1 ! clk $end\n$var wire 11 " index $end\n$enddefinitions $end\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000_000)
    samples = parser.parse_args().samples
    cases = [
        ("words.hex", "16x8", samples, [("decode", "16x8", "words.hex", "-o", "out.csv")]),
        ("words.hex", "32x32", samples, [("decode", "32x32", "words.hex", "-o", "out.csv")]),
        (
            "words.npy",
            "32x32",
            samples,
            [("decode", "32x32", "words.npy", "-o", "out.csv"), ("analyze", "words.npy", "--spec", "32x32")],
        ),
        (
            "index.csv",
            "32x32",
            samples,
            [("calibrate", "32x32", "index.csv", "--sine", *ENDS, "-o", "out.json"), ("analyze", "index.csv")],
        ),
        ("index.vcd", "32x32", samples // 50, [("analyze", "index.vcd")]),
    ]
    for name, preset, count, commands in cases:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name), preset, count)
            for command in commands:
                arguments = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "stochadc", *command]
                seconds, megabytes = map(float, subprocess.check_output(arguments, cwd=folder).split())
                print(f"{count:>9} samples {seconds:6.1f} CPU s {megabytes:5.0f} MB  {' '.join(command)}", flush=True)


if __name__ == "__main__":
    main()
