"""First estimates of an array's error, from which the search starts, and the reason why a request cannot be met."""

from dataclasses import replace
from math import ceil

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats
from stochadc.model.compiler.forecast import Forecast
from stochadc.model.compiler.sizing import calibrated_error
from stochadc.model.errors import CheckError
from stochadc.model.evaluation.fit_limits import mean_limit
from stochadc.model.evaluation.staircase import rms_slope
from stochadc.model.spec import PriorSpec
from stochadc.model.statistics.ladder import Ladder
from stochadc.model.statistics.priors import Prior

from .requirement import Requirement

# With ρ thresholds a volt, normal offsets of σ leave a mean square error of this times σ / ρ at best (eq. 29).
_BOUND = 0.55
# A weak chip, near the tenth percentile, has up to about this much more error than the average one.
_WEAK = 1.6


def predicted_error(need: Requirement, ladder: Ladder) -> float:
    """The mean over chips in V², of all but the floors, and before the window and the rounding take their share."""
    sigma, inputs = ladder.thresholds.sigma, ladder.spread_inputs(89)
    density = ladder.redundancy * ladder.decisions.pdf(inputs[:, None], ladder.band_levels(inputs)).sum(axis=1)

    def scattered(rms: float) -> float:
        """Errors of single comparators average out where thresholds are dense, and count whole elsewhere."""
        return float(np.mean(rms**2 / np.hypot(1, np.sqrt(np.pi) * density * rms)))

    _, skew, level_skew = _timing_errors(need)
    # About 2 √π σ / Δv levels share in each estimate, and their errors average out.
    spacing = np.ptp(ladder.levels) / (len(ladder.levels) - 1) if len(ladder.levels) > 1 else np.inf
    by_level = (level_skew**2 + ladder.shared**2 * (not need.calibrates)) * min(
        1, spacing / (2 * np.sqrt(np.pi) * sigma)
    )
    if need.calibrates:
        return calibrated_error(ladder) + scattered(_unlearned(need)) + by_level
    forecast = Forecast(ladder, prior=Prior.from_spec(PriorSpec(distribution="arcsine") if need.sine else None, ladder))
    known = ladder.decisions.sigma
    return forecast.absolute_error(forecast.widest) + scattered(np.hypot(known, skew)) - scattered(known) + by_level


def floors(need: Requirement, failing: float) -> dict[str, float]:
    """The errors in V² that more comparators do not lower, on a chip that only a share `failing` are worse than."""
    ladder, errors = need.ladder, {"jitter": _timing_errors(need)[0] ** 2}
    if not need.calibrates:
        # The parabola's mean square is 8/15 of its peak's. A sine fit removes its mean, and leaves 1/8.
        errors["bow"] = float(ladder.bow * special.ndtri(failing / 2)) ** 2 * (1 / 8 if need.sine else 8 / 15)
        errors["mean"] = mean_limit(ladder.fit_error) ** 2 if ladder.fit_error and not need.sine else 0.0
    return errors


def rough_comparators(need: Requirement, error: float | None = None, *, unknown: float | None = None) -> float:
    """About how many comparators the average chip needs, when each threshold is uncertain by `unknown`."""
    ladder, error = need.ladder, error or need.error
    sigma = ladder.thresholds.sigma
    if unknown is None:
        unknown = (
            _unlearned(need) if need.calibrates else float(np.hypot(ladder.decisions.sigma, _timing_errors(need)[1]))
        )
    # To that comes the steps' own error: 1 / (12 ρ²) if they are even, and 1 / (2 ρ²) if thresholds fall at random.
    steps = 1 / 2 if unknown < sigma and sigma**2 > 12 * error else 1 / 12
    slope = _BOUND * unknown
    density = (slope + np.sqrt(slope**2 + 4 * steps * error)) / (2 * error)
    return float(density * max(ladder.span, np.sqrt(2 * np.pi) * sigma))


def runs_needed(need: Requirement, spare: float) -> int:
    """The Monte Carlo runs at which the mean's limit takes half of `spare`, and at most a quarter of the error."""
    fit = need.ladder.fit_error
    assert fit
    runs = fit.runs * mean_limit(fit) ** 2 / min(spare / 2, need.error / 4)
    step = 10 ** max(0, int(np.log10(runs)) - 1)
    return ceil(runs / step) * step


def impossible(need: Requirement, failing: float) -> CheckError:
    """Names the term of the error that stands most in the way."""
    ladder, limits = need.ladder, floors(need, failing)
    start = f"no array of up to {need.max_comparators} comparators reaches {need.goal}"
    if any(key in need.given for key in ("array.levels", "array.spacing", "array.redundancy", "backend.window")):
        start += " with the keys given"
    own, worst = rough_comparators(need), max(limits, key=limits.__getitem__)
    spare = need.error * (1 - _WEAK * own / need.max_comparators) - sum(limits.values())
    if spare < 0.1 * need.error and spare + limits[worst] > 0 and limits[worst] > 0.1 * need.error:
        sizes = f"{ladder.quantity(np.sqrt(limits[worst]))} of the {ladder.quantity(np.sqrt(need.error))} rms allowed"
        if worst == "mean" and ladder.fit_error:
            return CheckError(
                f"{start}: {ladder.fit_error.runs} runs leave the offsets' mean uncertain by {sizes}. About "
                f"{runs_needed(need, spare + limits[worst])} runs would do; or give `mean`, or use `calibrated`"
            )
        cure = "; `calibrated` removes it" * (worst == "bow")
        return CheckError(f"{start}: the {worst} takes {sizes}, however many comparators there are{cure}")
    more = [f"a yield of {need.share:.4g} takes more"] + ["stuck comparators take more still"] * bool(ladder.stuck)
    return CheckError(f"{start}: the average chip needs about {own:.0f} ({', '.join(more)}); {_cause(need)}")


def _cause(need: Requirement) -> str:
    ladder, (_, skew, level_skew) = need.ladder, _timing_errors(need)
    sigma, own = ladder.thresholds.sigma, rough_comparators(need)
    by_level = {
        "the skew between levels": level_skew,
        "the offset shared within a level": ladder.shared * (not need.calibrates),
    }
    if (rms := max(by_level.values())) ** 2 > need.error:
        return f"{max(by_level, key=by_level.__getitem__)} ({ladder.quantity(rms)}) limits it; only more levels help"
    moving = {"noise": ladder.noise, "drift": ladder.drift * need.calibrates, "skew": skew}
    if own > 2 * rough_comparators(need, unknown=0 if need.calibrates else sigma):
        name = max(moving, key=moving.__getitem__)
        size = ladder.quantity(moving[name]) + ", assumed" * (f"offsets.{name}" in need.assumed)
        return f"the comparators' {name} ({size}) limits it, and calibration cannot remove {name}"
    if not need.calibrates and own > 1.5 * (fewer := rough_comparators(replace(need, calibrated=True))):
        return f"the offsets (sigma {ladder.quantity(sigma)}) limit it; calibrated, it would need about {fewer:.0f}"
    return "the steps between thresholds limit it"


def _unlearned(need: Requirement) -> float:
    """What still moves a threshold once it is calibrated, rms."""
    return float(np.linalg.norm([need.ladder.noise, need.ladder.drift, _timing_errors(need)[1]]))


def _timing_errors(need: Requirement) -> Floats:
    """The jitter, the skew and the level skew as rms volts, at the input's rms slope."""
    if not (timing := need.ladder.timing):
        return np.zeros(3)
    return rms_slope(need.ladder.span, timing, sine=need.sine) * np.array(
        [timing.jitter, timing.skew, timing.level_skew]
    )
