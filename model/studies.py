"""The curves of the report: how the error moves with the input, the design and the things that go wrong.

Each study returns its curves by name. Within one, every point starts from the same seed, so that differences stand out.
`chips` is the number that a yield is measured on; a median takes a fifth of them.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import golden
from .arrays import Seed
from .chip import Chip, bow_shape
from .compiler import compile_plan
from .compiler.weighted_plans import slope_table
from .errors import InputError
from .evaluation import default_chips, default_samples
from .evaluation.charts import BOUND, CALIBRATED, HARDWARE, Curve, Curves
from .evaluation.chip_figures import Spread, chip_enob
from .evaluation.ensemble import convert_counts, draw_codes, draw_counts
from .evaluation.risks import Measured, draw_inputs, least_symbol_error_rate
from .information import array_information, comparator_information, crlb, mean_slope
from .plan import Linear, Plan
from .references import linear_estimate, maximum_likelihood, plain_count
from .spec.fields import MAX_COMPARATORS
from .spec.file import load_spec
from .statistics.inversion import invert_count, invert_sum
from .statistics.ladder import Ladder
from .statistics.laws import Law, named_law
from .statistics.level_laws import LevelLaws
from .statistics.priors import Alphabet, Prior, input_prior

_INPUTS = 89
_MOST_COUNTS = 1 << 22
_SIGMA_FACTORS = [0.7, 1, 1.15, 1.3, 1.5, 1.75, 2]


def variant(plan: Plan, changes: Mapping[str, Any]) -> Plan:
    """The plan of the same spec with these dotted keys changed, over the same range."""
    return compile_plan(load_spec(plan.spec, {"array.range": (plan.ladder.low, plan.ladder.high), **changes}))


def without_prior(plan: Plan) -> Plan:
    """The plan itself under `ml` or `linear`; otherwise the same array under `ml`."""
    return plan if plan.spec.backend.estimator in ("ml", "linear") else variant(plan, {"backend.estimator": None})


def comparator_curves(law: Law) -> Curves:
    """One comparator's information times σ², against its overdrive in σ (the paper's Fig. 3)."""
    scores = np.linspace(-4, 4, 400)
    laws = {name: named_law(name, 0, 1) for name in ("normal", "logistic", "laplace")} | {"this array": law}
    return {
        name: Curve(scores, comparator_information(law, law.median + law.sigma * scores) * law.sigma**2)
        for name, law in laws.items()
    }


def spacing_curves(ladder: Ladder) -> Curves:
    """`I σ Δv / r` of ladders 12σ long at several spacings, against the input in σ, beside eq. 29 (Fig. 4)."""
    law, scores = ladder.decisions.typical, np.linspace(-9, 9, 720)
    curves = {}
    for spacing in (4, 3, 2, 1):
        levels = law.sigma * np.linspace(-6.0, 6.0, 12 // spacing + 1)
        laws = LevelLaws(law, levels, np.ones(len(levels)))
        even = replace(ladder, levels=levels, thresholds=laws, noises=0 * levels, redundancy=1)
        information = array_information(even, law.median + law.sigma * scores)
        curves[f"Δv = {spacing}σ"] = Curve(scores, information * spacing * law.sigma**2)
    return (
        curves if law.bounded else curves | {"eq. 29": Curve(scores[[0, -1]], np.full(2, mean_slope(law) * law.sigma))}
    )


def input_curves(plan: Plan, seed: int) -> tuple[Curves, Curves]:
    """The bias and the rms error of each estimator in volts, at fixed inputs, with a fresh chip for each sample."""
    ladder, rng = plan.ladder, np.random.default_rng(seed)
    inputs = ladder.spread_inputs(_INPUTS)
    repeats = int(np.clip(_MOST_COUNTS // ladder.band_size // _INPUTS, 8, 5000))
    volts = np.repeat(inputs, repeats)
    counts, coarse = draw_counts(ladder, volts, rng, plan.voters)
    estimates = {
        "plain count": plain_count(counts),
        "linear": linear_estimate(counts, golden.first_level(plan, coarse), plan.window),
        "exact ML": maximum_likelihood(counts),
        HARDWARE: plan.volts(draw_codes(plan, volts, rng)),
    }
    bias, rms = {}, {}
    for name, estimate in estimates.items():
        errors = (np.clip(estimate, ladder.low, ladder.high) - volts).reshape(_INPUTS, repeats)
        bias[name] = Curve.measured(inputs, map(Measured.mean, errors))
        rms[name] = Curve.measured(inputs, (Measured.mean(row**2).root() for row in errors))
    return bias, rms | _bound(ladder, lambda: _input_bound(ladder))


def window_curves(plan: Plan, seed: int) -> Curves:
    """The rms error in volts against the window's size, under each selection."""
    scales = np.array([0.5, 0.625, 0.75, 0.875, 1, 1.25, 1.5, 2])
    windows = np.unique(np.clip(np.rint(plan.window * scales), 1, plan.levels)).astype(int)
    curves = {
        select: _rms_curve(
            plan, seed, {size: way | {"backend.window": int(size), "backend.stride": None} for size in windows}
        )
        for select, way in _selections(plan).items()
    }
    return curves | _bound(plan.ladder, lambda: Curve(windows[[0, -1]] * 1.0, np.full(2, _rms_bound(plan.ladder))))


