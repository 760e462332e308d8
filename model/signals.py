"""Test inputs, in volts."""

import numpy as np

from .arrays import Floats, Seed


def ramp(low: float, high: float, samples: int) -> Floats:
    """One rising sweep, sampled at the middle of equal steps."""
    return low + (high - low) * (np.arange(samples) + 0.5) / samples


def sine(low: float, high: float, samples: int, cycles: float, phase: float = 0.0) -> Floats:
    """A sine that swings from `low` to `high`."""
    return (low + high) / 2 + (high - low) / 2 * np.sin(2 * np.pi * cycles * np.arange(samples) / samples + phase)


def uniform(low: float, high: float, samples: int, seed: Seed = 0) -> Floats:
    return np.random.default_rng(seed).uniform(low, high, samples)
