"""An evaluation in words, as the terminal and the report show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stochadc.model.chip import has_flaws
from stochadc.model.spec.units import quantity
from stochadc.model.statistics.ladder import Ladder

from .fit_limits import FIT_CONFIDENCE, mean_limit, sigma_limits
from .risks import Measured

if TYPE_CHECKING:
    from .result import Evaluation

Rows = list[tuple[str, str]]
# The quantile that is shown beside the median: 90% of chips do better.
WEAK_CHIP = 0.1
EFFECT_LABELS = {
    "offsets": "offsets",
    "noise": "noise",
    "shared": "shared offsets",
    "bow": "ladder bow",
    "stuck": "stuck comparators",
    "drift": "drift",
    "jitter": "jitter",
    "skew": "skew",
    "level_skew": "level skew",
    "fit": "the file's limits",
}


def summary_rows(result: Evaluation) -> Rows:
    plan, ladder, backend = result.plan, result.plan.ladder, result.plan.spec.backend
    counting = plan.selection
    if backend.calibration == "prune":
        counting = f"pruned to {plan.max_code} comparators"
    where = "shared among the chips" if has_flaws(ladder) else "each on a fresh chip"
    rows = [
        ("Array", f"{plan.levels} x {plan.redundancy} comparators, {ladder.low:g} to {ladder.high:g} {ladder.unit}"),
        *_offset_rows(ladder),
        ("Core", f"{backend.estimator}, {counting}, {plan.code_bits}-bit code"),
        ("Simulated", f"{result.samples} samples, {where}; +/- is one standard error"),
        *_error_rows(result),
        *_chip_rows(result),
        *_budget_rows(result),
    ]
    if len(result.blind_stretches):
        widths = np.diff(result.blind_stretches)[:, 0]
        low, high = result.blind_stretches[widths.argmax()]
        where = f"{widths.sum() / ladder.span:.0%} of the range; the widest is {low:.4g} to {high:.4g} {ladder.unit}"
        rows.append(("Blind stretches", f"{len(widths)}, {where}"))
    return rows


def fit_limits_text(ladder: Ladder) -> str:
    """How far a Monte Carlo file may be out. The ladder must come from one."""
    fit = ladder.fit_error
    assert fit
    mean = f"the mean is within {ladder.quantity(limit, 2)}, and " if (limit := mean_limit(fit)) else ""
    sigma = f"sigma is at most {sigma_limits(fit).max() - 1:.0%} higher"
    return f"{fit.runs} runs: with {FIT_CONFIDENCE:.0%} confidence {mean}{sigma}"


def _offset_rows(ladder: Ladder) -> Rows:
    laws = ladder.thresholds
    means, sigmas = (
        " to ".join(dict.fromkeys(ladder.quantity(end, 4) for end in (values.min(), values.max())))
        # Taking the levels away leaves rounding errors, far below this.
        for values in (np.round((laws.means - ladder.levels) / laws.sigma, 7) * laws.sigma + 0.0, laws.sigmas)
    )
    rows = [("Offsets", f"mean {means}, standard deviation {sigmas}")]
    rows += [("Offsets file", fit_limits_text(ladder))] if ladder.fit_error else []
    return rows + [("Note", note) for note in ladder.notes]


def _error_rows(result: Evaluation) -> Rows:
    if result.symbol_error_rate and result.exact_symbol_error_rate:
        rates = {"Symbol error rate": result.symbol_error_rate, "Exact detection": result.exact_symbol_error_rate}
        return [(label, f"{rate.value:.3g} +/- {rate.error:.1g}") for label, rate in rates.items()]
    assert result.mse and result.bayes_risk and result.mse_over_bayes_risk and result.mae_over_bayes_risk
    ladder = result.plan.ladder
    before = " before calibration" if result.calibrated_ramp_enob else ""
    rows = [("RMS error", ladder.quantity(np.sqrt(result.mse.value), 4) + before)]
    if result.crlb is None or result.mse_over_crlb is None:
        rows.append(("MSE / CRLB", "none: the bound does not hold for offsets of finite support"))
    else:
        remark = "  (the bounds count offsets and noise only)" * has_flaws(ladder)
        if result.bayes_risk.value < 0.9 * result.crlb:
            remark = "  (no limit here: a biased estimate beats it)"
        rows.append(("MSE / CRLB", _with_error(result.mse_over_crlb, 3) + remark))
    rows.append(("MSE / Bayes risk", _with_error(result.mse_over_bayes_risk, 3)))
    if result.plan.spec.backend.estimator == "mmae":
        rows.append(("MAE / Bayes risk", _with_error(result.mae_over_bayes_risk, 3)))
    return rows


def _chip_rows(result: Evaluation) -> Rows:
    timing = result.plan.ladder.timing
    speed = f" at {quantity(timing.frequency, 'Hz')}" if timing else ""
    spreads = {
        f"Ramp ENOB{speed}": result.ramp_enob,
        "Ramp ENOB, ideally calibrated": result.calibrated_ramp_enob,
        "Ramp ENOB at the file's limits": result.assured_enob,
        f"Sine SNDR in dB{speed}": result.sine_sndr_db,
        "Sine SNDR, ideally calibrated": result.calibrated_sine_sndr_db,
    }
    rows = [
        (
            label,
            f"{_with_error(spread.median, 2)}, median of {len(spread.values)} chips; "
            f"90% reach {spread.quantile(WEAK_CHIP):.2f}",
        )
        for label, spread in spreads.items()
        if spread
    ]
    if result.sndr_by_frequency:
        points = (f"{sndr.value:.1f} at {quantity(hertz, 'Hz')}" for hertz, sndr in result.sndr_by_frequency.items())
        rows.append(("SNDR by frequency", ", ".join(points)))
    if result.this_chip_ramp_enob is not None:
        both = f"{result.this_chip_ramp_enob:.2f}, and {result.this_chip_calibrated_ramp_enob:.2f} calibrated"
        rows.append(("Ramp ENOB of this chip", f"{both} (from its histogram: no noise, no drift)"))
    if share := result.chip_yield:
        targets = {"bits": result.target_enob, "dB": result.target_sndr}
        target = " and ".join(f"{value:g} {unit}" for unit, value in targets.items() if value is not None)
        text = f"{share.value:.1%} +/- {share.error:.1%} "
        text += "after calibration" if result.calibrated_ramp_enob else "without calibration"
        if fitted := result.fitted_yield:
            text += f", at the file's limits; {fitted.value:.1%} if the file is exact"
        rows.append((f"Yield at {target}", text))
    return rows


def _budget_rows(result: Evaluation) -> Rows:
    if not result.error_budget:
        return []
    remarks = {"offsets": f"  (beside an ideal flash converter of {result.plan.comparators} comparators)"}
    state = "after calibration" if result.calibrated_ramp_enob else "without calibration"
    return [("Error budget", f"the bits of ramp ENOB that each effect costs, {state}")] + [
        (f"  {EFFECT_LABELS[effect]}", _with_error(bits, 2) + remarks.get(effect, ""))
        for effect, bits in result.error_budget.items()
    ]


def _with_error(figure: Measured, digits: int) -> str:
    return f"{figure.value:z.{digits}f} +/- {figure.error:.{digits}f}"
