"""The charts of an evaluation's own results: its yield, its error budget, and a typical chip."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from stochadc.model import golden, signals
from stochadc.model.chip import Chip
from stochadc.model.spec.units import prefixed_unit

from .charts import HARDWARE, Chart, Curve, scaled
from .staircase import outputs, sine_sndr_db
from .summary import EFFECT_LABELS

if TYPE_CHECKING:
    from .result import Evaluation

# A prime number of cycles meets every phase once, and this one keeps the first ten harmonics below half the rate.
_SPECTRUM_SAMPLES, _SPECTRUM_CYCLES = 4096, 191
_SAMPLES_PER_CODE, _MOST_RAMP_SAMPLES = 256, 1 << 18


def chart_makers(result: Evaluation) -> dict[str, Callable[[], Chart]]:
    """A function for each chart that applies, by name. A detector has none."""
    if not (result.typical_chip and result.delivered_enob):
        return {}
    chip, bits = result.typical_chip, max(2, round(result.delivered_enob.median.value))
    state = ", calibrated" if result.calibrated_ramp_enob else ""

    def afresh() -> Chip:
        return replace(chip, rng=np.random.default_rng(result.seed))

    makers: dict[str, Callable[[], Chart]] = {"yield": partial(_yield, result), "budget": partial(_budget, result)}
    if result.sndr_by_frequency:
        makers["frequency"] = partial(_by_frequency, result, state)
    return makers | {
        "spectrum": lambda: _spectrum(afresh(), state),
        "inl": lambda: _linearity(afresh(), bits, "INL", state),
        "dnl": lambda: _linearity(afresh(), bits, "DNL", state),
    }


def _yield(result: Evaluation) -> Chart:
    sine = result.target_sndr is not None and result.target_enob is None
    plain, calibrated, limits, target = (
        (result.sine_sndr_db, result.calibrated_sine_sndr_db, result.assured_sndr_db, result.target_sndr)
        if sine
        else (result.ramp_enob, result.calibrated_ramp_enob, result.assured_enob, result.target_enob)
    )
    spreads = {"without calibration": plain, "after calibration": calibrated, "at the file's limits": limits}
    curves = {}
    for name, spread in spreads.items():
        if spread and len(values := spread.values[np.isfinite(spread.values)]):
            margin = 0.3 if sine else 0.05
            targets = np.linspace(values.min() - margin, values.max() + margin, 200)
            curves[name] = Curve.measured(targets, map(spread.share_reaching, targets))
    title = "Yield before and after calibration" if calibrated else "Yield without calibration"
    marks = {}
    if target is not None and (share := result.chip_yield):
        marks[f"target: {share.value:.0%} reach it{' after calibration' * bool(calibrated)}"] = target
    label = "sine SNDR (dB)" if sine else "ramp ENOB"
    return Chart(title, label, "chips that reach it (%)", scaled(curves, y=100), marks=marks)


def _budget(result: Evaluation) -> Chart:
    curve = Curve.measured(np.arange(len(result.error_budget)), result.error_budget.values())
    title = f"Error budget{' after calibration' * bool(result.calibrated_ramp_enob)}"
    return Chart(
        title, "effect", "cost (bits)", {HARDWARE: curve}, bars=[EFFECT_LABELS[key] for key in result.error_budget]
    )


def _by_frequency(result: Evaluation, state: str) -> Chart:
    frequencies = list(result.sndr_by_frequency)
    factor, unit = prefixed_unit(frequencies[len(frequencies) // 2], "Hz")
    curves = scaled({HARDWARE: Curve.measured(frequencies, result.sndr_by_frequency.values())}, x=factor)
    return Chart(f"Median chip{state}", f"input frequency ({unit})", "SNDR (dB)", curves, log_x=True)


def _spectrum(chip: Chip, state: str) -> Chart:
    phases = 2 * np.pi * _SPECTRUM_CYCLES * (np.arange(_SPECTRUM_SAMPLES) + 0.25) / _SPECTRUM_SAMPLES
    volts = chip.plan.volts(golden.convert(chip.plan, chip.sample_sine(phases))[0])
    power = np.abs(np.fft.rfft(volts / chip.plan.ladder.span)[1:]) ** 2 + 1e-30
    dbc = 10 * np.log10(power / power[_SPECTRUM_CYCLES - 1])
    curve = Curve(np.linspace(0, 0.5, len(dbc) + 1)[1:], dbc)
    title = f"Typical chip{state}: SNDR {sine_sndr_db(chip):.1f} dB"
    floor = max(float(np.median(dbc)), -160) - 25
    return Chart(title, "frequency / sample rate", "power (dBc)", {HARDWARE: curve}, ylim=(floor, 5))


def _linearity(chip: Chip, bits: int, which: str, state: str) -> Chart:
    """By code density, at the width that the ENOB would be quoted for: the core's own codes are far finer."""
    plan, ladder = chip.plan, chip.plan.ladder
    # A pruned core's few codes could not be shared out evenly.
    codes = plan.max_code + 1 if plan.spec.backend.calibration == "prune" else min(1 << bits, plan.max_code + 1)
    volts = signals.ramp(ladder.low, ladder.high, min(_SAMPLES_PER_CODE * codes, _MOST_RAMP_SAMPLES))
    places = (plan.volts(outputs(chip, volts)[1]) - ladder.low) / ladder.span * codes
    widths = np.bincount(np.clip(places.astype(int), 0, codes - 1), minlength=codes)[1:-1]
    dnl = widths * len(widths) / max(widths.sum(), 1) - 1
    curve = Curve(np.arange(1.0, codes - 1), dnl.cumsum() if which == "INL" else dnl)
    title = f"Typical chip{state}: {which} of {codes} codes"
    return Chart(title, "code", f"{which} (LSB)", {HARDWARE: curve}, steps=True)
