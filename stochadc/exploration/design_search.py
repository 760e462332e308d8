"""The search behind `design`: price the backends of a few ladders, then confirm the best on simulated chips."""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import special

from stochadc.hdl.synthesis.estimate import estimate_cells
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.compiler.forecast import Forecast
from stochadc.model.evaluation.chip_figures import Spread, chip_enob
from stochadc.model.evaluation.staircase import noisy_work
from stochadc.model.plan import Plan

from .array_search import ArraySearch
from .requirement import Geometry, Requirement

CONFIDENCE = 0.99
# A table learned by code density from a finite record falls short of the ideal one by up to this many bits.
CALIBRATION_LOSS = 0.03
_SHAPES = 3
_ATTEMPTS = 8
_PILOT_CHIPS = 120
# Random draws for one noisy chip's ramp. A short ramp scatters the ENOB, which can only lower the yield.
_NOISY_DRAWS = 1 << 17
_FEWEST_SAMPLES, _MOST_SAMPLES = 192, 2048
# Beyond this many noisy comparators, there is time for one runner-up only.
_MANY_NOISY = 2500
# No one step of the window or the code saves more than this share of the cells.
_MOST_SAVED = 0.25


class Option(NamedTuple):
    """A ladder and a backend for it. The sizes are steps from the compiler's defaults, so the ladder can still grow."""

    shape: Geometry
    select: str = "exact"
    window_step: int = 0
    bits_step: int = 0
    penalty: float = 1.01  # the error over the array's own: what the window and the rounding add