def redundancy_curves(plan: Plan, seed: int) -> Curves:
    """The rms error in volts against `r`, each with its default window and code width."""
    sizes = np.unique(np.clip(np.rint(plan.redundancy * 2.0 ** np.arange(-3, 4)), 1, MAX_COMPARATORS // plan.levels))
    defaults = dict.fromkeys(["backend.window", "backend.stride", "backend.code_bits", "backend.lanes"])
    unpinned = replace(plan, spec=plan.spec.model_copy(update={"board": None}))
    curve = _rms_curve(unpinned, seed, {size: {"array.redundancy": int(size), **defaults} for size in sizes})
    bound = _bound(plan.ladder, lambda: Curve(sizes, _rms_bound(plan.ladder) * np.sqrt(plan.redundancy / sizes)))
    return {HARDWARE: curve} | bound


def noise_curves(plan: Plan, seed: int, *, chips: int | None = None) -> Curves:
    """Median ramp ENOB against the comparators' rms noise in σ."""
    shares, sigma = [0, 0.03, 0.1, 0.3, 0.6, 1], plan.ladder.thresholds.sigma
    return _enob_curves(plan, seed, chips, shares, lambda share, rng: Chip.draw(plan, rng, noise=share * sigma))


def stuck_curves(
    plan: Plan, seed: int, percents: Iterable[float] = (0, 0.25, 0.5, 1, 2, 5), *, chips: int | None = None
) -> Curves:
    """Median ramp ENOB against each comparator's chance of being stuck, in percent, for each way of counting."""
    percents = list(percents)
    cores = {HARDWARE: plan}
    if plan.spec.backend.calibration != "prune":
        plain = {"window": plan.levels, "weights": "unit", "weight_bits": None, "estimator": None}
        ways = _selections(plan)
        ways["no window"] = ways["exact"] | {f"backend.{key}": value for key, value in plain.items()}
        cores = {name: variant(plan, changes) for name, changes in ways.items()}
    curves: Curves = {}
    for name, core in cores.items():

        def draw(percent: float, rng: np.random.Generator, core: Plan = core) -> Chip:
            return Chip.draw(core, rng, truth=replace(core.ladder, stuck=percent / 100))

        curves |= _enob_curves(core, seed, chips, percents, draw, name)
    return curves


def bow_curves(plan: Plan, seed: int, *, chips: int | None = None) -> Curves:
    """Median ramp ENOB against the sag, in σ, of the middle of a reference ladder that bows as a parabola."""
    sag, straight = bow_shape(plan.ladder)[:, None] * plan.ladder.thresholds.sigma, replace(plan.ladder, bow=0.0)

    def draw(share: float, rng: np.random.Generator) -> Chip:
        chip = Chip.draw(plan, rng, truth=straight)
        return replace(chip, thresholds=chip.thresholds - share * sag)

    return _enob_curves(plan, seed, chips, [0, 0.05, 0.1, 0.2, 0.35, 0.5, 1], draw)


def misjudged_curves(plan: Plan, seed: int, *, chips: int | None = None) -> Curves:
    """Median ramp ENOB of this core, against the silicon's σ over the spec's."""
    return _enob_curves(plan, seed, chips, _SIGMA_FACTORS, partial(_wider_chip, plan))


def misjudged_yield(plan: Plan, target_enob: float, seed: int, *, chips: int | None = None) -> Curve:
    """The share of those chips that reach this ramp ENOB, after calibration if the spec has it."""
    calibrated, seeds = (
        plan.spec.backend.calibration != "none",
        np.random.SeedSequence(seed).spawn(chips or default_chips(plan)),
    )
    spreads = (
        Spread(np.array([chip_enob(_wider_chip(plan, factor, own), calibrated=calibrated) for own in seeds]))
        for factor in _SIGMA_FACTORS
    )
    return Curve.measured(_SIGMA_FACTORS, (spread.share_reaching(target_enob) for spread in spreads))


def symbol_curves(plan: Plan, rms_error: float, seed: int) -> Curves:
    """The symbol error rate against the number of equally likely symbols that share the range."""
    ladder, samples = plan.ladder, default_samples(plan) // 2
    sizes = np.unique(np.clip(np.rint(ladder.span / rms_error / np.array([7, 6, 5, 4, 3])), 2, 4096))
    defaults = dict.fromkeys(
        f"backend.{key}" for key in ("weights", "weight_bits", "calibration", "keep", "output", "code_bits")
    )
    rates, least = [], []
    for size in sizes:
        symbols = ladder.low + ladder.span * (np.arange(size) + 0.5) / size
        detect = {"backend.estimator": "detect", "detect.symbols": tuple(symbols), "detect.probabilities": None}
        core, rng = variant(plan, defaults | detect), np.random.default_rng(seed)
        alphabet = input_prior(core.spec, ladder)
        assert isinstance(alphabet, Alphabet)
        volts = draw_inputs(alphabet, samples, rng)
        rates.append(Measured.rate(int((core.volts(draw_codes(core, volts, rng)) != volts).sum()), samples))
        least.append(least_symbol_error_rate(ladder, alphabet, samples, rng))
    return {"exact detection": Curve.measured(sizes, least), HARDWARE: Curve.measured(sizes, rates)}


def rms_error(plan: Plan, samples: int, seed: int) -> Measured:
    """In volts, for inputs spread evenly over the range."""
    rng = np.random.default_rng(seed)
    volts = draw_inputs(Prior.from_spec(None, plan.ladder), samples, rng)
    return Measured.mean((plan.volts(draw_codes(plan, volts, rng)) - volts) ** 2).root()


def rounding_cost(plan: Plan, samples: int, seed: int) -> float:
    """The share by which all rounding raises the mean square error of an `ml` or `linear` core that selects by `Q`.

    The reference is the same estimator and window in floating point, on the same counts.
    """
    ladder, rng = plan.ladder, np.random.default_rng(seed)
    volts = draw_inputs(Prior.from_spec(None, ladder), samples, rng)
    counts, coarse = draw_counts(ladder, volts, rng, plan.voters)
    first = golden.first_level(plan, coarse)
    window = counts.window(first, plan.window)
    index = first * plan.redundancy + window.sum(axis=1)
    if isinstance(plan.output, Linear):
        unrounded = linear_estimate(counts, first, plan.window)
    elif plan.absolute:
        unrounded = invert_count(ladder)[index]
    else:
        slopes = slope_table(ladder, plan.window)[0]
        unrounded = invert_sum(ladder, slopes, window @ slopes) + ladder.levels[first] - ladder.levels[0]
    unrounded = np.where(index == 0, -np.inf, np.where(index == plan.comparators, np.inf, unrounded))
    integer = plan.volts(convert_counts(plan, counts, coarse))
    return float(
        np.mean((integer - volts) ** 2) / np.mean((np.clip(unrounded, ladder.low, ladder.high) - volts) ** 2) - 1
    )


def _selections(plan: Plan) -> dict[str, dict[str, Any]]:
    """The changes to the spec that give each way of selecting the window."""
    return {
        select: {"backend.select": select}
        | ({} if select == "vote" else {"backend.voters": None, "backend.stride": None})
        for select in ("exact", "vote", "fold")
    }


def _wider_chip(plan: Plan, factor: float, seed: Seed) -> Chip:
    return Chip.draw(plan, seed, truth=replace(plan.ladder, thresholds=plan.ladder.thresholds.changed(factors=factor)))


def _rms_curve(plan: Plan, seed: int, changes: Mapping[Any, Mapping[str, Any]]) -> Curve:
    points = {}
    for x, change in changes.items():
        with suppress(InputError):  # the spec's own weight_bits may overfill a larger table
            points[x] = rms_error(variant(plan, change), default_samples(plan) // 4, seed)
    return Curve.measured(list(points), points.values())


def _enob_curves(
    plan: Plan,
    seed: int,
    chips: int | None,
    x: list[float],
    draw: Callable[[float, np.random.Generator], Chip],
    name: str = HARDWARE,
) -> Curves:
    def curve(calibrated: bool) -> Curve:
        def median(value: float) -> Measured:
            rngs = np.random.default_rng(seed).spawn(max(2, (chips or default_chips(plan)) // 5))
            return Spread(np.array([chip_enob(draw(value, rng), calibrated=calibrated) for rng in rngs])).median

        return Curve.measured(x, map(median, x))

    calibrated = plan.spec.backend.calibration != "none"
    return {name: curve(False)} | ({name + CALIBRATED: curve(True)} if calibrated else {})


def _bound(ladder: Ladder, curve: Callable[[], Curve]) -> Curves:
    return {} if ladder.decisions.bounded else {BOUND: curve()}


def _input_bound(ladder: Ladder) -> Curve:
    volts = ladder.spread_inputs(600)
    return Curve(volts, np.sqrt(crlb(ladder, volts)))


def _rms_bound(ladder: Ladder) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(_input_bound(ladder).y ** 2)))
