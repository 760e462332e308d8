"""The curves of the report: how the error moves with the input, the design and the things that go wrong.

Each study returns its curves by name. Within one, every point starts from the same seed, so that differences stand out.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model import golden
from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.compiler.weighted_plans import slope_table
from stochadc.model.errors import InputError
from stochadc.model.information import array_information, comparator_information, crlb, mean_slope
from stochadc.model.plan import Linear, Plan
from stochadc.model.spec.fields import MAX_COMPARATORS
from stochadc.model.spec.file import load_spec
from stochadc.model.statistics.inversion import invert_count, invert_sum
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.laws import Law, named_law
from stochadc.model.statistics.priors import Alphabet, Prior, input_prior

from . import default_chips, default_samples
from .chip_figures import Spread, chip_enob
from .ensemble import convert_counts, draw_codes, draw_counts
from .references import linear_estimate, maximum_likelihood, plain_count
from .risks import Measured, draw_inputs, least_symbol_error_rate

_INPUTS = 89
_MOST_COUNTS = 1 << 22
HARDWARE, BOUND = "generated core", "CRLB"


class Curve(NamedTuple):
    x: Floats
    y: Floats
    error: Floats | None = None  # standard errors, if the points were sampled

    @classmethod
    def measured(cls, x: ArrayLike, points: Iterable[Measured]) -> "Curve":
        values, errors = np.array(list(points)).reshape(-1, 2).T
        return cls(np.asarray(x, dtype=float), values, errors)


Curves = dict[str, Curve]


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
    law, scores = ladder.law, np.linspace(-9, 9, 720)
    curves = {}
    for spacing in (4, 3, 2, 1):
        even = replace(ladder, levels=law.sigma * np.linspace(-6.0, 6.0, 12 // spacing + 1), redundancy=1)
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
    counts, coarse = draw_counts(ladder, volts, rng)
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
    """The rms error in volts against the window's size, under either selection."""
    scales = np.array([0.5, 0.625, 0.75, 0.875, 1, 1.25, 1.5, 2])
    windows = np.unique(np.clip(np.rint(plan.window * scales), 1, plan.levels)).astype(int)
    curves = {
        select: _rms_curve(
            plan, seed, {size: {"backend.window": int(size), "backend.select": select} for size in windows}
        )
        for select in ("exact", "fold")
    }
    return curves | _bound(plan.ladder, lambda: Curve(windows[[0, -1]] * 1.0, np.full(2, _rms_bound(plan.ladder))))


