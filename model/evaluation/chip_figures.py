"""ENOB chip by chip. A chip keeps its offsets for life, so some chips are better than others."""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.compiler import with_table
from stochadc.model.enob import ramp_enob

from .risks import Measured
from .staircase import ideal_table, staircase


def chip_enob(chip: Chip, *, calibrated: bool = False, samples: int | None = None) -> float:
    """The chip's ramp ENOB with the plan's table or, if `calibrated`, with an ideal table of its own."""
    plan, steps = chip.plan, staircase(chip, samples)
    code = steps.code
    if calibrated:
        table = with_table(plan, ideal_table(chip)).absolute_table.table
        code = table[steps.index]
    return ramp_enob(plan.ladder.span, steps.error(plan.volts(code)))


@dataclass(frozen=True, eq=False)
class Spread:
    """One figure, measured on each of many chips."""

    values: Floats

    @property
    def median(self) -> Measured:
        """Its error is half the distance between the ranks one standard deviation either side of the middle."""
        reach = 0.5 / np.sqrt(len(self.values))
        return Measured(float(np.median(self.values)), (self.quantile(0.5 + reach) - self.quantile(0.5 - reach)) / 2)

    def quantile(self, share: float) -> float:
        return float(np.quantile(self.values, share, method="nearest"))

    def share_reaching(self, target: float) -> Measured:
        return Measured.rate(int((self.values >= target).sum()), len(self.values))
