"""Helpers for the tests of captures, analysis and calibration."""

from pathlib import Path

import numpy as np

from stochadc.model.words import to_integers

INPUTS = Path(__file__).with_name("inputs")
EXAMPLE = Path(__file__).parents[1] / "examples" / "calibration"


def written(folder, text, name="capture.csv"):
    path = folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def saved(folder, array):
    np.save(folder / "capture.npy", array)
    return folder / "capture.npy"


def lines(values, header=None):
    return "".join(f"{value}\n" for value in ([header] if header else []) + list(values))


def hex_text(words):
    return lines(f"{word:0{2 * words.shape[1]}x}" for word in to_integers(words))


def triangle(low, high, samples, periods, rise=0.5, phase=0.0):
    phases = (periods * (np.arange(samples) + 0.5) / samples + phase) % 1
    return np.interp(phases, [0, rise, 1], [low, high, low])
