"""The worked example of docs/real-voltage.md, rehearsed on the simulated board."""

from pathlib import Path

import numpy as np
import pytest

from stochadc import analyze, capture, compile_plan
from stochadc.boards.client import BoardClient
from stochadc.boards.simulated import SimulatedPort, simulated_design
from stochadc.model.words import unpack

PLAN = compile_plan(Path(__file__).parents[2] / "examples" / "board" / "ladder.toml")
THRESHOLDS = 1.1 + 0.1 * np.arange(12) + np.random.default_rng(4).normal(0, 0.02, 12)


def port_with(thresholds):
    return SimulatedPort(simulated_design(PLAN), thresholds=thresholds)


def test_both_rc_records_follow_the_curve_that_the_parts_give():
    with port_with(THRESHOLDS) as port:
        board = BoardClient(PLAN, port)
        for source, shift in (("rc", 0), ("rc-shifted", 3.3 * 10 / 190)):
            bits = unpack(capture(board, source, samples=300, bits=True).words, 12)
            seconds = 3 * (~bits).mean(axis=0)  # in time constants
            assert shift + 3.3 * 180 / 190 * (1 - np.exp(-seconds)) == pytest.approx(THRESHOLDS, abs=0.05)


def test_the_health_report_finds_a_pin_that_is_not_wired(tmp_path):
    with port_with(np.where(np.arange(12) == 7, np.inf, THRESHOLDS)) as port:
        capture(BoardClient(PLAN, port), bits=True, samples=1024).save(tmp_path / "bits.csv")
    health = analyze(tmp_path / "bits.csv", spec=PLAN.spec, sine=(1.05, 2.25)).health
    assert np.argwhere(health.dead).tolist() == [[7, 0]]
