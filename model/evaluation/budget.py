"""The error budget: what each of an array's effects costs in bits."""

from dataclasses import replace

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.statistics.ladder import Ladder

from .chip_figures import Spread, chip_enob
from .fit_limits import at_fit_limits
from .ideal_calibration import ideally_calibrated
from .risks import Measured
from .staircase import sine_sndr_db

_TIMING_EFFECTS = ("jitter", "skew", "level_skew")
# Of the spec's frequency.
_FREQUENCY_FACTORS = 2.0 ** np.arange(-4, 3)


def error_budget(plan: Plan, chips: int, seed: int) -> dict[str, Measured]:
    """The ramp ENOB that the same chips gain on average without each effect, by the effect's key in the spec.

    `offsets` is what chips with no other effect lose to an ideal flash converter of as many comparators. `fit` is what
    the limits of a Monte Carlo file's mean and σ would cost on top of all the rest.
    """
    ladder, calibrated = plan.ladder, plan.spec.backend.calibration != "none"

    def enobs(truth: Ladder, *, at_limits: bool = False) -> Floats:
        shifts = np.random.default_rng(seed)
        drawn = (
            Chip.draw(
                plan, np.random.SeedSequence([seed, chip]), truth=at_fit_limits(truth, shifts) if at_limits else truth
            )
            for chip in range(chips)
        )
        return np.array([chip_enob(chip, calibrated=calibrated) for chip in drawn])

    effects, whole, bare = _effects(ladder, calibrated), enobs(ladder), ladder
    for effect in effects:
        bare = _without(bare, effect)
    gains = {"offsets": np.log2(plan.comparators + 1) - (enobs(bare) if effects else whole)}
    gains |= {effect: enobs(_without(ladder, effect)) - whole for effect in effects}
    if ladder.fit_error:
        gains["fit"] = whole - enobs(ladder, at_limits=True)
    return {effect: Measured.independent_mean(bits) for effect, bits in gains.items()}


def sndr_by_frequency(plan: Plan, chips: int, seed: int) -> dict[float, Measured]:
    """The median SNDR in dB of the same chips, at frequencies around the spec's. Empty without `[timing]`."""
    if not (timing := plan.ladder.timing):
        return {}
    frequencies, rows = timing.frequency * _FREQUENCY_FACTORS, []
    for number in range(chips):
        chip = Chip.draw(plan, np.random.SeedSequence([seed, number]))
        chip = chip if plan.spec.backend.calibration == "none" else ideally_calibrated(chip)
        timings = (timing.model_copy(update={"frequency": frequency}) for frequency in frequencies)
        rows.append(
            [
                sine_sndr_db(replace(chip, timing=other, rng=np.random.default_rng([seed, number, 1])))
                for other in timings
            ]
        )
    return dict(zip(frequencies.tolist(), (Spread(column).median for column in np.array(rows).T), strict=True))


def _effects(ladder: Ladder, calibrated: bool) -> list[str]:
    own = [name for name in ("noise", "shared", "bow", "stuck", *["drift"] * calibrated) if getattr(ladder, name)]
    return own + [name for name in _TIMING_EFFECTS if ladder.timing and getattr(ladder.timing, name)]


def _without(ladder: Ladder, effect: str) -> Ladder:
    if ladder.timing and effect in _TIMING_EFFECTS:
        return replace(ladder, timing=ladder.timing.model_copy(update={effect: 0.0}))
    if effect == "noise":
        return replace(ladder, noises=0 * ladder.noises)
    return replace(ladder, **{effect: 0.0})  # type: ignore[arg-type]