def redundancy_curves(plan: Plan, seed: int) -> Curves:
    """The rms error in volts against `r`, each with its default window and code width."""
    sizes = np.unique(np.clip(np.rint(plan.redundancy * 2.0 ** np.arange(-3, 4)), 1, MAX_COMPARATORS // plan.levels))
    defaults = {"backend.window": None, "backend.code_bits": None, "backend.lanes": None}
    unpinned = replace(plan, spec=plan.spec.model_copy(update={"board": None}))
    curve = _rms_curve(unpinned, seed, {size: {"array.redundancy": int(size), **defaults} for size in sizes})
    bound = _bound(plan.ladder, lambda: Curve(sizes, _rms_bound(plan.ladder) * np.sqrt(plan.redundancy / sizes)))
    return {HARDWARE: curve} | bound


def noise_curves(plan: Plan, seed: int) -> Curves:
    """Median ramp ENOB against the comparators' rms noise in σ."""
    shares, sigma = [0, 0.03, 0.1, 0.3, 0.6, 1], plan.ladder.offsets.sigma
    return _enob_curves(plan, seed, shares, lambda share, rng: Chip.draw(plan, rng, noise=share * sigma))


def stuck_curves(plan: Plan, seed: int, percents: Iterable[float] = (0, 0.25, 0.5, 1, 2, 5)) -> Curves:
    """Median ramp ENOB against the percentage of stuck comparators, for each way of counting."""
    percents = list(percents)
    ways: dict[str, dict[str, Any]] = {select: {"backend.select": select} for select in ("exact", "fold")}
    ways["no window"] = {"backend.window": plan.levels, "backend.weights": "unit", "backend.weight_bits": None}
    ways["no window"] |= {"backend.estimator": None}
    curves: Curves = {}
    for name, changes in ways.items():
        core = variant(plan, changes)

        def draw(percent: float, rng: np.random.Generator, core: Plan = core) -> Chip:
            return Chip.draw(core, rng, stuck=percent / 100)

        curves |= _enob_curves(core, seed, percents, draw, name)
    return curves


def bow_curves(plan: Plan, seed: int) -> Curves:
    """Median ramp ENOB against the sag, in σ, of the middle of a reference ladder that bows as a parabola."""
    levels = plan.ladder.levels
    along = (levels - levels[0]) / (np.ptp(levels) or 1)
    sag = (4 * along * (1 - along) if len(levels) > 2 else np.ones(len(levels)))[:, None] * plan.ladder.offsets.sigma

    def draw(share: float, rng: np.random.Generator) -> Chip:
        chip = Chip.draw(plan, rng)
        return replace(chip, thresholds=chip.thresholds - share * sag)

    return _enob_curves(plan, seed, [0, 0.05, 0.1, 0.2, 0.35, 0.5, 1], draw)


def misjudged_curves(plan: Plan, seed: int) -> Curves:
    """Median ramp ENOB of the same chips, under cores built for a σ that is wrong by a factor."""
    offsets, name = plan.ladder.offsets, plan.spec.offsets.distribution
    assumed: dict[str, Any] = {"offsets.file": None, "offsets.column": None, "offsets.mean": offsets.mean}
    assumed["offsets.distribution"] = name if isinstance(name, str) else "normal"
    cores = {}
    for factor in (0.5, 0.7, 0.85, 1, 1.2, 1.4, 2):
        with suppress(InputError):  # a narrower law may no longer reach the range
            cores[factor] = variant(plan, assumed | {"offsets.sigma": factor * offsets.sigma})
    return _enob_curves(plan, seed, list(cores), lambda factor, rng: replace(Chip.draw(plan, rng), plan=cores[factor]))


def symbol_curves(plan: Plan, rms_error: float, seed: int) -> Curves:
    """The symbol error rate against the number of equally likely symbols that share the range."""
    ladder, samples = plan.ladder, default_samples(plan) // 2
    sizes = np.unique(np.clip(np.rint(ladder.span / rms_error / np.array([7, 6, 5, 4, 3])), 2, 4096))
    defaults = dict.fromkeys(
        f"backend.{key}" for key in ("weights", "weight_bits", "calibration", "output", "code_bits")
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
    """The share by which all rounding raises the mean square error of an `ml` or `linear` core with exact selection.

    The reference is the same estimator and window in floating point, on the same counts.
    """
    ladder, rng = plan.ladder, np.random.default_rng(seed)
    volts = draw_inputs(Prior.from_spec(None, ladder), samples, rng)
    counts, coarse = draw_counts(ladder, volts, rng)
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


def _rms_curve(plan: Plan, seed: int, changes: Mapping[Any, Mapping[str, Any]]) -> Curve:
    points = {}
    for x, change in changes.items():
        with suppress(InputError):  # the spec's own weight_bits may overfill a larger table
            points[x] = rms_error(variant(plan, change), default_samples(plan) // 4, seed)
    return Curve.measured(list(points), points.values())


def _enob_curves(
    plan: Plan, seed: int, x: list[float], draw: Callable[[float, np.random.Generator], Chip], name: str = HARDWARE
) -> Curves:
    def curve(calibrated: bool) -> Curve:
        def median(value: float) -> Measured:
            rngs = np.random.default_rng(seed).spawn(max(5, default_chips(plan) // 5))
            return Spread(np.array([chip_enob(draw(value, rng), calibrated=calibrated) for rng in rngs])).median

        return Curve.measured(x, map(median, x))

    calibrated = plan.spec.backend.calibration != "none"
    return {name: curve(False)} | ({f"{name}, calibrated": curve(True)} if calibrated else {})


def _bound(ladder: Ladder, curve: Callable[[], Curve]) -> Curves:
    return {} if ladder.law.bounded else {BOUND: curve()}


def _input_bound(ladder: Ladder) -> Curve:
    volts = ladder.spread_inputs(600)
    return Curve(volts, np.sqrt(crlb(ladder, volts)))


def _rms_bound(ladder: Ladder) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(_input_bound(ladder).y ** 2)))
