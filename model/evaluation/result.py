"""What `evaluate` returns."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.errors import InputError
from stochadc.model.plan import Plan

from .chip_figures import Spread
from .result_charts import chart_makers
from .risks import Measured
from .summary import WEAK_CHIP, summary_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Simulated figures, in the array's unit. One that does not apply to the plan is None."""

    plan: Plan
    seed: int
    samples: int  # with the input drawn from the spec's prior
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
    # Each chip with an ideal table or mask of its own, after its drift.
    calibrated_ramp_enob: Spread | None = None
    calibrated_sine_sndr_db: Spread | None = None
    # Chips as they would be used, if a Monte Carlo file's mean and σ are at the limits of their confidence intervals.
    assured_enob: Spread | None = None
    assured_sndr_db: Spread | None = None
    target_enob: float | None = None
    target_sndr: float | None = None
    error_budget: dict[str, Measured] = field(default_factory=dict)  # bits, by effect
    sndr_by_frequency: dict[float, Measured] = field(default_factory=dict)  # dB, by Hz
    typical_chip: Chip | None = None  # as it would be used
    # Of the chip whose calibration was given, from the widths of its steps: without noise, and without drift since.
    this_chip_ramp_enob: float | None = None
    this_chip_calibrated_ramp_enob: float | None = None

    def __repr__(self) -> str:
        array = f"{self.plan.levels} x {self.plan.redundancy}"
        if self.symbol_error_rate:
            return f"<Evaluation of {array}: symbol error rate {self.symbol_error_rate.value:.3g}>"
        enob = f": median ramp ENOB {self.delivered_enob.median.value:.2f}" if self.delivered_enob else ""
        return f"<Evaluation of {array}{enob}{' calibrated' * bool(self.calibrated_ramp_enob)}>"

    @property
    def delivered_enob(self) -> Spread | None:
        """The ramp ENOB of chips as they would be used: calibrated if the spec has calibration."""
        return self.calibrated_ramp_enob or self.ramp_enob

    @property
    def delivered_sndr_db(self) -> Spread | None:
        return self.calibrated_sine_sndr_db or self.sine_sndr_db

    @property
    def chip_yield(self) -> Measured | None:
        """The share of chips that reach every target, allowing for the sampling error of a Monte Carlo file."""
        return self._share(self.assured_enob or self.delivered_enob, self.assured_sndr_db or self.delivered_sndr_db)

    @property
    def fitted_yield(self) -> Measured | None:
        """The same if the Monte Carlo file's mean and σ were exact. None without a file."""
        return self._share(self.delivered_enob, self.delivered_sndr_db) if self.assured_enob else None

    def figures(self) -> dict[str, Any]:
        """Plain values by name. `NAME_error` is a standard error; a figure over chips is their median."""
        plan, ladder = self.plan, self.plan.ladder
        figures: dict[str, Any] = {
            "levels": plan.levels,
            "redundancy": plan.redundancy,
            "window": plan.window,
            "stride": plan.stride,
            "select": plan.spec.backend.select,
            "estimator": plan.spec.backend.estimator,
            "code_bits": plan.code_bits,
            "unit": ladder.unit,
            "range": [ladder.low, ladder.high],
            "offset_mean": ladder.thresholds.typical.mean,
            "offset_sigma": ladder.thresholds.sigma,
            "chips": len(self.ramp_enob.values) if self.ramp_enob else 0,
        }
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, value in (values | {"yield": self.chip_yield, "fitted_yield": self.fitted_yield}).items():
            if isinstance(value, Spread):
                figures[f"{name}_p10"], value = value.quantile(WEAK_CHIP), value.median
            if isinstance(value, Measured):
                figures[name], figures[f"{name}_error"] = value
            elif isinstance(value, np.ndarray | int | float):
                figures[name] = value.tolist() if isinstance(value, np.ndarray) else value
        if self.error_budget:
            figures["error_budget"] = {effect: bits.value for effect, bits in self.error_budget.items()}
        if self.sndr_by_frequency:
            figures["sndr_by_frequency"] = [[hertz, sndr.value] for hertz, sndr in self.sndr_by_frequency.items()]
        return figures

    def rows(self) -> list[tuple[str, str]]:
        """The summary's labels and texts."""
        return summary_rows(self)

    def summary(self) -> str:
        rows = self.rows()
        width = max(len(label) for label, _ in rows)
        return "\n".join(f"{label:{width}}  {text}" for label, text in rows)

    def plot(self, name: str = "yield") -> Figure:
        """One chart: `yield`, `budget`, `frequency` with `[timing]`, or a typical chip's `spectrum`, `inl` or `dnl`."""
        if name not in (makers := chart_makers(self)):
            raise InputError(f"no chart is named {name!r}; this evaluation has {', '.join(makers) or 'none'}")
        return makers[name]().plot()

    def _share(self, enobs: Spread | None, sndrs: Spread | None) -> Measured | None:
        pairs = (enobs, self.target_enob), (sndrs, self.target_sndr)
        reached = [spread.values >= target for spread, target in pairs if spread and target is not None]
        return Measured.rate(int(np.all(reached, axis=0).sum()), len(reached[0])) if reached else None
