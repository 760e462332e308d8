"""The array's health: the spread of its offsets beside the spec's, and its dead and noisy comparators."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from stochadc.model.arrays import Bools, Floats
from stochadc.model.fitting.comparators import Comparators, local_spacing, measure_comparators
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.waveform import Ends, Stimulus
from stochadc.model.plan import Plan
from stochadc.model.spec.units import quantity
from stochadc.model.words import Words

# A comparator is called dead when chance would put its threshold outside the sweep on fewer chips than this share.
_FALSE_ALARMS = 0.01
# The share of σ by which uneven sampling of the input may misplace the thresholds.
_COVERAGE_ERROR = 0.1


@dataclass(frozen=True, repr=False)
class Health(Comparators):
    """The comparators' measurements, and what follows from them."""

    unit: str
    levels: Floats
    dead: Bools
    mean: float  # of the offsets
    sigma: float
    sigma_error: float  # one standard error
    declared_sigma: float

    def __repr__(self) -> str:
        return f"<Health: sigma {quantity(self.sigma, self.unit)}, {self.dead.sum()} dead, {self.noisy.sum()} noisy>"

    @property
    def unswept(self) -> Bools:
        """Never switched, but may well have a threshold outside the sweep."""
        return np.isinf(self.thresholds) & ~self.dead

    def figures(self) -> dict[str, Any]:
        """Every result by name, with comparators listed as `[level, number]`."""
        return {
            **{key: getattr(self, key) for key in ("sigma", "sigma_error", "declared_sigma", "mean", "ends")},
            "threshold_error": self.threshold_error,
            "median_noise": np.nanmedian(self.noise),
            "noise_resolution": np.median(local_spacing(self.thresholds)) / 2,
            **{key: np.argwhere(getattr(self, key)) for key in ("dead", "noisy", "unswept")},
            "stuck_high": np.argwhere(self.dead & (self.thresholds < 0)),
            "thresholds": self.thresholds,
            "noise": self.noise,
        }


def measure_health(plan: Plan, words: Iterable[Words], ones: Overview, stimulus: Stimulus, ends: Ends | None) -> Health:
    """`ones` is the overview of `count_ones` over the same words."""
    ladder, declared = plan.ladder, plan.ladder.thresholds.sigma
    measured = measure_comparators(plan, words, ones, stimulus, ends, _COVERAGE_ERROR * declared)
    switched = np.isfinite(measured.thresholds)
    # The offset of one that never switched is known only to lie past an end of the sweep.
    offsets = np.clip(measured.thresholds, *measured.ends) - ladder.levels[:, None]
    sides = np.where(switched, 0, np.sign(measured.thresholds))
    mean, sigma = float(np.median(offsets[switched])), max(declared, float(offsets[switched].std()))
    for _ in range(2):
        dead = ~switched & (special.ndtr(-sides * (offsets - mean) / sigma) < _FALSE_ALARMS / plan.comparators)
        usable = ~dead & ~measured.noisy
        mean, sigma = _censored_normal(offsets[usable], sides[usable], mean, sigma)
    return Health(
        **vars(measured),
        unit=ladder.unit,
        levels=ladder.levels,
        dead=dead,
        mean=mean,
        sigma=sigma,
        sigma_error=sigma / np.sqrt(2 * max(1, (usable & switched).sum())),
        declared_sigma=declared,
    )


def _censored_normal(offsets: Floats, sides: Floats, mean: float, sigma: float) -> tuple[float, float]:
    """The likeliest mean and deviation, from these first guesses. A side of ±1 marks an offset that is only a bound."""

    def cost(guess: Floats) -> float:
        scores = ((offsets - mean) / sigma - guess[0]) / np.exp(guess[1])
        return float(np.mean(np.where(sides == 0, scores**2 / 2 + guess[1], -special.log_ndtr(-sides * scores))))

    shift, log_scale = optimize.minimize(cost, np.zeros(2), bounds=[(-100, 100), (-12, 12)]).x
    return float(mean + sigma * shift), float(sigma * np.exp(log_scale))
