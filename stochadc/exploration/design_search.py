"""The search behind `design`: price the backends of a few ladders, then confirm the best on simulated chips."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.compiler.forecast import Forecast
from stochadc.model.evaluation.chip_figures import Spread, chip_enob
from stochadc.model.evaluation.fit_limits import at_fit_limits
from stochadc.model.evaluation.staircase import staircase_work
from stochadc.model.plan import Plan
from stochadc.model.spec.file import load_spec

from .array_search import ArraySearch
from .costs import backend_cost
from .geometry import Geometry
from .prediction import floors
from .requirement import Requirement

CONFIDENCE = 0.99
# A table learned by code density from a finite record falls short of the ideal one by up to this many bits.
CALIBRATION_LOSS = 0.03
# With noise and drift, a pruned chip does best when it keeps this share of the thresholds in its range.
_KEPT = 0.6
_SHAPES = 3
_ATTEMPTS = 8
_FEWEST_CHIPS, _PILOT_CHIPS = 400, 120
# How much more error than the mean a weak chip is taken to have, before any is simulated.
_FIRST_WEAKNESS = 1.3
# In random draws, as in `staircase_work`: the runners-up's allowance, and a mask's cost for each comparator kept.
_RUNNER_UP_WORK, _MASK_WORK = 250_000_000, 600
# No one step of the window or the code saves more than this share of the backend.
_MOST_SAVED = 0.25


class Option(NamedTuple):
    """A ladder and a backend for it. The sizes are steps from the compiler's defaults, so the ladder can still grow."""

    shape: Geometry
    style: str = "exact"  # a way to select the window, or "prune"
    window_step: int = 0
    bits_step: int = 0
    penalty: float = 1.01  # the error over the array's own: what the window and the rounding add


