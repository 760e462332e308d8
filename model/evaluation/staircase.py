"""One chip's transfer curve, and its error over a ramp or a sine.

Without noise the output changes only at a threshold, so the error is integrated step by step, with no sampling error.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from stochadc.model import golden
from stochadc.model.arrays import Floats, Ints, chunks
from stochadc.model.chip import Chip
from stochadc.model.plan import Plan
from stochadc.model.spec.array import TimingSpec
from stochadc.model.statistics.ladder import spread_shares

from .crossings import outputs_after, quiet_outputs

# With more counts than this in all of a weighted window's positions, the staircase is sampled.
_MOST_COUNTS = 1 << 20
# Work is counted in random draws, of some 20 ns. These are the costs of a staircase, and of each step in it.
_STAIRCASE_WORK, _STEP_WORK = 10_000, 6
_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLING_WORK = 512, 4096, 1 << 19
# A noisy chip is measured over about this many independent stretches of its range. Some 0.03 bit of scatter is left.
_NOISY_STRETCHES = 1500


@dataclass(frozen=True, eq=False)
class Staircase:
    """Stretches of the range, and what the core makes of each."""

    volts: Floats  # the input's mean within the stretch
    shares: Floats  # of the samples
    spreads: Floats  # the input's variance within the stretch
    cosines: Floats  # the mean cosine of a moving sine's phase, which tells how late the output is
    index: Ints
    code: Ints


def ramp_error(chip: Chip, samples: int | None = None) -> float:
    """The mean square error in V², for inputs spread evenly over the range."""
    steps = staircase(chip, samples=samples)
    errors = chip.plan.volts(steps.code) - steps.volts
    return float(steps.shares @ (errors**2 + steps.spreads)) + _jitter_error(chip, sine=False)


def sine_sndr_db(chip: Chip, samples: int | None = None) -> float:
    """The SNDR of a sine that fills the range. As in a sine fit, its gain, offset and phase are no error."""
    steps = staircase(chip, sine=True, samples=samples)
    if not np.ptp(steps.code):
        return -np.inf
    errors, swings = (part - steps.shares @ part for part in (chip.plan.volts(steps.code) - steps.volts, steps.volts))
    power = steps.shares @ (swings**2 + steps.spreads)
    gain_error = steps.shares @ (errors * swings - steps.spreads) / power
    late = 2 * (steps.shares @ (errors * steps.cosines)) ** 2
    rest = steps.shares @ (errors**2 + steps.spreads) - gain_error**2 * power - late
    tone = (1 + gain_error) ** 2 * power + late
    return float(10 * np.log10(tone / (rest + (1 + gain_error) ** 2 * _jitter_error(chip, sine=True))))


def staircase(chip: Chip, *, sine: bool = False, samples: int | None = None) -> Staircase:
    """The chip over its range: every step, or else `samples` inputs where noise or size makes that quicker."""
    plan, directions = chip.plan, (1, -1) if chip.timing else (0,)
    samples = samples or _samples(chip)
    repeats = ceil(_noise_draws(chip) / len(directions))
    stepping_work = repeats * len(directions) * (_STAIRCASE_WORK + _STEP_WORK * plan.comparators)
    if _too_wide(plan) or (chip.noisy and stepping_work > 2 * samples * _sample_work(chip)):
        shares = spread_shares(samples)
        parts = [
            _sampled(chip.on_slope(way), shares[turn :: len(directions)], sine, way)
            for turn, way in enumerate(directions)
        ]
    else:
        slopes = {way: chip.on_slope(way) for way in directions}
        parts = [quiet_steps(half.frozen(), sine, way) for way, half in slopes.items() for _ in range(repeats)]
    whole = Staircase(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
    return replace(whole, shares=whole.shares / len(parts))


def quiet_steps(chip: Chip, sine: bool = False, direction: int = 0) -> Staircase:
    """Every step of the chip without its noise, weighted as by a ramp or a sine."""
    ladder, order = chip.plan.ladder, np.argsort(chip.thresholds, axis=None)
    edges = np.concatenate([[ladder.low], chip.thresholds.ravel()[order].clip(ladder.low, ladder.high), [ladder.high]])
    passed = np.flatnonzero(np.diff(edges))
    lows, widths = edges[passed], edges[passed + 1] - edges[passed]
    converted = outputs_after(chip.plan, order, passed)
    if not sine:
        return Staircase(lows + widths / 2, widths / ladder.span, widths**2 / 12, np.zeros(len(lows)), *converted)
    # In phase the input is even, and each step's moments follow from its middle and half its width.
    phases = np.arcsin((2 * (np.append(lows, ladder.high) - ladder.low) / ladder.span - 1).clip(-1, 1))
    middles, halves = (phases[1:] + phases[:-1]) / 2, np.diff(phases) / 2
    shrink, heights, cosines = np.sinc(halves / np.pi), np.sin(middles), np.cos(middles)
    spreads = (cosines * halves) ** 2 / 3 * (1 - halves**2 / 5) + (heights * halves**2) ** 2 / 45
    volts = ladder.low + ladder.span * (1 + shrink * heights) / 2
    return Staircase(volts, 2 * halves / np.pi, spreads * ladder.span**2 / 4, direction * shrink * cosines, *converted)


def outputs(chip: Chip, volts: Floats) -> tuple[Ints, Ints]:
    """The table index and the code of each input. A noisy chip goes through words and the whole golden model."""
    if not chip.noisy:
        return quiet_outputs(chip, volts)
    index, code = np.empty((2, len(volts)), int)
    for rows in chunks(len(volts), chip.plan.comparators, 1 << 22):
        result = golden.estimate(chip.plan, chip.sample(volts[rows]))
        index[rows], code[rows] = result.index, result.code
    return index, code


def staircase_work(chip: Chip) -> float:
    """About what `staircase` costs, in random draws."""
    stepping = max(_noise_draws(chip), 1 + bool(chip.timing)) * (_STAIRCASE_WORK + _STEP_WORK * chip.plan.comparators)
    sampling = _samples(chip) * _sample_work(chip)
    return sampling if _too_wide(chip.plan) else min(stepping, 2 * sampling) if chip.noisy else stepping


def rms_slope(span: float, timing: TimingSpec, *, sine: bool) -> float:
    """In volts a second, of a sine over this span. The mean of cos² is 1/2 over time, and 2/3 over the range."""
    return float(np.pi * timing.frequency * span * np.sqrt(1 / 2 if sine else 2 / 3))


def _sampled(chip: Chip, shares: Floats, sine: bool, direction: int) -> Staircase:
    ladder, size = chip.plan.ladder, len(shares)
    volts = ladder.low + ladder.span * ((1 - np.cos(np.pi * shares)) / 2 if sine else shares)
    cosines = direction * np.sin(np.pi * shares)
    return Staircase(volts, np.full(size, 1 / size), np.zeros(size), cosines, *outputs(chip, volts))


def _jitter_error(chip: Chip, *, sine: bool) -> float:
    return (rms_slope(chip.plan.ladder.span, chip.timing, sine=sine) * chip.timing.jitter) ** 2 if chip.timing else 0.0


def _too_wide(plan: Plan) -> bool:
    return plan.positions * plan.window > _MOST_COUNTS and bool(plan.fold or np.ptp(plan.weights))


def _noise_draws(chip: Chip) -> int:
    """One draw of the noise holds over a gap between thresholds or over its own size, whichever is more."""
    if not chip.noisy:
        return 1
    stretches = min(chip.plan.comparators, chip.plan.ladder.span / np.max(chip.noise))
    return ceil(_NOISY_STRETCHES / stretches)


def _samples(chip: Chip) -> int:
    """As many as time allows. Small chips differ so much from each other that eight for each step will do."""
    enough = np.clip(8 * chip.plan.comparators, 2 * _FEWEST_SAMPLES, _MOST_SAMPLES)
    return int(np.clip(_SAMPLING_WORK // _sample_work(chip), _FEWEST_SAMPLES, enough))


def _sample_work(chip: Chip) -> float:
    """Of one input: every comparator is counted, 64 at a time, and those within 6σ of noise are drawn."""
    plan = chip.plan
    if not chip.noisy:
        return plan.window
    return 8 + plan.comparators * (1 / 64 + min(1, 12 * float(np.max(chip.noise)) / plan.ladder.span))
