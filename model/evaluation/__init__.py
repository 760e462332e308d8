"""How accurate a core's integer output is: its error beside the bounds, and its ENOB over many chips."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.calibration.file import CalibrationLike, apply_calibration, load_calibration
from stochadc.model.chip import Chip, has_flaws
from stochadc.model.compiler import PlanLike, belongs_to_one_chip, compile_plan
from stochadc.model.enob import ramp_enob
from stochadc.model.errors import InputError
from stochadc.model.information import blind_stretches, crlb
from stochadc.model.plan import Plan
from stochadc.model.spec.file import load_spec
from stochadc.model.statistics.ladder import spread_shares
from stochadc.model.statistics.priors import Alphabet, Prior, input_prior

from .budget import error_budget, sndr_by_frequency
from .chip_figures import Spread, chip_enob
from .ensemble import draw_codes
from .fit_limits import at_fit_limits
from .ideal_calibration import ideally_calibrated
from .result import Evaluation
from .risks import Measured, bayes_risks, draw_inputs, least_symbol_error_rate
from .staircase import outputs, sine_sndr_db, staircase_work

__all__ = ["Evaluation", "evaluate"]

MAX_SAMPLES = 20_000_000
MAX_CHIPS = 100_000
# The error budget compares the same chips with and without each effect, so a few are enough.
_BUDGET_CHIPS = 40
# The typical chip is the one of these that is nearest the median.
_KEPT_CHIPS = 25


def evaluate(
    source: PlanLike,
    *,
    samples: int | None = None,
    chips: int | None = None,
    seed: int = 0,
    target_enob: float | None = None,
    target_sndr: float | None = None,
    calibration: CalibrationLike | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    """Convert `samples` inputs, then a ramp and a sine on each of `chips` chips.

    The defaults are 200,000 samples and 200 chips, and fewer on an array for which those would take long. The yield is
    the share of chips that reach `target_enob` and `target_sndr`, in dB. A `calibration` adds the ENOB of the chip that
    it was learned from. No other chip is scored with that table.
    """
    check_options(samples, chips, target_enob, target_sndr)
    own_plan = None
    if calibration is not None:
        own_plan = apply_calibration(source.spec if isinstance(source, Plan) else source, calibration)
        source = own_plan.spec
        if source.backend.calibration == "none":
            source = load_spec(source, {"backend.calibration": "table"})
    plan = compile_plan(source)
    _check_plan(plan, has_target=(target_enob, target_sndr) != (None, None))
    samples, chips = samples or default_samples(plan), chips or default_chips(plan)
    hardware, exact, chip_seeds = np.random.default_rng(seed).spawn(3)
    prior = input_prior(plan.spec, plan.ladder)
    mean = _error_means(plan, draw_inputs(prior, samples, hardware), chips, hardware)
    stretches = blind_stretches(plan.ladder)
    result = Evaluation(plan, seed, samples, stretches, target_enob=target_enob, target_sndr=target_sndr)
    progress(0.2)
    if isinstance(prior, Alphabet):
        wrong = mean(lambda errors: errors != 0)
        return replace(
            result,
            symbol_error_rate=wrong if wrong.value else Measured.rate(0, samples),
            exact_symbol_error_rate=least_symbol_error_rate(plan.ladder, prior, samples, exact),
        )
    result = _with_bounds(replace(result, mse=mean(np.square), mae=mean(np.abs)), prior, exact)
    result = _with_chips(result, chips, chip_seeds, lambda share: progress(0.3 + 0.5 * share))
    few = min(chips, _BUDGET_CHIPS)
    result = replace(
        result, error_budget=error_budget(plan, few, seed), sndr_by_frequency=sndr_by_frequency(plan, few, seed)
    )
    if own_plan is None or calibration is None:
        return result
    learned = load_calibration(calibration)
    before, after = (ramp_enob(plan.ladder.span, learned.mean_square_error(core)) for core in (plan, own_plan))
    return replace(result, this_chip_ramp_enob=before, this_chip_calibrated_ramp_enob=after)


def default_samples(plan: Plan) -> int:
    """As many as a few seconds allow: each costs a draw for every level that is undecided or in the window."""
    return min(200_000, 30_000_000 // (plan.ladder.band_size + plan.window))


def default_chips(plan: Plan) -> int:
    """As many as a few seconds allow."""
    return int(np.clip(20_000_000 // staircase_work(Chip.draw(plan)), 12, 200))


def check_options(samples: int | None, chips: int | None, *targets: float | None) -> None:
    if samples is not None and not 10 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples = {samples}: must be from 10 to {MAX_SAMPLES}")
    if chips is not None and not 2 <= chips <= MAX_CHIPS:
        raise InputError(f"chips = {chips}: must be from 2 to {MAX_CHIPS}")
    for target in targets:
        if target is not None and not np.isfinite(target):
            raise InputError(f"target = {target}: must be a finite number")


def _check_plan(plan: Plan, *, has_target: bool) -> None:
    if has_target and plan.spec.backend.estimator == "detect":
        raise InputError('a target ENOB or SNDR does not apply to estimator = "detect", which gives symbols')
    if belongs_to_one_chip(plan):
        raise InputError("this plan's table fits one chip only; pass its spec, and the table as `calibration`")


def _error_means(
    plan: Plan, volts: Floats, chips: int, rng: np.random.Generator
) -> Callable[[Callable[[Floats], np.ndarray]], Measured]:
    """Convert these inputs. What is returned gives the mean of any cost of their errors."""
    ladder = plan.ladder
    if not has_flaws(ladder):
        errors = plan.volts(draw_codes(plan, volts, rng)) - volts
        return lambda cost: Measured.mean(cost(errors) * 1.0)
    # These flaws tie the levels together, so they need whole chips.
    by_chip, chips = [], min(chips, len(volts))
    for number in range(chips):
        chip, inputs = Chip.draw(plan, rng), volts[number::chips]
        moved = inputs
        if timing := ladder.timing:
            slopes = (
                2 * np.pi * timing.frequency * np.sqrt(np.maximum((inputs - ladder.low) * (ladder.high - inputs), 0))
            )
            moved = inputs + slopes * rng.normal(0, timing.jitter, len(inputs))
        by_chip.append(plan.volts(outputs(chip.on_slope(1), moved)[1]) - inputs)
    return lambda cost: Measured.independent_mean(np.array([cost(own).mean() for own in by_chip]))


def _with_bounds(result: Evaluation, prior: Prior, rng: np.random.Generator) -> Evaluation:
    ladder, mse, mae = result.plan.ladder, result.mse, result.mae
    assert mse and mae
    square, absolute = bayes_risks(ladder, prior, max(10, result.samples // 5), rng)
    result = replace(
        result, bayes_risk=square, mse_over_bayes_risk=mse.over(square), mae_over_bayes_risk=mae.over(absolute)
    )
    if ladder.decisions.bounded:
        return result
    inputs = prior.quantiles(spread_shares(int(np.clip(4_000_000 // ladder.band_size, 64, 20_000))))
    with np.errstate(over="ignore"):
        bound = float(crlb(ladder, inputs).mean())
    return replace(result, crlb=bound, mse_over_crlb=mse.over(Measured(bound, 0.0)))


def _with_chips(
    result: Evaluation, chips: int, rng: np.random.Generator, progress: Callable[[float], None]
) -> Evaluation:
    plan, calibrated = result.plan, result.plan.spec.backend.calibration != "none"
    measured: dict[str, list[tuple[float, float]]] = {"plain": [], "calibrated": [], "limits": []}
    kept = []

    def measure(chip: Chip, name: str) -> None:
        measured[name].append((chip_enob(chip), sine_sndr_db(chip)))

    for done in range(chips):
        progress(done / chips)
        measure(chip := Chip.draw(plan, rng), "plain")
        if calibrated:
            measure(chip := ideally_calibrated(chip), "calibrated")
        kept += [chip] * (done < _KEPT_CHIPS)
        if plan.ladder.fit_error:
            chip = Chip.draw(plan, rng, truth=at_fit_limits(plan.ladder, rng))
            measure(ideally_calibrated(chip) if calibrated else chip, "limits")
    enobs, sndrs = (
        {name: Spread(np.array(pairs)[:, column]) for name, pairs in measured.items() if pairs} for column in (0, 1)
    )
    delivered = enobs.get("calibrated", enobs["plain"])
    return replace(
        result,
        ramp_enob=enobs["plain"],
        sine_sndr_db=sndrs["plain"],
        calibrated_ramp_enob=enobs.get("calibrated"),
        calibrated_sine_sndr_db=sndrs.get("calibrated"),
        assured_enob=enobs.get("limits"),
        assured_sndr_db=sndrs.get("limits"),
        typical_chip=kept[np.abs(delivered.values[: len(kept)] - delivered.median.value).argmin()],
    )
