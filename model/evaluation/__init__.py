"""How accurate a core's integer output is: its error beside the bounds, and its ENOB over many chips."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.calibration.file import CalibrationLike, apply_calibration, load_calibration
from stochadc.model.chip import Chip
from stochadc.model.compiler import PlanLike, belongs_to_one_chip, compile_plan
from stochadc.model.enob import ramp_enob
from stochadc.model.errors import InputError
from stochadc.model.information import blind_stretches, crlb
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.file import load_spec
from stochadc.model.statistics.ladder import spread_shares
from stochadc.model.statistics.priors import Alphabet, Prior, input_prior

from .chip_figures import Spread, chip_enob
from .ensemble import draw_codes
from .risks import Measured, bayes_risks, draw_inputs, least_symbol_error_rate
from .staircase import noisy_work, sine_sndr_db

MAX_SAMPLES = 20_000_000
MAX_CHIPS = 100_000
# The quantile that the summary shows beside the median: 90% of chips do better.
_WEAK_CHIP = 0.1


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Simulated figures, in volts. One that does not apply to the plan is None."""

    plan: Plan
    seed: int
    samples: int  # each on a fresh chip, with the input drawn from the spec's prior
    blind_stretches: Floats
    mse: Measured | None = None
    crlb: float | None = None  # the mean over the prior
    mse_over_crlb: Measured | None = None
    bayes_risk: Measured | None = None  # the mean square error of the exact MMSE rule
    mse_over_bayes_risk: Measured | None = None
    mae: Measured | None = None
    mae_over_bayes_risk: Measured | None = None  # over the mean absolute error of the exact MMAE rule
    symbol_error_rate: Measured | None = None
    exact_symbol_error_rate: Measured | None = None
    ramp_enob: Spread | None = None
    sine_sndr_db: Spread | None = None
    calibrated_ramp_enob: Spread | None = None  # each chip with an ideal table of its own
    target_enob: float | None = None
    # Of the chip whose calibration was given, from the widths of its steps: without noise, and without drift since.
    this_chip_ramp_enob: float | None = None
    this_chip_calibrated_ramp_enob: float | None = None

    @property
    def delivered_enob(self) -> Spread | None:
        """The ramp ENOB of chips as they would be used: calibrated if the spec has calibration."""
        return self.calibrated_ramp_enob or self.ramp_enob

    @property
    def chip_yield(self) -> Measured | None:
        if self.target_enob is None or self.delivered_enob is None:
            return None
        return self.delivered_enob.share_reaching(self.target_enob)

    def figures(self) -> dict[str, Any]:
        """Plain values by name. `NAME_error` is a standard error; a figure over chips is their median."""
        plan = self.plan
        figures: dict[str, Any] = {
            "levels": plan.levels,
            "redundancy": plan.redundancy,
            "window": plan.window,
            "select": plan.spec.backend.select,
            "estimator": plan.spec.backend.estimator,
            "code_bits": plan.code_bits,
            "range": [plan.ladder.low, plan.ladder.high],
            "offset_mean": plan.ladder.offsets.mean,
            "offset_sigma": plan.ladder.offsets.sigma,
            "chips": len(self.ramp_enob.values) if self.ramp_enob else 0,
        }
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "plan"}
        for name, value in (values | {"yield": self.chip_yield}).items():
            if isinstance(value, Spread):
                figures[f"{name}_p10"], value = value.quantile(_WEAK_CHIP), value.median
            if isinstance(value, Measured):
                figures[name], figures[f"{name}_error"] = value
            elif value is not None:
                figures[name] = value.tolist() if isinstance(value, np.ndarray) else value
        return figures

    def rows(self) -> list[tuple[str, str]]:
        """The summary's labels and texts."""
        plan, backend, offsets = self.plan, self.plan.spec.backend, self.plan.ladder.offsets
        core = f"{backend.estimator}, window {plan.window} ({backend.select}), {plan.code_bits}-bit code"
        rows = [
            ("Array", f"{plan.levels} x {plan.redundancy} comparators, {plan.ladder.low:g} to {plan.ladder.high:g} V"),
            ("Offsets", f"mean {_millivolts(offsets.mean)}, standard deviation {_millivolts(offsets.sigma)}"),
            ("Core", core),
            ("Simulated", f"{self.samples} samples, each on a fresh chip; +/- is one standard error"),
            *self._error_rows(),
            *self._chip_rows(),
        ]
        if len(self.blind_stretches):
            widths = np.diff(self.blind_stretches)[:, 0]
            low, high = self.blind_stretches[widths.argmax()]
            where = f"{widths.sum() / plan.ladder.span:.0%} of the range; the widest is {low:.4g} to {high:.4g} V"
            rows.append(("Blind stretches", f"{len(widths)}, {where}"))
        return rows

    def summary(self) -> str:
        rows = self.rows()
        width = max(len(label) for label, _ in rows)
        return "\n".join(f"{label:{width}}  {text}" for label, text in rows)

    def _error_rows(self) -> list[tuple[str, str]]:
        if self.symbol_error_rate and self.exact_symbol_error_rate:
            rates = {"Symbol error rate": self.symbol_error_rate, "Exact detection": self.exact_symbol_error_rate}
            return [(label, f"{rate.value:.3g} +/- {rate.error:.1g}") for label, rate in rates.items()]
        assert self.mse and self.bayes_risk and self.mse_over_bayes_risk and self.mae_over_bayes_risk
        before = " before calibration" if self.calibrated_ramp_enob else ""
        rows = [("RMS error", _millivolts(np.sqrt(self.mse.value)) + before)]
        if self.crlb is None or self.mse_over_crlb is None:
            rows.append(("MSE / CRLB", "none: the bound does not hold for offsets of finite support"))
        else:
            loose = "  (no limit here: a biased estimate beats it)" if self.bayes_risk.value < 0.9 * self.crlb else ""
            rows.append(("MSE / CRLB", _with_error(self.mse_over_crlb, 3) + loose))
        rows.append(("MSE / Bayes risk", _with_error(self.mse_over_bayes_risk, 3)))
        if self.plan.spec.backend.estimator == "mmae":
            rows.append(("MAE / Bayes risk", _with_error(self.mae_over_bayes_risk, 3)))
        return rows

    def _chip_rows(self) -> list[tuple[str, str]]:
        spreads = {
            "Ramp ENOB": self.ramp_enob,
            "Ramp ENOB, ideally calibrated": self.calibrated_ramp_enob,
            "Sine SNDR in dB": self.sine_sndr_db,
        }
        rows = [
            (
                label,
                f"{_with_error(spread.median, 2)}, median of {len(spread.values)} chips; "
                f"90% reach {spread.quantile(_WEAK_CHIP):.2f}",
            )
            for label, spread in spreads.items()
            if spread
        ]
        if self.this_chip_ramp_enob is not None:
            both = f"{self.this_chip_ramp_enob:.2f}, and {self.this_chip_calibrated_ramp_enob:.2f} with its table"
            rows.append(("Ramp ENOB of this chip", f"{both} (from its histogram: no noise, no drift)"))
        if share := self.chip_yield:
            rows.append((f"Yield at {self.target_enob:g} bits", f"{share.value:.1%} +/- {share.error:.1%}"))
        return rows


