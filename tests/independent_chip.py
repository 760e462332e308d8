"""A plain chip simulator to score the product's against. It shares no code with that one.

It reads the analog side from a spec's sections as plain values, makes every comparison of every sample, and learns its
own calibration. Only the digital backend is the product's: the golden model turns the bits into indices and codes.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from stochadc.model import golden


def _by_level(value, levels):
    return np.interp(levels, *zip(*value, strict=True))[:, None] if np.ndim(value) else value


class PlainChip:
    def __init__(self, sections, rng):
        array, offsets, self.timing = sections["array"], sections["offsets"], sections.get("timing")
        levels = array.get("first", 0) + array.get("spacing", 0) * np.arange(array["levels"])
        shape, (self.low, self.high), self.rng = (len(levels), array["redundancy"]), array["range"], rng
        mean, sigma, noise = (_by_level(offsets.get(key, 0), levels) for key in ("mean", "sigma", "noise"))
        self.thresholds = levels[:, None] + rng.normal(mean, sigma, shape)
        self.thresholds += rng.normal(0, offsets.get("shared", 0), (len(levels), 1))
        self.thresholds += rng.normal(0, array.get("bow", 0)) * (1 - np.linspace(-1, 1, len(levels))[:, None] ** 2)
        dead = rng.random(shape) < offsets.get("stuck", 0)
        self.thresholds[dead] = np.where(rng.random(dead.sum()) < 0.5, np.inf, -np.inf)
        self.noise, self.drift = np.broadcast_to(noise, shape), offsets.get("drift", 0)
        if self.timing:
            self.delays = rng.normal(0, self.timing.get("skew", 0), shape)
            self.delays += rng.normal(0, self.timing.get("level_skew", 0), (len(levels), 1))

    def compare(self, seen):
        """The bits `[samples, n, r]` for what each comparator sees."""
        margins = seen - self.thresholds
        if self.noise.any():
            near = np.nonzero(np.abs(margins) < 7 * self.noise)
            margins[near] += self.rng.normal(0, self.noise[near[1:]])
        return margins >= 0

    def sine(self, phases):
        return (self.low + self.high) / 2 + (self.high - self.low) / 2 * np.sin(phases)

    def bits_on_sine(self, phases):
        phases = phases[:, None, None]
        if self.timing:
            late = self.rng.normal(0, self.timing.get("jitter", 0), phases.shape) + self.delays
            phases = phases + 2 * np.pi * self.timing["frequency"] * late
        return self.compare(self.sine(phases))

    def calibrate(self, plan, samples):
        """Learn from a slow ramp, then drift. Returns the function from bits to volts."""
        step = (self.high - self.low) / plan.max_code
        if plan.spec.backend.calibration == "prune":
            grid = self.low + step * (np.arange(plan.max_code) + 0.5)
            kept = linear_sum_assignment(np.minimum((grid[:, None] - self.thresholds.ravel()) ** 2, 1e9))[1]

            def read(bits):
                return self.low + step * bits.reshape(len(bits), -1)[:, kept].sum(axis=1)
        else:
            ramp = (np.arange(samples) + 0.5) / samples * (self.high - self.low) + self.low
            parts = [golden.trace(plan, self.compare(part[:, None, None])).index for part in np.array_split(ramp, 16)]
            hits = np.bincount(np.concatenate(parts), minlength=self.thresholds.size + 1)
            table = self.low + step * np.round((hits.cumsum() - hits / 2) / samples * plan.max_code)

            def read(bits):
                return table[golden.trace(plan, bits).index]

        self.thresholds = self.thresholds + self.rng.normal(0, self.drift, self.thresholds.shape)
        return read


def plain_scores(sections, plan, chips, *, sine=False, samples=2000, seed=0):
    """Each chip's ramp ENOB or, by a three-parameter fit, its sine SNDR in dB; calibrated if the plan is."""
    rng, scores = np.random.default_rng([seed, 1]), []
    for _ in range(chips):
        chip = PlainChip(sections, rng)
        even = (np.arange(samples) + rng.random(samples)) / samples
        if plan.spec.backend.calibration == "none":

            def read(bits):
                return plan.volts(golden.convert(plan, bits)[0])
        else:
            read = chip.calibrate(plan, 16 * chip.thresholds.size)
        # For a ramp ENOB the samples lie evenly over the range, on the sine's way up and on its way down in turn.
        rising = np.arcsin(2 * even - 1)
        phases = 2 * np.pi * even if sine else np.where(np.arange(samples) % 2, rising, np.pi - rising)
        volts = np.concatenate([read(chip.bits_on_sine(part)) for part in np.array_split(phases, 8)])
        if sine:
            basis = np.stack([np.sin(phases), np.cos(phases), np.ones(samples)], axis=1)
            fit, residual = np.linalg.lstsq(basis, volts)[:2]
            scores.append(10 * np.log10((fit[0] ** 2 + fit[1] ** 2) / 2 / (residual[0] / samples)))
        else:
            scores.append(np.log2((chip.high - chip.low) / np.sqrt(12 * np.mean((volts - chip.sine(phases)) ** 2))))
    return np.array(scores)
