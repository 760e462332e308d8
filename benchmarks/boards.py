"""The three bitstreams, and a calibration of the simulated board: the figures of docs/boards.md.

    python benchmarks/boards.py [BOARD ...]

It needs the `synth` extra and Icarus Verilog, and takes a few minutes.
"""

import argparse
import tempfile
from dataclasses import replace

from stochadc.boards.build import build_board
from stochadc.boards.capture import capture, gather
from stochadc.boards.client import BoardClient, connect
from stochadc.boards.self_test import self_test
from stochadc.model import signals
from stochadc.model.analysis import analyze_codes
from stochadc.model.calibration import apply_calibration, calibrate, calibrate_histogram, calibrate_indices
from stochadc.model.evaluation.chip_figures import chip_enob
from stochadc.model.spec.file import load_spec


def print_builds(names: list[str]) -> None:
    print("| Board | Array | Clock, MHz | Reaches, MHz | Buffer, samples | Area |\n|---|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            build, array = build_board(name, folder), load_spec(name).array
        area = ", ".join(f"{used} {kind}" for kind, (used, _) in (build.usage or {}).items())
        clocks = f"{build.mhz:g} | {build.max_mhz:.1f}"
        shape = f"{array.level_count} × {array.redundancy}"
        print(f"| `{name}` | {shape} | {clocks} | {build.buffer_samples} | {area} |", flush=True)


def sine_enob(board: BoardClient) -> float:
    return analyze_codes(capture(board, "sine", samples=1024).columns["code"]).figures()["enob"]


def print_round_trip(preset: str) -> None:
    with connect(preset, "sim://") as board:
        print(self_test(board).summary())
        before, ramp = sine_enob(board), capture(board, "ramp")
        board.upload(apply_calibration(preset, calibrate_indices(preset, ramp.columns["index"], ramp=ramp.ends)))
        print(f"sine ENOB of the simulated {preset}: {before:.2f} before calibration, {sine_enob(board):.2f} after")


def print_tracking() -> None:
    """The old table comes from the board's chip as it was before a drift of 0.1 σ."""
    spec = load_spec("16x8", {"backend.calibration": "on-chip"})
    with connect(spec, "sim://") as board:
        chip, ends = board.emulation.chip, board.emulation.full_scale
        earlier = replace(chip, drift=0.1 * chip.plan.ladder.thresholds.sigma).drifted()
        fresh, old = (calibrate(spec, then.sample(signals.ramp(*ends, 8192)), ramp=ends) for then in (chip, earlier))
        tracked = calibrate_histogram(spec, gather(board, 1 << 16), track=old)
    for name, table in (("fresh", fresh), ("drifted", old), ("tracked", tracked)):
        print(f"ramp ENOB, {name}: {chip_enob(replace(chip, plan=apply_calibration(spec, table))):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*", default=["icebreaker", "hx8k", "ulx3s"])
    print_builds(parser.parse_args().boards)
    print_round_trip("icebreaker")
    print_tracking()