def evaluate(
    source: PlanLike,
    *,
    samples: int | None = None,
    chips: int | None = None,
    seed: int = 0,
    target_enob: float | None = None,
    calibration: CalibrationLike | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    """Convert `samples` inputs, each on a fresh chip, then a ramp and a sine on each of `chips` chips.

    The defaults are 200,000 samples and 200 chips, and fewer on an array for which those would take long.
    A `calibration` adds the ENOB of the chip that it was learned from. No other chip is scored with that table.
    """
    if calibration is not None:
        result = evaluate(
            _calibratable(source, calibration),
            samples=samples,
            chips=chips,
            seed=seed,
            target_enob=target_enob,
            progress=progress,
        )
        return _with_this_chip(result, calibration)
    plan = compile_plan(source)
    samples = default_samples(plan) if samples is None else samples
    chips = default_chips(plan) if chips is None else chips
    check_options(samples, chips, target_enob)
    _check_plan(plan, target_enob)
    hardware, exact, chip_seeds = np.random.default_rng(seed).spawn(3)
    prior = input_prior(plan.spec, plan.ladder)
    volts = draw_inputs(prior, samples, hardware)
    errors = plan.volts(draw_codes(plan, volts, hardware)) - volts
    result = Evaluation(plan, seed, samples, blind_stretches(plan.ladder), target_enob=target_enob)
    progress(0.3)
    if isinstance(prior, Alphabet):
        return replace(
            result,
            symbol_error_rate=Measured.rate(int(np.count_nonzero(errors)), samples),
            exact_symbol_error_rate=least_symbol_error_rate(plan.ladder, prior, samples, exact),
        )
    result = _with_errors(result, errors, prior, exact)

    calibrated, measured = plan.spec.backend.calibration != "none", []
    for done in range(chips):
        progress(0.5 + 0.5 * done / chips)
        chip = Chip.draw(plan, chip_seeds)
        measured.append([chip_enob(chip), sine_sndr_db(chip), chip_enob(chip, calibrated=True) if calibrated else 0])
    ramp, sine, ideal = map(Spread, np.array(measured).T)
    return replace(result, ramp_enob=ramp, sine_sndr_db=sine, calibrated_ramp_enob=ideal if calibrated else None)


def _calibratable(source: PlanLike, calibration: CalibrationLike) -> Spec:
    spec = source.spec if isinstance(source, Plan) else load_spec(source)
    apply_calibration(spec, calibration)  # refuses another array's table before any time is spent
    return spec if spec.backend.calibration != "none" else load_spec(spec, {"backend.calibration": "table"})


def _with_this_chip(result: Evaluation, calibration: CalibrationLike) -> Evaluation:
    plan, learned = result.plan, load_calibration(calibration)
    before, after = (
        ramp_enob(plan.ladder.span, learned.mean_square_error(core))
        for core in (plan, apply_calibration(plan.spec, learned))
    )
    return replace(result, this_chip_ramp_enob=before, this_chip_calibrated_ramp_enob=after)


def default_samples(plan: Plan) -> int:
    return min(200_000, 30_000_000 // (plan.ladder.band_size + plan.window))


def default_chips(plan: Plan) -> int:
    noisy = 16 * noisy_work(plan, plan.ladder.noise) if plan.ladder.noise else 0
    work = plan.comparators + noisy + 256 * plan.window * bool(np.ptp(plan.weights))
    return int(np.clip(1_500_000 // work, 12, 200))


def check_options(samples: int | None, chips: int | None, target_enob: float | None) -> None:
    if samples is not None and not 10 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples = {samples}: must be from 10 to {MAX_SAMPLES}")
    if chips is not None and not 2 <= chips <= MAX_CHIPS:
        raise InputError(f"chips = {chips}: must be from 2 to {MAX_CHIPS}")
    if target_enob is not None and not np.isfinite(target_enob):
        raise InputError(f"target ENOB = {target_enob}: must be a finite number")


def _check_plan(plan: Plan, target_enob: float | None) -> None:
    if target_enob is not None and plan.spec.backend.estimator == "detect":
        raise InputError('a target ENOB does not apply to estimator = "detect", which gives symbols')
    if belongs_to_one_chip(plan):
        raise InputError("this plan's table fits one chip only; pass its spec, and the table as `calibration`")


def _with_errors(result: Evaluation, errors: Floats, prior: Prior, rng: np.random.Generator) -> Evaluation:
    ladder = result.plan.ladder
    mse, mae = Measured.mean(errors**2), Measured.mean(np.abs(errors))
    square, absolute = bayes_risks(ladder, prior, max(10, result.samples // 5), rng)
    result = replace(
        result,
        mse=mse,
        bayes_risk=square,
        mse_over_bayes_risk=mse.over(square),
        mae=mae,
        mae_over_bayes_risk=mae.over(absolute),
    )
    if ladder.law.bounded:
        return result
    inputs = prior.quantiles(spread_shares(int(np.clip(4_000_000 // ladder.band_size, 64, 20_000))))
    with np.errstate(over="ignore"):
        bound = float(crlb(ladder, inputs).mean())
    return replace(result, crlb=bound, mse_over_crlb=mse.over(Measured(bound, 0.0)))


def _with_error(figure: Measured, digits: int) -> str:
    return f"{figure.value:.{digits}f} +/- {figure.error:.{digits}f}"


def _millivolts(volts: float) -> str:
    return f"{volts * 1e3:.4g} mV"