class Search:
    def __init__(self, need: Requirement, seed: int) -> None:
        self._need, self._arrays = need, ArraySearch(need)
        # The key keeps these chips apart from those that `evaluate` draws from the same seed.
        self._rng = np.random.default_rng([seed, 0xDE5])
        self._chips = max(400, ceil(15 / (1 - need.share)))
        # The most chips that may fail while the yield is still above the one asked for, with confidence.
        chances = special.bdtr(np.arange(self._chips), self._chips, 1 - need.share)
        self._failures = int((chances <= 1 - CONFIDENCE).sum()) - 1
        # A weak chip's error over the predicted mean, for each selection, as the last simulation found it.
        self._weakness: dict[str, float] = {}
        self._cells: dict[str, int] = {}

    def options(self) -> list[Option]:
        """The best option of either selection, and the next best."""
        need = self._need
        # The first guess may be beyond the limit, and a ladder at the limit then tells how weak the chips really are.
        pilots = self._arrays.shapes(need.error / 1.3)[:1] or self._arrays.shapes(need.error)[:1]
        if not pilots:
            return []
        # Code density assumes an index that only rises with the input, and a folded one does not.
        selections = ("exact",) if need.calibrated else ("exact", "fold")
        for select in selections if need.stuck else selections[:1]:
            plan, _ = self._simulate(Option(pilots[0], select), _PILOT_CHIPS)
        shapes = self._arrays.shapes(self._target(Option(pilots[0])))[:_SHAPES] or pilots
        options = [Option(shape, select) for shape in shapes for select in selections]
        ranked = sorted(map(self._weighed, filter(self._is_distinct, options)), key=self._cost)
        leaders = [next((one for one in ranked if one.select == select), None) for select in selections]
        best, *others = sorted(dict.fromkeys(filter(None, leaders + ranked)), key=lambda one: one is not ranked[0])
        slow = need.noise and (self._samples(plan) == _FEWEST_SAMPLES or plan.comparators > _MANY_NOISY)
        return [self._trimmed(best), *others[: 1 if slow else 2]]

    def confirm(self, option: Option) -> tuple[Plan, Spread] | None:
        """Resize the ladder until a fresh set of chips passes with little to spare."""
        passed: tuple[Plan, Spread] | None = None
        for _ in range(_ATTEMPTS):
            shape = self._arrays.resize(option.shape, self._target(option))
            if not shape or (passed and shape.comparators > 0.93 * passed[0].comparators):
                break
            plan, enobs = self._simulate(option := option._replace(shape=shape), self._chips)
            if (enobs.values < self._need.enob).sum() <= self._failures:
                passed = plan, enobs
        return passed

    def cells(self, plan: Plan) -> int:
        if plan.fingerprint not in self._cells:
            self._cells[plan.fingerprint] = estimate_cells(plan)
        return self._cells[plan.fingerprint]

    def _target(self, option: Option) -> float:
        return self._need.error / self._weakness.get(option.select, self._weakness["exact"]) / option.penalty

    def _plan(self, option: Option) -> Plan:
        spec = self._need.spec
        default = compile_plan(spec(option.shape, select=option.select))
        window = max(min(2, default.window), default.window + option.window_step)
        code_bits = max(1, default.code_bits + option.bits_step)
        return compile_plan(spec(option.shape, select=option.select, window=window, code_bits=code_bits))

    def _is_distinct(self, option: Option) -> bool:
        """With every level in the window there is nothing to fold."""
        return option.select == "exact" or self._plan(option).positions > 1

    def _weighed(self, option: Option) -> Option:
        """The option with its penalty."""
        plan, own = self._plan(option), self._arrays.error(option.shape)
        error = own
        if not self._need.calibrated:
            forecast = Forecast(plan.ladder, fold=plan.fold)
            error = (
                forecast.absolute_error(plan.window)
                if plan.absolute
                else forecast.relative_error(plan.weights[0] * 1.0)
            )
        return option._replace(penalty=(error + plan.volts_per_code**2 / 12) / own)

    def _growth(self, option: Option) -> float:
        """The factor by which the option's ladder must grow to meet the requirement."""
        return (self._arrays.error(option.shape) / self._target(option)) ** (1 / self._arrays.steepness(option.shape))

    def _cost(self, option: Option, cells: float | None = None) -> float:
        cells = self.cells(self._plan(option)) if cells is None else cells
        return self._growth(option) * (self._need.comparator_cost * option.shape.comparators + cells)

    def _trimmed(self, best: Option) -> Option:
        """A leaner backend adds error, which costs comparators. Each step is taken while it pays."""
        # The forecast does not see what a window costs a calibrated chip, so that keeps its default.
        for window, bits in [(0, 1)] if self._need.calibrated else [(1, 0), (0, 1)]:
            for _ in range(3):
                leaner = self._weighed(
                    best._replace(window_step=best.window_step - window, bits_step=best.bits_step - bits)
                )
                cost, hope = self._cost(best), (1 - _MOST_SAVED) * self.cells(self._plan(best))
                if self._cost(leaner, hope) >= cost or self._cost(leaner) >= cost:
                    break
                best = leaner
        return best

    def _samples(self, plan: Plan) -> int:
        return int(np.clip(_NOISY_DRAWS / noisy_work(plan, self._need.noise), _FEWEST_SAMPLES, _MOST_SAMPLES))

    def _simulate(self, option: Option, chips: int) -> tuple[Plan, Spread]:
        """Stops early once too many chips have failed."""
        need, plan = self._need, self._plan(option)
        enobs: list[float] = []
        failures, samples = 0, self._samples(plan)
        while len(enobs) < chips and (failures <= self._failures or len(enobs) < _PILOT_CHIPS):
            chip = Chip.draw(plan, self._rng, stuck=need.stuck)
            enobs.append(
                chip_enob(chip, calibrated=need.calibrated, samples=samples) - CALIBRATION_LOSS * need.calibrated
            )
            failures += enobs[-1] < need.enob
        # Aiming well inside the allowed failures lets most attempts pass.
        aim = (self._failures + 1 - 1.3 * self._failures**0.5) / self._chips
        weak_error = need.error * 4 ** (need.enob - np.quantile(enobs, aim, method="weibull"))
        self._weakness[option.select] = float(weak_error / self._arrays.error(option.shape) / option.penalty)
        return plan, Spread(np.array(enobs))