class Search:
    def __init__(self, need: Requirement, seed: int) -> None:
        self._need, self._arrays = need, ArraySearch(need)
        # The key keeps these chips apart from those that `evaluate` draws from the same seed.
        self._rng = np.random.default_rng([seed, 0xDE5])
        # A bow is one number a chip, so it spreads the chips widely, and the margin for sampling would cost more.
        self._effort = 3 if need.ladder.bow and not need.calibrates else 1
        self._chips = max(_FEWEST_CHIPS * self._effort, ceil(15 / (1 - need.share)))
        # The most chips that may fail while the yield is still above the one asked for, with confidence.
        chances = special.bdtr(np.arange(self._chips), self._chips, 1 - need.share)
        self._failures = int((chances <= 1 - CONFIDENCE).sum()) - 1
        # The share of failures to aim at. Well inside the allowed ones, it lets most attempts pass.
        self.aim = (self._failures + 1 - 1.3 * self._failures**0.5) / self._chips
        self._floor = sum(floors(need, self.aim).values())
        self.room = need.error - self._floor
        # A weak chip's error above the floors, over the predicted mean, for each style, as last simulated.
        self._weakness: dict[str, float] = {}
        self._plans: dict[Option, Plan] = {}
        self._backend_costs: dict[str, float] = {}

    def options(self) -> list[Option]:
        """The best option, then the best of each other style and the next best, as far as time allows."""
        if not (pilot := self._pilot_shape()):
            return []
        styles = self._styles()
        # The forecast knows what each style costs a sound, uncalibrated chip.
        for style in styles if self._need.ladder.stuck or self._need.calibrates else styles[:1]:
            self._simulate(self._weighed(Option(pilot, style)), _PILOT_CHIPS * self._effort)
        shapes = self._arrays.shapes(self._target(Option(pilot, styles[0])))[:_SHAPES] or [pilot]
        # Pricing is slow, and the styles agree on the best ladder. So one style picks it for all.
        scout, *rest = sorted((self._weighed(self._usual(shape)) for shape in shapes), key=self._cost)
        rivals = filter(self._is_worth_trying, (Option(scout.shape, style) for style in styles if style != scout.style))
        best, *others = sorted([scout, *map(self._weighed, rivals)], key=self._cost) + rest
        # A prediction can be too kind to a style, so a runner-up is also the fallback.
        work = np.cumsum([self._work(other) for other in others[:2]])
        return [self._trimmed(best), *others[: (work <= _RUNNER_UP_WORK).sum()]]

    def quote(self) -> float:
        """About what the best design would cost, at a tenth of the search's effort. Infinite if there is none."""
        if not (pilot := self._pilot_shape()):
            return np.inf
        self._simulate(option := self._weighed(self._usual(pilot)), _PILOT_CHIPS)
        return self._cost(option)

    def confirm(self, option: Option) -> tuple[Plan, Spread] | None:
        """Resize the ladder until a fresh set of chips passes with little to spare."""
        passed: tuple[Plan, Spread] | None = None
        for _ in range(_ATTEMPTS):
            shape = self._arrays.resize(option.shape, self._target(option))
            if not shape or (passed and shape.comparators > 0.93 * passed[0].comparators):
                break
            plan, enobs = self._simulate(option := option._replace(shape=shape), self._chips)
            if (enobs.values < self._need.bits).sum() <= self._failures:
                passed = plan, enobs
            if not self._arrays.geometries.free:
                break  # trying one array again and again would pass it by luck in the end
        return passed

    def _pilot_shape(self) -> Geometry | None:
        if self.room <= 0:
            return None
        # The first guess may be beyond the limit, and a ladder at the limit then tells how weak the chips really are.
        shapes = self._arrays.shapes(self.room / _FIRST_WEAKNESS) or self._arrays.shapes(self.room)
        return shapes[0] if shapes else None

    def _styles(self) -> list[str]:
        need, backend = self._need, self._need.base.backend
        if backend.calibration == "prune":
            return ["prune"]
        if "backend.select" in need.given:
            return [backend.select]
        # Every dead comparator moves a folded count. Code density also assumes an index that only rises with the input.
        folds = need.none_stuck and not need.calibrates
        excluding = ("calibration", "window", "code_bits", "tables")
        prunes = need.calibrates and not any(f"backend.{key}" in need.given for key in excluding)
        return ["exact", "vote"] + ["fold"] * folds + ["prune"] * prunes

    def _usual(self, shape: Geometry) -> Option:
        """The style that is usually cheapest, among those that suit this ladder."""
        styles = sorted(self._styles(), key=lambda style: style != "vote")
        return next(filter(self._is_worth_trying, (Option(shape, style) for style in styles)))

    def _is_worth_trying(self, option: Option) -> bool:
        if option.style in ("exact", "prune") or "backend.select" in self._need.given:
            return True
        plan = self._plan(option)
        # With every level in the window there is nothing to select. A lone voter that dies moves every estimate.
        return plan.positions > 1 and (plan.fold or plan.voters > 1 or "offsets.stuck" in self._need.given)

    def _backend_cost(self, plan: Plan) -> float:
        if plan.fingerprint not in self._backend_costs:
            self._backend_costs[plan.fingerprint] = backend_cost(plan)
        return self._backend_costs[plan.fingerprint]

    def _target(self, option: Option) -> float:
        weakness = self._weakness.get(option.style) or next(iter(self._weakness.values()), _FIRST_WEAKNESS)
        return self.room / weakness / option.penalty

    def _plan(self, option: Option) -> Plan:
        if (key := option._replace(penalty=1)) not in self._plans:
            self._plans[key] = compile_plan(self._need.spec(self._keys(option)))
        return self._plans[key]

    def _keys(self, option: Option) -> dict[str, Any]:
        keys = self._arrays.geometries.keys(option.shape)
        if option.style == "prune":
            ladder = self._arrays.geometries.ladder(option.shape)
            keep = max(1, round(_KEPT * np.ptp(ladder.expected_count([ladder.low, ladder.high]))))
            return keys | {"backend.calibration": "prune", "backend.keep": keep}
        keys["backend.select"] = option.style
        if option.window_step or option.bits_step:
            default = self._plan(Option(option.shape, option.style))
            keys["backend.window"] = max(min(default.stride + 1, default.window), default.window + option.window_step)
            keys |= {"backend.stride": default.stride} if default.stride > 1 else {}
            if default.spec.backend.output == "code":
                keys["backend.code_bits"] = max(1, default.code_bits + option.bits_step)
        return keys

    def _weighed(self, option: Option) -> Option:
        """The option with its penalty."""
        if option.style == "prune":
            return option
        plan, added = self._plan(option), 0.0
        # The forecast does not see what a window costs a calibrated chip; the simulation will.
        if not self._need.calibrates:
            forecast = Forecast.of(plan)
            relative = not plan.absolute and len(plan.weights) == 1
            error = (
                forecast.relative_error(plan.weights[0] * 1.0)
                if relative
                else forecast.absolute_error(plan.centred_window)
            )
            added = error - Forecast(plan.ladder).absolute_error(forecast.widest)
        return option._replace(
            penalty=max(0.5, 1 + (added + plan.volts_per_code**2 / 12) / self._arrays.error(option.shape))
        )

    def _growth(self, option: Option) -> float:
        """The factor by which the option's ladder must grow to meet the requirement."""
        return (self._arrays.error(option.shape) / self._target(option)) ** (1 / self._arrays.steepness(option.shape))

    def _cost(self, option: Option, backend_share: float = 1.0, like: Option | None = None) -> float:
        """Once grown to size. Its backend may be taken as a share of that of another option."""
        plan = self._plan(like or option)
        cost, growth = self._need.prices.total(plan, backend_share * self._backend_cost(plan)), self._growth(option)
        # An array of a given size either passes or does not.
        return growth * cost if self._arrays.geometries.free else cost * (1 if growth < 1 else 100 * growth)

    def _trimmed(self, best: Option) -> Option:
        """A leaner backend adds error, which costs comparators. Each step is taken while it pays."""
        need = self._need
        # The default window has room for a dead comparator, which the forecast knows nothing of.
        narrows = need.none_stuck and not need.calibrates and "backend.window" not in need.given
        shortens = best.style != "prune" and "backend.code_bits" not in need.given
        for window, bits in [(1, 0)] * narrows + [(0, 1)] * shortens:
            for _ in range(3):
                leaner = self._weighed(
                    best._replace(window_step=best.window_step - window, bits_step=best.bits_step - bits)
                )
                cost = self._cost(best)
                if self._cost(leaner, 1 - _MOST_SAVED, like=best) >= cost or self._cost(leaner) >= cost:
                    break
                best = leaner
        return best

    def _work(self, option: Option) -> float:
        """Of one run of chips."""
        plan = self._plan(option)
        learning = _MASK_WORK * plan.max_code if option.style == "prune" else 0
        return self._chips * (staircase_work(Chip.draw(plan)) * (1 + self._need.calibrates) + learning)

    def _simulate(self, option: Option, chips: int) -> tuple[Plan, Spread]:
        """Stops early once too many chips have failed."""
        need, plan = self._need, _spelled_out(self._plan(option))
        enobs: list[float] = []
        failures = 0
        while len(enobs) < chips and (failures <= self._failures or len(enobs) < _PILOT_CHIPS * self._effort):
            chip = Chip.draw(plan, self._rng, truth=at_fit_limits(plan.ladder, self._rng))
            enob = chip_enob(chip, calibrated=need.calibrates, sine=need.sine)
            enobs.append(max(0.0, enob - CALIBRATION_LOSS * need.calibrates))
            failures += enobs[-1] < need.bits
        weak_error = need.error * 4 ** (need.bits - np.quantile(enobs, self.aim, method="weibull"))
        weakness = float((weak_error - self._floor) / self._arrays.error(option.shape) / option.penalty)
        # Beside a large floor, what is left can be lost in the sampling error.
        self._weakness[option.style] = max(weakness, 1.0) if self._floor else weakness
        return plan, Spread(np.array(enobs))


def _spelled_out(plan: Plan) -> Plan:
    """The same plan with its window, stride and code width in its spec, so that a later default cannot change them."""
    backend = plan.spec.backend
    if backend.calibration == "prune":
        return plan
    sizes = {"backend.window": plan.window, "backend.code_bits": plan.code_bits if backend.output == "code" else None}
    return compile_plan(load_spec(plan.spec, sizes | {"backend.stride": plan.stride if plan.stride > 1 else None}))
